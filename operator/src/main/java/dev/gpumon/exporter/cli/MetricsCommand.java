package dev.gpumon.exporter.cli;

import dev.gpumon.app.cli.Main;
import dev.gpumon.base.input.InputFile;
import dev.gpumon.exporter.csv.CsvReader;
import dev.gpumon.exporter.csv.DefaultFields;
import dev.gpumon.exporter.csv.ExporterVersion;
import dev.gpumon.exporter.csv.MetricsCsv;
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
public final class MetricsCommand implements Runnable {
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
      description = ExporterVersionOption.HELP)
  String version;

  @Override
  public void run() {
    ExporterVersion exporter = ExporterVersionOption.parse(version);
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
