package dev.gpumon.exporter.operator;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.monitoring.ExporterSpec;
import dev.gpumon.api.settings.ExporterSettings;
import dev.gpumon.base.Text;
import dev.gpumon.exporter.csv.ExporterVersion;
import dev.gpumon.reconcile.ClusterPolicy;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.Plan;
import dev.gpumon.reconcile.Step;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The plan for an exporter that we configure: choose a content, deliver it, and say how things
 * stand.
 */
record RolloutPlanner(
    ExporterState stack,
    ClusterPolicy policy,
    String namespace,
    RevisionHistory history,
    FieldTakeover ledger,
    Rollout rollout) {

  static RolloutPlanner of(ExporterState stack, ClusterPolicy policy, String namespace) {
    var history = new RevisionHistory(stack, namespace);
    return new RolloutPlanner(
        stack,
        policy,
        namespace,
        history,
        FieldTakeover.read(policy, namespace, history, stack),
        Rollout.of(stack, history, requireNonNullElse(policy.configName(), "")));
  }

  Plan release() {
    return new Plan(
        List.of(new RolloutSteps(this).release()), List.of(), null, null, rollout.waiting());
  }

  /**
   * {@code mistake} is what is wrong with spec.exporter, if {@code settings} only stand in for it.
   */
  Plan configure(
      ExporterSettings settings, @Nullable String mistake, boolean suspended, String ourNamespace) {
    boolean managed = settings.mode() == ExporterSpec.Mode.MANAGED;
    Optional<ConditionUpdate> conflict =
        new PolicyField(policy, ledger, settings.force()).conflict().filter(found -> managed);
    // Whatever the mode, a fixed ConfigMap that is in use must follow the exporter's version.
    boolean fixed = !managed || (named().equals(ExporterState.FIXED_NAME) && conflict.isPresent());
    ExporterVersion version = version(settings);
    DesiredCsv content =
        mistake != null
            ? new DesiredCsv(null, List.of(), mistake)
            : DesiredCsv.wanted(
                settings,
                version,
                managed && (settings.force() || policy.namesOurChoice()) ? ledger : null,
                stack,
                ourNamespace);

    boolean free = fixed ? named().equals(ExporterState.FIXED_NAME) : conflict.isEmpty();
    // The version may stand in the very spec that cannot be read.
    Function<Revision, Optional<String>> refit =
        old ->
            mistake != null && version == null
                ? Optional.of(old.csv())
                : DesiredCsv.refit(old, version);
    RevisionChoice choice =
        RevisionChoice.among(
            candidates(content, refit, version, fixed),
            (candidate, suspects) ->
                suspended
                    ? unmoved(candidate)
                    : Transitions.next(candidate.phase(), observe(candidate, free, suspects)));
    var delivery = new RolloutSteps(this);
    List<Step> steps =
        fixed
            ? delivery.inFixedMap(choice)
            : delivery.byName(choice, settings.force(), conflict.isEmpty());
    var report = new ExporterStatus(this, choice, content, conflict, fixed);
    return new Plan(
        List.of(steps),
        report.findings(),
        report.stall().orElse(null),
        report.status(version),
        rollout.waiting()
            || choice
                .best()
                .filter(
                    best ->
                        best.phase() instanceof Phase.RollingOut
                            || best.phase() instanceof Phase.RollingBack
                            || (free && best.phase() instanceof Phase.Waiting))
                .isPresent());
  }

  String named() {
    return rollout.configMap();
  }

  /** A content that failed is tried again only when this changes. */
  private String attempt() {
    String retry = " " + Text.hash(stack.retry());
    // A DaemonSet that is gone for a moment is no new image.
    return stack.image().isEmpty()
        ? history.revisions().stream()
            .flatMap(each -> each.phase().blamed().stream())
            .map(Phase.Blame::attempt)
            .filter(each -> each.endsWith(retry))
            .findFirst()
            .orElse(retry)
        : stack.image() + retry;
  }

  private Transitions.Move unmoved(Revision candidate) {
    return new Transitions.Move(
        candidate.phase(),
        candidate.blamedUnder(attempt()) ? Transitions.Action.FALL_BACK : Transitions.Action.HOLD);
  }

  private Transitions.Observation observe(Revision candidate, boolean free, Set<String> suspects) {
    boolean delivered =
        named().equals(candidate.name())
            || (named().equals(ExporterState.FIXED_NAME) && history.fixedHolds(candidate));
    // An exporter that ignores our file says nothing about it.
    boolean ignored = DaemonSetOverrides.ofFile(stack.exporter()).isPresent();
    return new Transitions.Observation(
        stack.now(),
        attempt(),
        delivered,
        free && (escapes() || (stack.witnesses().known() && !awaitsBaseline(candidate))),
        ignored ? Map.of() : rollout.nodes(),
        !ignored && rollout.complete(),
        Stream.concat(suspects.stream(), rollout.sickNodes().stream()).collect(toSet()));
  }

  /** The way out of a content that is blamed waits for nobody. */
  private boolean escapes() {
    return history.behind(named()).filter(running -> running.blamedUnder(attempt())).isPresent();
  }

  /**
   * At an install or an upgrade the agents start with us. Until they have scraped the exporter as
   * it is, we could not tell our harm from an old fault.
   */
  private boolean awaitsBaseline(Revision candidate) {
    Set<NodeRolloutState.Kind> kinds =
        rollout.nodes().values().stream().map(NodeRolloutState::kind).collect(toSet());
    boolean starting = kinds.contains(NodeRolloutState.Kind.STARTING);
    boolean unheard = kinds.contains(NodeRolloutState.Kind.UNHEARD);
    boolean atRest =
        !starting
            && !kinds.contains(NodeRolloutState.Kind.CRASHING)
            && history.behind(named()).flatMap(running -> running.phase().goodSince()).isPresent();
    return (ExporterState.isOurs(named()) ? unheard && atRest : unheard || starting)
        && history
            .writtenAt(candidate)
            .orElse(stack.now())
            .plus(NodeRolloutState.PATIENCE)
            .isAfter(stack.now());
  }

  /**
   * What the exporter should run, best first. Earlier contents are fitted to the version that runs
   * now.
   */
  private List<Revision> candidates(
      DesiredCsv content,
      Function<Revision, Optional<String>> refit,
      @Nullable ExporterVersion version,
      boolean fixed) {
    List<String> contents = new ArrayList<>();
    if (content.csv() != null) {
      contents.add(content.csv());
    } else {
      // While we cannot tell what is wanted, a rollback goes on, and what runs stays.
      history.revisions().stream()
          .filter(each -> each.intact() && each.blamedUnder(attempt()))
          .forEach(each -> contents.add(each.csv()));
      history.behind(named()).filter(Revision::intact).flatMap(refit).ifPresent(contents::add);
    }
    history
        .fallbacks(named())
        .filter(good -> content.csv() != null || ExporterState.isOurs(named()))
        .flatMap(good -> refit.apply(good).stream())
        .forEach(contents::add);
    if (fixed && named().equals(ExporterState.FIXED_NAME)) {
      contents.add(DesiredCsv.plainest(version));
    }
    return contents.stream().distinct().map(csv -> withPast(csv, version)).toList();
  }

  /**
   * A content that an earlier release blamed stays blamed, though we now spell it a little
   * differently.
   */
  private Revision withPast(String csv, @Nullable ExporterVersion version) {
    Revision revision = history.of(csv);
    return history.writtenAt(revision).isPresent()
        ? revision
        : history.revisions().stream()
            .filter(
                old ->
                    old.blamedUnder(attempt())
                        && DesiredCsv.refit(old, version).equals(Optional.of(csv)))
            .findFirst()
            .map(old -> revision.in(old.phase()))
            .orElse(revision);
  }

  /**
   * A live exporter whose image names no version stays unknown: the policy's tag may not be what
   * runs.
   */
  private @Nullable ExporterVersion version(ExporterSettings settings) {
    if (settings.version() != null) {
      return ExporterVersion.ofTag(settings.version()).orElse(null);
    }
    return stack
        .exporter()
        .container()
        .map(container -> ExporterVersion.ofImage(container.getImage()))
        .orElseGet(
            () ->
                Optional.ofNullable(policy.exporterTag())
                    .flatMap(ExporterVersion::ofTag)
                    .or(() -> ExporterVersion.ofImage(stack.image())))
        .orElse(null);
  }
}
