package dev.gpumon.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.e2e.harness.ControlPlane;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** The script that kubectl runs as a plugin. */
class LauncherTest {
  private static final String LAUNCHER = "operator/bin/kubectl-gpumon";

  @Test
  void aDailyCommandSavesTheClassesAndUsageNeverWaitsForThat() {
    try (ControlPlane cluster = ControlPlane.onLoopback()) {
      cluster.kubectl("create", "-f", "crds");
      cluster.kubectl("wait", "--for=condition=Established", "-f", "crds");
      cluster.apply(
          "test",
          "apiVersion: gpumon.dev/v1alpha1\n"
              + "kind: GpuMonitoring\n"
              + "metadata: {name: cluster}\n"
              + "spec: {}");
      Path cache = cluster.dir.resolve("cache/kubectl-gpumon");
      String before = cluster.programs.run(LAUNCHER, "ledger", "prune", "--dry-run");
      assertThat(cache).doesNotExist();

      cluster.programs.run(LAUNCHER, "top");
      assertThat(cluster.programs.run(LAUNCHER, "usage")).contains("none is recorded");
      assertThat(cache.toFile().listFiles())
          .hasSize(2)
          .allSatisfy(archive -> assertThat(archive).hasExtension("jsa").isNotEmpty());
      assertThat(cluster.programs.run(LAUNCHER, "ledger", "prune", "--dry-run")).isEqualTo(before);
    }
  }
}
