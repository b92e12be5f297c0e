package dev.gpumon.app.cli.install;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.testing.CommandRun;
import dev.gpumon.testing.Committed;
import java.io.IOException;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Compares the output of gpumon render with the golden files. */
class GeneratedRenderTest {
  @ParameterizedTest
  @CsvSource({
    "config/resource/gpumonitoring.yaml, defaults, --exporter-version=4.6.0-4.8.3",
    "config/samples/everything.yaml, everything, --agent-runtime-class=nvidia"
  })
  void renderedObjectsMatchTheGoldenFile(String resource, String golden, String option)
      throws IOException {
    CommandRun run = CommandRun.gpumon("render", "-f", resource, "--image=gpumon:test", option);

    assertThat(run.code()).as(run.err()).isZero();
    // The dashboards and built-in rules have files of their own under config/.
    String withoutDashboard =
        run.out()
            .lines()
            .collect(joining("\n", "", "\n"))
            .replaceAll(
                "(?s)  - name: \"gpumon\\.usage.*?\n(?=  - name: \"gpumon\\.user|---|\\z)",
                "  ...\n")
            .replaceAll("(?s)(\\.json: )[|\"].*?\n(?=---|\\z)", "$1...\n");
    Committed.check("operator/src/test/golden/" + golden + ".yaml", withoutDashboard);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "forward-to-nebius",
        "forward-to-prometheus",
        "forward-with-unified-agent",
        "slurm"
      })
  void whatASampleAddsMatchesTheGoldenFile(String sample) throws IOException {
    CommandRun run =
        CommandRun.gpumon(
            "render", "-f", "config/samples/" + sample + ".yaml", "--image=gpumon:test");

    assertThat(run.code()).as(run.err()).isZero();
    Committed.check(
        "operator/src/test/golden/" + sample + ".yaml",
        Stream.of(run.out().split("(?m)^(?=---$)", -1))
            .filter(object -> object.matches("(?s).*\n  name: \"gpumon-(forwarder|slurm)\".*"))
            .collect(joining()));
  }
}
