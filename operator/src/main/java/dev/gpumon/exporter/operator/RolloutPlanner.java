package dev.gpumon.exporter.operator;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.MetricsConfigMaps;
import dev.gpumon.api.monitoring.ExporterSpec;
import dev.gpumon.api.settings.ExporterSettings;
import dev.gpumon.exporter.csv.ExporterVersion;
import dev.gpumon.exporter.operator.NodeRolloutState.Kind;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.Plan;
import dev.gpumon.reconcile.Step;
import io.fabric8.kubernetes.api.model.Container;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Plans one pass for an exporter that we configure: it chooses a revision, plans the writes that
 * deploy it, and describes the result. The comment of this package explains the words.
 *
 * @param specError what is wrong with spec.exporter, or null. With an error, {@code settings} hold
 *     nothing but the mode that the cluster appears to be in.
 * @param suspended whether the resource is suspended, so that no phase may change
 */
record RolloutPlanner(
    RolloutContext context,
    ExporterSettings settings,
    @Nullable String specError,
    boolean suspended) {

  Plan plan(String ourNamespace) {
    Optional<ConditionUpdate> conflict =
        isManaged() ? context.field().conflict(settings.force()) : Optional.empty();
    // Whatever the mode, a fixed ConfigMap that is in use must follow the exporter's version.
    boolean fixed = !isManaged() || (context.namesFixedMap() && conflict.isPresent());
    boolean canDeploy = fixed ? context.namesFixedMap() : conflict.isEmpty();

    ExporterVersion version = exporterVersion().orElse(null);
    DesiredCsv desired = desiredCsv(version, ourNamespace);
    RevisionChoice choice =
        RevisionChoice.among(
            new RevisionCandidates(context, version, specError != null).list(desired, fixed),
            (candidate, failedNodes) -> nextMove(candidate, canDeploy, failedNodes));

    List<Step> steps =
        fixed
            ? RolloutSteps.throughFixedMap(context, choice)
            : RolloutSteps.throughPolicyField(context, choice, canDeploy);
    var status = new ExporterStatus(context, choice, desired, conflict, fixed);
    return new Plan(
        List.of(steps),
        status.conditions(),
        status.stall().orElse(null),
        status.status(version),
        dependsOnTime(choice, canDeploy));
  }

  private boolean isManaged() {
    return settings.mode() == ExporterSpec.Mode.MANAGED;
  }

  private Optional<ExporterVersion> exporterVersion() {
    if (settings.version() != null) {
      return ExporterVersion.ofTag(settings.version());
    }
    Optional<Container> running = context.exporter().container();
    if (running.isPresent()) {
      // If the image names no version, it stays unknown: the policy's tag may not be what runs.
      return ExporterVersion.ofImage(running.get().getImage());
    }
    return Optional.ofNullable(context.policy().exporterTag())
        .flatMap(ExporterVersion::ofTag)
        .or(() -> ExporterVersion.ofImage(context.state().image()));
  }

  private DesiredCsv desiredCsv(@Nullable ExporterVersion version, String ourNamespace) {
    if (specError != null) {
      return DesiredCsv.invalid(specError);
    }
    // When we take the field from another tool, the fields of that tool's CSV are kept.
    boolean takesOver = isManaged() && (settings.force() || context.policy().namesOurChoice());
    return DesiredCsv.of(
        settings, version, takesOver ? context.takeover() : null, context.state(), ourNamespace);
  }

  private Transitions.Move nextMove(
      Revision candidate, boolean canDeploy, Set<String> failedNodes) {
    if (suspended) {
      return new Transitions.Move(
          candidate.phase(),
          context.hasFailed(candidate) ? Transitions.Action.FALL_BACK : Transitions.Action.HOLD);
    }
    // An exporter that reads another CSV than ours says nothing about ours.
    boolean readsOurCsv = DaemonSetOverrides.ofCsv(context.exporter()).isEmpty();
    Set<String> brokenNodes = new HashSet<>(failedNodes);
    brokenNodes.addAll(context.alreadyBrokenNodes());
    return Transitions.next(
        candidate.phase(),
        new Transitions.Observation(
            context.state().now(),
            context.retryKey(),
            context.isDeployed(candidate),
            canDeploy && mayStartTrial(candidate),
            readsOurCsv ? context.nodes() : Map.of(),
            readsOurCsv && context.allPodsExist(),
            brokenNodes));
  }

  private boolean mayStartTrial(Revision candidate) {
    // A rollback does not wait for the agents' scrapes.
    if (context.deployed().filter(context::hasFailed).isPresent()) {
      return true;
    }
    return context.state().scrapes().known()
        && (!firstScrapesAreMissing() || hasWaitedLongEnough(candidate));
  }

  /**
   * At an install or an upgrade, the agents start together with the operator. Until they have
   * scraped the exporter as it is, we cannot tell a failure that we cause from one that was there.
   */
  private boolean firstScrapesAreMissing() {
    Set<Kind> kinds =
        context.nodes().values().stream().map(NodeRolloutState::kind).collect(toSet());
    if (!MetricsConfigMaps.isOurs(context.configMap())) {
      return kinds.contains(Kind.UNREPORTED) || kinds.contains(Kind.STARTING);
    }
    // Pods that start or crash on a revision of ours may need the new one at once, as they do after
    // an upgrade of the exporter. So we wait only if all is quiet on a good revision.
    boolean quiet =
        !kinds.contains(Kind.STARTING)
            && !kinds.contains(Kind.CRASHING)
            && context.deployed().filter(revision -> revision.phase().isGood()).isPresent();
    return quiet && kinds.contains(Kind.UNREPORTED);
  }

  private boolean hasWaitedLongEnough(Revision candidate) {
    Instant now = context.state().now();
    Instant waitingSince = context.history().createdAt(candidate).orElse(now);
    return !now.isBefore(waitingSince.plus(NodeRolloutState.SCRAPE_TIMEOUT));
  }

  /** Whether the rollout can advance by time alone, so that the next pass must come soon. */
  private boolean dependsOnTime(RevisionChoice choice, boolean canDeploy) {
    Phase phase = choice.best().map(Revision::phase).orElse(null);
    return new PodRestarts(context).pending()
        || phase instanceof Phase.RollingOut
        || phase instanceof Phase.RollingBack
        || (canDeploy && phase instanceof Phase.Waiting);
  }
}
