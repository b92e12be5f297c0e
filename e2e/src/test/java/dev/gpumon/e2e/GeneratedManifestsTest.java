package dev.gpumon.e2e;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class GeneratedManifestsTest {
  /** Plain kubectl users delete the resource themselves, so they get no uninstall Job. */
  @Test
  void plainManifestsMatchTheChart(@TempDir Path dir) {
    try (var programs = new Programs(dir)) {
      String rendered =
          programs.run(
              Programs.tool("helm4"),
              "template",
              "gpumon",
              "helm/gpu-monitoring",
              "--namespace=gpumon",
              "--kube-version=1.34.0",
              "-s",
              "templates/operator-rbac.yaml",
              "-s",
              "templates/agent-rbac.yaml",
              "-s",
              "templates/forwarder-rbac.yaml",
              "-s",
              "templates/people-rbac.yaml",
              "-s",
              "templates/admission.yaml",
              "-s",
              "templates/operator.yaml");
      String expected =
          "# Generated from the chart by e2e/generate.\n"
              + rendered
                  .lines()
                  .filter(line -> !line.isBlank() && !line.startsWith("# Source"))
                  .collect(joining("\n", "", "\n"));
      Path file = Path.of("config/operator/operator.yaml");
      if (Boolean.getBoolean("regenerate")) {
        Disk.write(file, expected);
      }
      assertThat(Disk.read(file)).as("%s is stale: run e2e/generate", file).isEqualTo(expected);
    }
  }

  @Test
  void theLastReleasesValuesAreEnough(@TempDir Path dir) {
    try (var programs = new Programs(dir)) {
      assertThat(
              programs.run(
                  Programs.tool("helm3"),
                  "template",
                  "gpumon",
                  "helm/gpu-monitoring",
                  "--kube-version=1.34.0",
                  "--set=nodeActions=null"))
          .contains("--node-actions=Condition");
    }
  }

  @Test
  void theChartHasTheJarsVersion(@TempDir Path dir) {
    try (var programs = new Programs(dir)) {
      String version =
          programs.run(Programs.gpumon(List.of("--version")), "").replace("gpumon ", "");
      assertThat(Disk.read(Path.of("helm/gpu-monitoring/Chart.yaml")))
          .contains("\nversion: " + version, "\nappVersion: " + version);
    }
  }
}
