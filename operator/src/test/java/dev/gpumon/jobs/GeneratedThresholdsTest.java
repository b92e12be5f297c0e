package dev.gpumon.jobs;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.base.Resources;
import dev.gpumon.testing.Committed;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

class GeneratedThresholdsTest {
  @Test
  void theManualListsEveryThresholdWithItsSource() throws IOException {
    List<List<String>> rows = Resources.table(Threshold.class, "thresholds.tsv");
    String heading = "| Value | What it decides | Source |\n|---|---|---|\n";
    String page = Files.readString(Path.of("docs/job-notes.md"));

    assertThat(rows)
        .extracting(row -> Threshold.valueOf(row.get(0)))
        .containsExactly(Threshold.values());
    Committed.check(
        "docs/job-notes.md",
        page.substring(0, page.indexOf(heading))
            + heading
            + rows.stream()
                .map(row -> "| " + String.join(" | ", row.subList(1, 4)) + " |\n")
                .collect(joining()));
  }
}
