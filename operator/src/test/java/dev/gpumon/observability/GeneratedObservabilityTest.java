package dev.gpumon.observability;

import static java.util.stream.Collectors.joining;

import dev.gpumon.observability.dashboard.Dashboards;
import dev.gpumon.testing.Committed;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.Test;

class GeneratedObservabilityTest {
  @Test
  void exportedDashboardsMatchTheCode() throws IOException {
    for (var dashboard : Dashboards.ALL) {
      Committed.check("config/dashboards/" + dashboard.uid() + ".json", dashboard.json());
    }
  }

  @Test
  void metricsPageListsEveryFamily() throws IOException {
    String heading = "| Metric | Labels | Meaning |\n|---|---|---|\n";
    String page = Files.readString(Path.of("docs/metrics.md"));
    String rows =
        Arrays.stream(Metric.values())
            .map(
                metric ->
                    "| `%s` | %s | %s |\n"
                        .formatted(metric.id(), String.join(", ", metric.labels()), metric.help()))
            .collect(joining());
    Committed.check("docs/metrics.md", page.substring(0, page.indexOf(heading)) + heading + rows);
  }
}
