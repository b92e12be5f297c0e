package dev.gpumon.prevention;

import static java.util.stream.Collectors.joining;

import dev.gpumon.testing.Committed;
import java.io.IOException;
import org.junit.jupiter.api.Test;

/** Checks that the chart's list of exempt namespaces matches the code. */
class GeneratedSparedTest {
  @Test
  void theChartSparesTheNamespacesThatAuditDoes() throws IOException {
    Committed.check(
        "helm/gpu-monitoring/spared-namespaces.yaml",
        Prevention.ALWAYS_SPARED.stream()
            .collect(
                joining(
                    "\n- ", "# Generated from system-components.tsv by e2e/generate.\n- ", "\n")));
  }
}
