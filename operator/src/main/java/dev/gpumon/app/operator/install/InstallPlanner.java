package dev.gpumon.app.operator.install;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.Names;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.kube.NotKnownException;
import dev.gpumon.forwarding.operator.ForwarderPlanner;
import dev.gpumon.observability.operator.DashboardPlanner;
import dev.gpumon.observability.operator.MonitorPlanner;
import dev.gpumon.observability.operator.RulesPlanner;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.Plan;
import dev.gpumon.reconcile.Step;
import dev.gpumon.reconcile.install.DesiredObjects;
import dev.gpumon.reconcile.install.InstallState;
import dev.gpumon.slurm.operator.SlurmPlanner;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.OwnerReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Plans the writes of the {@link InstallPart} from the spec and the state of the cluster. The
 * commands {@code plan} and {@code render} use it too. To install something new, write a planner in
 * its feature's folder and add a row to {@link #FEATURES}. Pure.
 */
public record InstallPlanner(ChartSettings chart) {
  private interface FeaturePlanner {
    DesiredObjects plan(Settings settings, ChartSettings chart, InstallState state);
  }

  /**
   * One thing that we install.
   *
   * @param component the value of its objects' component label
   * @param conditions those that it may set, its main one first
   */
  private record Feature(String component, FeaturePlanner planner, List<String> conditions) {
    boolean owns(HasMetadata object) {
      return component.equals(object.getMetadata().getLabels().get(Names.COMPONENT_LABEL));
    }
  }

  private static final List<Feature> FEATURES =
      List.of(
          new Feature(Names.AGENT_COMPONENT, AgentPlanner::plan, List.of(AgentPlanner.CONDITION)),
          new Feature(
              Names.FORWARDER_COMPONENT,
              ForwarderPlanner::plan,
              List.of(ForwarderPlanner.CONDITION)),
          new Feature(Names.SLURM_COMPONENT, SlurmPlanner::plan, List.of(SlurmPlanner.CONDITION)),
          new Feature(
              DashboardPlanner.COMPONENT,
              DashboardPlanner::plan,
              List.of(DashboardPlanner.CONDITION)),
          new Feature(
              MonitorPlanner.COMPONENT,
              MonitorPlanner::plan,
              List.of(MonitorPlanner.SELECTED, MonitorPlanner.SCRAPED)),
          new Feature(RulesPlanner.COMPONENT, RulesPlanner::plan, List.of(RulesPlanner.SELECTED)));

  /** Every condition that a plan may hold. */
  static final List<String> CONDITIONS =
      FEATURES.stream().flatMap(feature -> feature.conditions().stream()).toList();

  /** {@code owner} is null in a command, where the resource has no UID. */
  public Plan plan(Settings settings, InstallState state, @Nullable OwnerReference owner) {
    List<HasMetadata> wanted = new ArrayList<>();
    List<HasMetadata> leftAlone = new ArrayList<>();
    List<ConditionUpdate> conditions = new ArrayList<>();
    for (Feature feature : FEATURES) {
      try {
        DesiredObjects desired = feature.planner().plan(settings, chart, state);
        wanted.addAll(desired.objects());
        conditions.addAll(desired.conditions());
      } catch (BadInputException | NotKnownException e) {
        // A feature that cannot be planned stops no other, and what already runs of it stays.
        conditions.addAll(failureConditions(feature, e));
        state.ours().stream().filter(feature::owns).forEach(leftAlone::add);
      }
    }
    if (owner != null) {
      wanted.forEach(object -> object.getMetadata().setOwnerReferences(List.of(owner)));
    }
    List<List<Step>> sequences = new ArrayList<>();
    wanted.forEach(object -> sequences.add(List.of(new Step.Ensure(object))));
    sequences.addAll(
        pruneExcept(Stream.concat(wanted.stream(), leftAlone.stream()).toList(), state));
    return Plan.of(settings.suspend() ? List.of() : sequences, conditions);
  }

  /**
   * Plans one pass of a deletion. It needs no spec, so a broken or suspended one cannot block it.
   */
  Plan teardown(InstallState state) {
    return Plan.of(pruneExcept(List.of(), state), List.of());
  }

  private static List<ConditionUpdate> failureConditions(
      Feature feature, RuntimeException failure) {
    String cause = String.valueOf(failure.getMessage());
    if (failure instanceof BadInputException) {
      String main = feature.conditions().get(0);
      return List.of(
          new ConditionUpdate(
              main,
              false,
              "Misconfigured",
              cause,
              "Anything that already runs for this feature is left unchanged."));
    }
    return feature.conditions().stream()
        .map(type -> ConditionUpdate.unknown(type, "NotKnown", cause))
        .toList();
  }

  private static List<List<Step>> pruneExcept(List<HasMetadata> kept, InstallState state) {
    Set<String> keptNames = kept.stream().map(InstallState::describe).collect(toSet());
    return state.ours().stream()
        .filter(InstallPlanner::wasMadeByUs)
        .filter(object -> !keptNames.contains(InstallState.describe(object)))
        .filter(object -> object.getMetadata().getDeletionTimestamp() == null)
        .map(object -> List.<Step>of(new Step.Delete(object)))
        .toList();
  }

  /** Our label is not enough, since someone's copy of an object keeps it. */
  private static boolean wasMadeByUs(HasMetadata object) {
    return object.getMetadata().getName().startsWith("gpumon-")
        && object.getMetadata().getOwnerReferences().stream()
            .anyMatch(owner -> owner.getKind().equals("GpuMonitoring"));
  }
}
