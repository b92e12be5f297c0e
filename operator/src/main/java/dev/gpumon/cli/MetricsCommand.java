package dev.gpumon.cli;

import dev.gpumon.dcgm.CsvReader;
import dev.gpumon.dcgm.DefaultFields;
import dev.gpumon.dcgm.ExporterVersion;
import dev.gpumon.dcgm.MetricsCsv;
import dev.gpumon.support.InputFile;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "metrics",
    description =
        "Prints the CSV that an exporter would get. What was changed to suit it goes to standard"
            + " error.")
final class MetricsCommand implements Runnable {
  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @Spec
  CommandSpec spec;

  @Option(
      names = "--from",
      paramLabel = "FILE",
      description =
          "Your own CSV, to check and normalise in place of ours; - reads standard input.")
  @Nullable Path from;

  @SuppressWarnings("NullAway.Init") // picocli requires it.
  @Option(
      names = "--exporter-version",
      required = true,
      paramLabel = "V",
      description = VersionOption.HELP)
  String version;

  @Override
  public void run() {
    ExporterVersion exporter = VersionOption.parse(version);
    MetricsCsv csv =
        from == null
            ? MetricsCsv.of(DefaultFields.all(), List.of(), exporter)
            : MetricsCsv.of(
                List.of(),
                List.of(CsvReader.read(from.toString(), InputFile.read(from))),
                exporter);
    spec.commandLine().getOut().print(csv.text());
    csv.notes().forEach(note -> Main.warn(spec.commandLine().getErr(), note));
  }
}
