package dev.gpumon.app.operator.install;

import dev.gpumon.api.settings.Settings;
import dev.gpumon.base.http.MetricsToken;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.reconcile.AppliedPlan;
import dev.gpumon.reconcile.Cleanup;
import dev.gpumon.reconcile.Part;
import dev.gpumon.reconcile.PartReport;
import dev.gpumon.reconcile.Plan;
import dev.gpumon.reconcile.PlanWriter;
import dev.gpumon.reconcile.Snapshot;
import dev.gpumon.reconcile.Step;
import dev.gpumon.reconcile.install.InstallState;
import dev.gpumon.reconcile.install.TokenSecret;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Clock;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * Installs what runs in our own namespace: the agents, dashboards, rules, monitors, the forwarder
 * and the Slurm collector. Each pass observes, plans and applies.
 */
public record InstallPart(
    KubernetesClient client,
    InstallObserver observer,
    InstallPlanner planner,
    PlanWriter writer,
    Clock clock)
    implements Part {
  public static final String NAME = "install";

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public Schedule schedule() {
    return Schedule.EACH_RECONCILE;
  }

  @Override
  public List<String> optionalConditions() {
    return InstallPlanner.CONDITIONS;
  }

  @Override
  public PartReport run(Snapshot snapshot) {
    StoredGpuMonitoring resource = snapshot.resource();
    Settings settings = resource.settings();
    InstallState state =
        observer.observe(
            Stream.concat(settings.secrets().stream(), Stream.of(TokenSecret.REF)).toList());
    Plan plan = planner.plan(settings, state, resource.asOwner());
    if (planner.chart().metricsAuth() && !settings.suspend() && lacksToken(state)) {
      plan = withNewToken(plan, state, resource);
    }
    return PartReport.of(writer.write(resource, plan, state.ours()));
  }

  /** The watch may be behind our own write, and a second write would change the token. */
  private boolean lacksToken(InstallState state) {
    String namespace = planner.chart().namespace();
    return state.named(Secret.class, namespace, MetricsToken.SECRET).isEmpty()
        && client.secrets().inNamespace(namespace).withName(MetricsToken.SECRET).get() == null;
  }

  /** The token is written first, so that the pods start with it. */
  private Plan withNewToken(Plan plan, InstallState state, StoredGpuMonitoring resource) {
    Secret secret =
        TokenSecret.of(
            UUID.randomUUID().toString(),
            planner.chart(),
            state,
            resource.asOwner(),
            clock.instant());
    List<List<Step>> sequences = new ArrayList<>();
    sequences.add(List.of(new Step.Ensure(secret)));
    sequences.addAll(plan.sequences());
    return Plan.of(sequences, plan.conditions());
  }

  /** Kubernetes collects whatever this leaves, so it never blocks the deletion. */
  @Override
  public Cleanup cleanUp(StoredGpuMonitoring resource) {
    InstallState state = observer.observe(List.of());
    AppliedPlan applied = writer.write(resource, planner.teardown(state), state.ours());
    return applied.outcome().changes().isEmpty() ? Cleanup.DONE : Cleanup.WAITING;
  }
}
