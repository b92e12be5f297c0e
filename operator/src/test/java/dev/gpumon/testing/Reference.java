package dev.gpumon.testing;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Finds reference data: other projects' files, which are not in this repository. Tests that use
 * them run only when GPUMON_REFERENCE_DATA names their folder.
 */
public final class Reference {
  private Reference() {}

  /** Skips the test if there is no reference data. */
  public static Path file(String path) {
    String root = System.getenv("GPUMON_REFERENCE_DATA");
    assumeTrue(root != null, "GPUMON_REFERENCE_DATA is not set");
    return Path.of(root, path);
  }

  /** The rows of a tab-separated file, by column heading. */
  public static List<Map<String, String>> table(String path) throws IOException {
    List<String[]> rows =
        Files.readAllLines(file(path)).stream().map(line -> line.split("\t", -1)).toList();
    return rows.stream()
        .skip(1)
        .map(
            row ->
                IntStream.range(0, row.length)
                    .boxed()
                    .collect(Collectors.toMap(i -> rows.get(0)[i], i -> row[i])))
        .toList();
  }
}
