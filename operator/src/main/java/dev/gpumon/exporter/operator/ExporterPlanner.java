package dev.gpumon.exporter.operator;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.monitoring.ExporterSpec;
import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.api.settings.ExporterSettings;
import dev.gpumon.reconcile.ClusterPolicy;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.Plan;
import dev.gpumon.reconcile.Step;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The exporter part's plan: the metrics ConfigMaps, and the field of the ClusterPolicy that points
 * the exporter at one. Pure.
 */
public final class ExporterPlanner {
  public static final String CONFIGURED = "ExporterConfigured";
  static final String IDLE = "Idle";
  public static final String NOT_RELEASED = "NotReleased";

  /** The reasons of that condition under which the user has told us to leave the exporter alone. */
  public static final Set<String> LEFT_ALONE = Set.of("Unmanaged", "Observing");

  /** Those under which no exporter runs that we know of. */
  public static final Set<String> ABSENT = Set.of("NoClusterPolicy", "ExporterDisabled");

  static final String FOR_GIT = "dcgmExporter: {config: {name: " + ExporterState.FIXED_NAME + "}}";

  /** Every condition that a plan may hold. */
  public static final List<String> CONDITIONS =
      List.of(
          CONFIGURED, Rollout.CONDITION, ServingCondition.CONDITION, DaemonSetOverrides.CONDITION);

  private ExporterPlanner() {}

  public static Plan plan(
      ExporterSettings settings, boolean suspended, ExporterState stack, String ourNamespace) {
    return plan(settings, null, suspended, stack, ourNamespace);
  }

  /** For the chart's mode Observe: how the exporter fares, and no write. */
  public static Plan watch(ExporterState stack) {
    ClusterPolicy policy = stack.policy();
    Plan plan =
        absent(stack)
            .orElseGet(
                () ->
                    policy != null
                            && (policy.ownedByUs() || ExporterState.isOurs(policy.configName()))
                        ? idle(
                            stack,
                            NOT_RELEASED,
                            policy.describe()
                                + " still names our metrics, which under Observe no longer follow"
                                + " the exporter's version. "
                                + (policy.ownedByUs()
                                    ? "Run"
                                    : "Remove dcgmExporter.config from its source, and then run")
                                + " gpumon release-exporter.")
                        : idle(
                            stack,
                            "Observing",
                            "The chart's mode is Observe, so the exporter is left as it is."));
    return new Plan(List.of(), withServing(plan, stack), null, plan.exporter(), false);
  }

  /** For a spec.exporter that cannot be read. What runs stays, and a rollback goes on. */
  public static Plan hold(
      String mistake, boolean suspended, ExporterState stack, String ourNamespace) {
    ClusterPolicy policy = stack.policy();
    boolean fixed = policy != null && ExporterState.FIXED_NAME.equals(policy.configName());
    var asFound =
        new ExporterSettings(
            fixed ? ExporterSpec.Mode.CONFIG_MAP_ONLY : ExporterSpec.Mode.MANAGED,
            false,
            null,
            Set.of(),
            List.of(),
            null);
    return plan(asFound, mistake, suspended, stack, ourNamespace);
  }

  private static Plan plan(
      ExporterSettings settings,
      @Nullable String mistake,
      boolean suspended,
      ExporterState stack,
      String ourNamespace) {
    Plan plan =
        settings.mode() == ExporterSpec.Mode.UNMANAGED
            ? idle(stack, "Unmanaged", "spec.exporter.mode is Unmanaged.")
            : absent(stack)
                .orElseGet(
                    () -> {
                      ClusterPolicy policy = requireNonNull(stack.policy());
                      return RolloutPlanner.of(stack, policy, requireNonNull(policy.namespace()))
                          .configure(settings, mistake, suspended, ourNamespace);
                    });
    List<ConditionUpdate> findings = withServing(plan, stack);
    return suspended
        ? new Plan(List.of(), findings, null, plan.exporter(), false)
        : new Plan(plan.sequences(), findings, plan.stall(), plan.exporter(), plan.waiting());
  }

  /** The plan where there is no exporter to configure. */
  private static Optional<Plan> absent(ExporterState stack) {
    ClusterPolicy policy = stack.policy();
    if (policy == null) {
      return Optional.of(
          idle(
              stack,
              "NoClusterPolicy",
              "There is no NVIDIA ClusterPolicy or GPUCluster. One will be picked up when it"
                  + " appears."));
    }
    if (policy.namespace() == null) {
      return Optional.of(
          idle(
              stack,
              "NamespaceUnknown",
              "Waiting for the GPU Operator to set status.namespace on "
                  + policy.describe()
                  + "."));
    }
    return policy.exporterEnabled()
        ? Optional.empty()
        : Optional.of(
            idle(
                stack,
                "ExporterDisabled",
                policy.describe() + " has dcgmExporter.enabled set to false."));
  }

  private static List<ConditionUpdate> withServing(Plan plan, ExporterState stack) {
    ClusterPolicy policy = stack.policy();
    List<ConditionUpdate> findings = new ArrayList<>(plan.findings());
    if (policy != null && policy.exporterEnabled() && stack.exporter().desired() > 0) {
      findings.add(ServingCondition.finding(stack));
    }
    return findings;
  }

  /**
   * Puts the field back as it was found; on later passes, removes the ConfigMaps that fall out of
   * use.
   */
  public static Plan release(ExporterState stack) {
    ClusterPolicy policy = stack.policy();
    if (policy != null && policy.namespace() != null) {
      return RolloutPlanner.of(stack, policy, policy.namespace()).release();
    }
    return Plan.of(policy == null ? List.of(pruneExcept(Set.of(), stack)) : List.of(), List.of());
  }

  /**
   * Deletes those that nothing names or mounts, but only once the exporter has caught up with the
   * policy.
   */
  static List<Step> pruneExcept(Set<String> keep, ExporterState stack) {
    ClusterPolicy policy = stack.policy();
    String named = policy == null ? "" : requireNonNullElse(policy.configName(), "");
    ExporterPods exporter = stack.exporter();
    if (!exporter.caughtUp()
        || (policy != null
            && exporter.daemonSet() != null
            && !exporter.nextConfigMap().equals(named))) {
      return List.of();
    }
    return stack.live().stream()
        .filter(
            map -> {
              String name = map.getMetadata().getName();
              return !keep.contains(name) && !name.equals(named) && !exporter.need(name);
            })
        .<Step>map(Step.Delete::new)
        .toList();
  }

  private static Plan idle(ExporterState stack, String reason, String message) {
    ClusterPolicy policy = stack.policy();
    Plan release = release(stack);
    return new Plan(
        release.sequences(),
        List.of(new ConditionUpdate(CONFIGURED, false, reason, message)),
        null,
        policy == null
            ? null
            : new GpuMonitoringStatus.Exporter(
                policy.name(),
                policy.namespace(),
                null,
                null,
                null,
                stack.exporter().daemonSet() == null ? null : stack.exporter().desired(),
                null,
                IDLE),
        release.waiting());
  }
}
