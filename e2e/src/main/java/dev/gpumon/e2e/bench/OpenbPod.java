package dev.gpumon.e2e.bench;

import dev.gpumon.base.input.InputFile;
import java.nio.file.Path;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * A row of a list of pods in Alibaba's openb trace.
 *
 * @param milli its share of each of its GPUs, in thousandths
 * @param models those that it accepts; empty for any
 * @param start in seconds; -1 if it was never scheduled
 */
record OpenbPod(
    String name,
    String qos,
    String cpuMilli,
    String memoryMib,
    int gpus,
    int milli,
    List<String> models,
    long start,
    long end) {

  static List<OpenbPod> read(Path file) {
    return rows(file).stream()
        .map(
            cell ->
                new OpenbPod(
                    cell.apply("name"),
                    cell.apply("qos"),
                    cell.apply("cpu_milli"),
                    cell.apply("memory_mib"),
                    Integer.parseInt(cell.apply("num_gpu")),
                    Integer.parseInt(cell.apply("gpu_milli")),
                    Stream.of(cell.apply("gpu_spec").split("\\|", -1))
                        .filter(model -> !model.isEmpty())
                        .toList(),
                    cell.apply("scheduled_time").isEmpty()
                        ? -1
                        : Long.parseLong(cell.apply("scheduled_time")),
                    Long.parseLong(cell.apply("deletion_time"))))
        .toList();
  }

  /** Each row gives the cell of a column. No cell of the trace's files has quotes. */
  static List<UnaryOperator<String>> rows(Path file) {
    List<List<String>> rows =
        InputFile.read(file).lines().map(line -> List.of(line.split(",", -1))).toList();
    return rows.stream()
        .skip(1)
        .<UnaryOperator<String>>map(row -> column -> row.get(rows.get(0).indexOf(column)))
        .toList();
  }

  boolean heldGpus() {
    return gpus > 0 && start >= 0;
  }

  double gpuHours() {
    return (double) ((end - start) * gpus * milli) / 3_600_000;
  }
}
