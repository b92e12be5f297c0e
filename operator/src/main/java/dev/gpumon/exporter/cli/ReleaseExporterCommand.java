package dev.gpumon.exporter.cli;

import dev.gpumon.base.Threads;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.exporter.operator.AgentScrapes;
import dev.gpumon.exporter.operator.ExporterPlanner;
import dev.gpumon.exporter.operator.ExporterState;
import dev.gpumon.exporter.operator.ExporterStateReader;
import dev.gpumon.reconcile.Applier;
import dev.gpumon.reconcile.ApplyOutcome;
import dev.gpumon.reconcile.ClusterPolicy;
import dev.gpumon.reconcile.install.InstallState;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.time.Instant;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/**
 * The command {@code gpumon release-exporter}. It does what the operator does when it leaves the
 * exporter, but with the user's own rights. That is needed after a change to the mode Observe, in
 * which the operator may not write.
 */
@Command(
    name = "release-exporter",
    description =
        "Puts the ClusterPolicy back as gpumon found it. Use it when the operator no longer has the"
            + " rights to do that.")
public final class ReleaseExporterCommand implements Runnable {
  /** We do not wait for the whole rollout. It can take hours, and our ConfigMaps do no harm. */
  private static final Duration UNMOUNT_WAIT = Duration.ofMinutes(1);

  @Mixin Output output = new Output();

  @Mixin ClusterOptions cluster = new ClusterOptions();

  /** If no write has failed and the field is still ours, a running operator must be the cause. */
  private String whyNotReleased =
      "the operator keeps changing it again; set the chart's mode to Observe first";

  @Override
  public void run() {
    try (KubernetesClient client = cluster.connect();
        var reader = new ExporterStateReader(client, /* ourNamespace= */ "", () -> {})) {
      var applier = new Applier(client);
      var unused = Threads.await(UNMOUNT_WAIT, () -> releaseOnce(read(reader), applier));
      report(read(reader));
    }
  }

  private static ExporterState read(ExporterStateReader reader) {
    return reader.observe(/* usersCsv= */ null, AgentScrapes.NONE, /* retry= */ "", Instant.now());
  }

  /** Makes one pass, and returns whether to stop: all is released, or the server has refused. */
  private boolean releaseOnce(ExporterState state, Applier applier) {
    ApplyOutcome outcome = applier.apply(ExporterPlanner.release(state), state.live());
    outcome.changes().forEach(change -> output.println(change.message()));
    outcome.failures().forEach(failure -> whyNotReleased = failure.message());
    return outcome.failures().stream().anyMatch(ApplyOutcome.Failure::refused)
        || (state.live().isEmpty() && !ownsField(state));
  }

  private void report(ExporterState state) {
    if (ownsField(state)) {
      throw new IllegalStateException("the ClusterPolicy is not back as it was: " + whyNotReleased);
    }
    output.println("gpumon holds no field of the ClusterPolicy.");
    for (ConfigMap map : state.live()) {
      output.println(
          InstallState.describe(map)
              + " is still in use. Run this again once the ClusterPolicy no longer names it, and"
              + " the exporter has restarted.");
    }
  }

  private static boolean ownsField(ExporterState state) {
    ClusterPolicy policy = state.policy();
    return policy != null && policy.ownedByUs();
  }
}
