package dev.gpumon.exporter.cli;

import dev.gpumon.base.Threads;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.exporter.operator.AgentScrapes;
import dev.gpumon.exporter.operator.ExporterPlanner;
import dev.gpumon.exporter.operator.ExporterState;
import dev.gpumon.exporter.operator.ExporterStateReader;
import dev.gpumon.reconcile.Applier;
import dev.gpumon.reconcile.ApplyOutcome;
import dev.gpumon.reconcile.ClusterPolicy;
import dev.gpumon.reconcile.install.InstallState;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.PrintWriter;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@Command(
    name = "release-exporter",
    description =
        "Puts the ClusterPolicy back as gpumon found it, where the operator no longer may.")
public final class ReleaseExporterCommand implements Runnable {
  /** A rollout can take hours, and our ConfigMaps do no harm meanwhile. */
  private static final Duration UNMOUNT_WAIT = Duration.ofMinutes(1);

  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @Spec
  CommandSpec spec;

  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Override
  public void run() {
    PrintWriter out = spec.commandLine().getOut();
    try (KubernetesClient client = cluster.connect();
        var reader = new ExporterStateReader(client, "", () -> {})) {
      var applier = new Applier(client);
      Supplier<ExporterState> look =
          () -> reader.observe(null, AgentScrapes.NONE, "", Instant.now());
      var failure =
          new AtomicReference<>(
              "the operator takes it again; set the chart's mode to Observe first");
      var unused =
          Threads.await(
              UNMOUNT_WAIT,
              () -> {
                ExporterState stack = look.get();
                ApplyOutcome outcome = applier.apply(ExporterPlanner.release(stack), stack.live());
                outcome.changes().forEach(change -> out.println(change.message()));
                outcome.failures().forEach(each -> failure.set(each.message()));
                return outcome.failures().stream().anyMatch(ApplyOutcome.Failure::refused)
                    || (stack.live().isEmpty() && !held(stack));
              });
      ExporterState after = look.get();
      if (held(after)) {
        throw new IllegalStateException(
            "the ClusterPolicy is not back as it was: " + failure.get());
      }
      out.println("gpumon holds no field of the ClusterPolicy.");
      after
          .live()
          .forEach(
              map ->
                  out.println(
                      InstallState.describe(map)
                          + " is still in use. Run this again once the ClusterPolicy no longer"
                          + " names it, and the exporter has restarted."));
    }
  }

  private static boolean held(ExporterState stack) {
    ClusterPolicy policy = stack.policy();
    return policy != null && policy.ownedByUs();
  }
}
