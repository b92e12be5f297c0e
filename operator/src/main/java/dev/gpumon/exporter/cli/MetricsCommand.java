package dev.gpumon.exporter.cli;

import dev.gpumon.base.input.InputFile;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.exporter.csv.CsvReader;
import dev.gpumon.exporter.csv.DefaultFields;
import dev.gpumon.exporter.csv.ExporterVersion;
import dev.gpumon.exporter.csv.MetricsCsv;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * The command {@code gpumon metrics}. It prints our default CSV for dcgm-exporter, or checks a
 * user's own. It needs no cluster.
 */
@Command(
    name = "metrics",
    description =
        "Prints the CSV that an exporter would get. What was changed to suit it goes to standard"
            + " error.")
public final class MetricsCommand implements Runnable {
  @Mixin Output output = new Output();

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
            : MetricsCsv.ofOnly(CsvReader.read(from.toString(), InputFile.read(from)), exporter);
    output.out().print(csv.text());
    csv.notes().forEach(output::warn);
  }
}
