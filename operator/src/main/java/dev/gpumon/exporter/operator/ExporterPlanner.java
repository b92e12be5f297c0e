package dev.gpumon.exporter.operator;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.MetricsConfigMaps;
import dev.gpumon.api.monitoring.ExporterSpec;
import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.api.settings.ExporterSettings;
import dev.gpumon.reconcile.ClusterPolicy;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.Plan;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Plans the writes to the metrics ConfigMaps, and to the field of the ClusterPolicy that names one
 * of them. It handles the cases in which we leave the exporter alone, and passes the rest to {@link
 * RolloutPlanner}. It reads and writes nothing itself, so the commands plan and render use it too.
 */
public final class ExporterPlanner {
  /** The condition that says whether the ClusterPolicy names our metrics. */
  public static final String CONFIGURED = "ExporterConfigured";

  /** Its reason when the chart's mode is Observe, but the ClusterPolicy still names our metrics. */
  public static final String NOT_RELEASED = "NotReleased";

  /** Its reasons when the user has told us to leave the exporter alone. */
  public static final Set<String> LEFT_ALONE = Set.of("Unmanaged", "Observing");

  /** Its reasons when we know of no exporter. */
  public static final Set<String> ABSENT = Set.of("NoClusterPolicy", "ExporterDisabled");

  /** Every condition that a plan may hold. */
  public static final List<String> CONDITIONS =
      List.of(
          CONFIGURED, RolledOutCondition.TYPE, ServingCondition.TYPE, DaemonSetOverrides.CONDITION);

  /** The value of status.exporter.phase while we configure no exporter. */
  static final String IDLE = "Idle";

  private ExporterPlanner() {}

  /** Plans one pass for a valid spec. A suspended resource gets conditions, but no write. */
  public static Plan plan(
      ExporterSettings settings, boolean suspended, ExporterState state, String ourNamespace) {
    return planPass(settings, null, suspended, state, ourNamespace);
  }

  /**
   * Plans one pass for a spec.exporter that is invalid. What runs stays, and a rollback goes on.
   */
  static Plan planForInvalidSpec(
      String specError, boolean suspended, ExporterState state, String ourNamespace) {
    ClusterPolicy policy = state.policy();
    boolean fixed = policy != null && MetricsConfigMaps.FIXED_NAME.equals(policy.configName());
    var modeAsFound =
        new ExporterSettings(
            fixed ? ExporterSpec.Mode.CONFIG_MAP_ONLY : ExporterSpec.Mode.MANAGED,
            /* force= */ false,
            /* version= */ null,
            /* disabledGroups= */ Set.of(),
            /* extraFields= */ List.of(),
            /* csv= */ null);
    return planPass(modeAsFound, specError, suspended, state, ourNamespace);
  }

  /** Plans one pass in the chart's mode Observe. It has conditions, but no write. */
  public static Plan watch(ExporterState state) {
    Plan plan = idle(state, noExporter(state).orElseGet(() -> observing(state)));
    return withoutWrites(withServingCondition(plan, state));
  }

  /**
   * Plans to put the ClusterPolicy's field back as it was found. Later passes delete our ConfigMaps
   * as they fall out of use.
   */
  public static Plan release(ExporterState state) {
    ClusterPolicy policy = state.policy();
    if (policy == null) {
      return Plan.of(List.of(RolloutSteps.deleteUnused(state, Set.of())), List.of());
    }
    if (policy.namespace() == null) {
      return Plan.of(List.of(), List.of());
    }
    RolloutContext context = new RolloutContext(state, policy, policy.namespace());
    return new Plan(
        List.of(RolloutSteps.release(context)),
        List.of(),
        null,
        null,
        new PodRestarts(context).pending());
  }

  private static Plan planPass(
      ExporterSettings settings,
      @Nullable String specError,
      boolean suspended,
      ExporterState state,
      String ourNamespace) {
    Optional<ConditionUpdate> whyIdle =
        settings.mode() == ExporterSpec.Mode.UNMANAGED
            ? Optional.of(notConfigured("Unmanaged", "spec.exporter.mode is Unmanaged."))
            : noExporter(state);
    Plan plan;
    if (whyIdle.isPresent()) {
      plan = idle(state, whyIdle.get());
    } else {
      ClusterPolicy policy = requireNonNull(state.policy());
      RolloutContext context =
          new RolloutContext(state, policy, requireNonNull(policy.namespace()));
      plan = new RolloutPlanner(context, settings, specError, suspended).plan(ourNamespace);
    }
    plan = withServingCondition(plan, state);
    return suspended ? withoutWrites(plan) : plan;
  }

  /** Says why there is no exporter to configure. It is empty if there is one. */
  private static Optional<ConditionUpdate> noExporter(ExporterState state) {
    ClusterPolicy policy = state.policy();
    if (policy == null) {
      return Optional.of(
          notConfigured(
              "NoClusterPolicy",
              "There is no NVIDIA ClusterPolicy or GPUCluster. One will be picked up when it"
                  + " appears."));
    }
    if (policy.namespace() == null) {
      return Optional.of(
          notConfigured(
              "NamespaceUnknown",
              "Waiting for the GPU Operator to set status.namespace on "
                  + policy.describe()
                  + "."));
    }
    if (!policy.exporterEnabled()) {
      return Optional.of(
          notConfigured(
              "ExporterDisabled", policy.describe() + " has dcgmExporter.enabled set to false."));
    }
    return Optional.empty();
  }

  private static ConditionUpdate observing(ExporterState state) {
    ClusterPolicy policy = requireNonNull(state.policy());
    if (!policy.ownedByUs() && !MetricsConfigMaps.isOurs(policy.configName())) {
      return notConfigured(
          "Observing", "The chart's mode is Observe, so the exporter is left as it is.");
    }
    return notConfigured(
        NOT_RELEASED,
        policy.describe()
            + " still names our metrics, which under Observe no longer follow the exporter's"
            + " version. "
            + (policy.ownedByUs()
                ? "Run"
                : "Remove dcgmExporter.config from its source, and then run")
            + " gpumon release-exporter.");
  }

  static ConditionUpdate notConfigured(String reason, String message) {
    return new ConditionUpdate(CONFIGURED, false, reason, message);
  }

  /** While we configure no exporter, we release whatever we still hold. */
  private static Plan idle(ExporterState state, ConditionUpdate why) {
    Plan release = release(state);
    return new Plan(release.sequences(), List.of(why), null, idleStatus(state), release.waiting());
  }

  private static GpuMonitoringStatus.@Nullable Exporter idleStatus(ExporterState state) {
    ClusterPolicy policy = state.policy();
    if (policy == null) {
      return null;
    }
    Integer desiredPods = state.exporter().daemonSet() == null ? null : state.exporter().desired();
    return new GpuMonitoringStatus.Exporter(
        policy.name(),
        policy.namespace(),
        /* version= */ null,
        /* configMap= */ null,
        /* updatedPods= */ null,
        desiredPods,
        /* notes= */ null,
        IDLE);
  }

  private static Plan withServingCondition(Plan plan, ExporterState state) {
    ClusterPolicy policy = state.policy();
    List<ConditionUpdate> conditions = new ArrayList<>(plan.conditions());
    if (policy != null && policy.exporterEnabled() && state.exporter().desired() > 0) {
      conditions.add(ServingCondition.of(state));
    }
    return new Plan(plan.sequences(), conditions, plan.stall(), plan.exporter(), plan.waiting());
  }

  private static Plan withoutWrites(Plan plan) {
    return new Plan(List.of(), plan.conditions(), null, plan.exporter(), false);
  }
}
