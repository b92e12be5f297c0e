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
  void theManualListsEveryThreshold() throws IOException {
    List<List<String>> rows = Resources.table(Threshold.class, "thresholds.tsv");
    String heading = "gives each one's source.\n\n";
    String page = Files.readString(Path.of("docs/reference/job-notes.md"));

    assertThat(rows)
        .extracting(row -> Threshold.valueOf(row.get(0)))
        .containsExactly(Threshold.values());
    Committed.check(
        "docs/reference/job-notes.md",
        page.substring(0, page.indexOf(heading))
            + heading
            + rows.stream()
                .map(row -> row.get(2).replace("{}", row.get(1)))
                .map(
                    words ->
                        (Character.isUpperCase(words.charAt(0)) ? "- " : " ")
                            + words
                            + (words.endsWith(".") ? "\n" : ""))
                .collect(joining()));
  }
}
