package dev.gpumon.controller.plan.exporter;

import static dev.gpumon.controller.plan.exporter.ExporterPlanner.CONFIGURED;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.ExporterSettings;
import dev.gpumon.api.ExporterSpec;
import dev.gpumon.api.GpuMonitoringStatus;
import dev.gpumon.api.Names;
import dev.gpumon.controller.observe.Cluster;
import dev.gpumon.controller.observe.ClusterPolicy;
import dev.gpumon.controller.observe.ExporterPods;
import dev.gpumon.controller.observe.Stack;
import dev.gpumon.controller.plan.Finding;
import dev.gpumon.controller.plan.Plan;
import dev.gpumon.controller.plan.Step;
import dev.gpumon.dcgm.ExporterVersion;
import dev.gpumon.dcgm.MetricsCsv;
import dev.gpumon.support.Text;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One pass over an exporter that we can configure. Its writes are ordered so that the operator can
 * die after any of them: what is to be remembered comes before the write that relies on it.
 */
final class Pass {
  private final Cluster cluster;
  private final ClusterPolicy policy;
  private final String namespace;
  private final ExporterPods exporter;
  private final String named;
  private final History history;
  private final Ledger ledger;
  private final Rollout rollout;

  /** A content that failed is tried again only when this changes. */
  private final String attempt;

  private final List<Step> steps = new ArrayList<>();
  private final Map<String, Revision> kept = new LinkedHashMap<>();

  Pass(Cluster cluster, ClusterPolicy policy, String namespace) {
    this.cluster = cluster;
    this.policy = policy;
    this.namespace = namespace;
    exporter = cluster.stack().exporter();
    named = requireNonNullElse(policy.configName(), "");
    history = new History(cluster.stack(), namespace);
    ledger = Ledger.read(policy, namespace, history, cluster);
    rollout = new Rollout(exporter, history, named, cluster.now());
    attempt =
        exporter.container().map(Container::getImage).orElse("")
            + " "
            + Text.hash(cluster.stack().retry());
  }

  Plan release() {
    giveBack();
    finish(Set.of());
    return new Plan(List.of(steps), List.of(), null, null, rollout.waiting());
  }

  Plan configure(ExporterSettings settings, String ourNamespace) {
    boolean managed = settings.mode() == ExporterSpec.Mode.MANAGED;
    Optional<Finding> conflict =
        new PolicyField(policy, ledger, settings.force()).conflict().filter(found -> managed);
    // Whatever the mode, a fixed ConfigMap that is in use must follow the exporter's version.
    boolean fixed = !managed || (named.equals(Stack.FIXED_NAME) && conflict.isPresent());
    ExporterVersion version = version(settings);
    Content content =
        Content.wanted(
            settings,
            version,
            managed && (settings.force() || policy.namesOurChoice()) ? ledger : null,
            cluster,
            ourNamespace);

    history.behind(named).map(running -> rollout.judge(running, attempt)).ifPresent(history::put);
    List<Revision> candidates = candidates(content, version, fixed);
    List<Revision> failed =
        candidates.stream().takeWhile(each -> attempt.equals(each.failedOn())).toList();
    Revision target = failed.size() < candidates.size() ? candidates.get(failed.size()) : null;
    Stream.of(history.behind(named).stream(), failed.stream(), history.lastGood().stream())
        .flatMap(each -> each)
        .filter(Revision::intact)
        .forEach(this::keep);

    if (fixed) {
      fillFixedMap(target);
    } else if (target == null && !failed.isEmpty()) {
      giveBack();
    } else if (target != null) {
      pointAt(target, settings.force(), conflict.isEmpty());
    }
    finish(
        fixed || Stack.FIXED_NAME.equals(ledger.original()) ? Set.of(Stack.FIXED_NAME) : Set.of());

    String wanted = fixed ? Stack.FIXED_NAME : target == null ? null : target.name();
    Finding stall =
        content.problem() != null
            ? new Finding(
                CONFIGURED,
                false,
                ExporterPlanner.INVALID,
                content.problem() + ". The running metrics stay.")
            : conflict
                .filter(found -> fixed || !named.equals(wanted))
                .or(() -> failed.stream().findFirst().map(this::rolledBack))
                .orElse(null);
    boolean inUse = Stack.isOurs(named);
    List<Finding> findings =
        new ArrayList<>(List.of(stall != null ? stall : configured(wanted, content)));
    if (named.equals(wanted)) {
      findings.add(
          fixed && target != null && !history.fixedHolds(target)
              ? new Finding(Rollout.CONDITION, false, "InProgress", "New content is being written.")
              : rollout.finding());
    }
    Overrides.finding(exporter).ifPresent(findings::add);
    var status =
        new GpuMonitoringStatus.Exporter(
            policy.name(),
            namespace,
            Objects.toString(version, null),
            inUse ? named : null,
            inUse ? rollout.ready() : null,
            exporter.desired(),
            content.notes().isEmpty()
                ? null
                : content.notes().stream().limit(GpuMonitoringStatus.MAX_NOTES).toList());
    return new Plan(List.of(steps), findings, stall, status, rollout.waiting());
  }

  /**
   * What the exporter should run, best first. Earlier contents are fitted to the version that runs
   * now.
   */
  private List<Revision> candidates(
      Content content, @Nullable ExporterVersion version, boolean fixed) {
    List<String> contents = new ArrayList<>();
    Optional.ofNullable(content.csv())
        .or(
            () ->
                history
                    .behind(named)
                    .filter(Revision::intact)
                    .flatMap(running -> Content.refit(running, version)))
        .ifPresent(contents::add);
    history
        .lastGood()
        .filter(good -> content.csv() != null || Stack.isOurs(named))
        .flatMap(good -> Content.refit(good, version))
        .ifPresent(contents::add);
    if (fixed && named.equals(Stack.FIXED_NAME)) {
      contents.add(Content.plainest(version));
    }
    return contents.stream().distinct().map(history::of).toList();
  }

  private void fillFixedMap(@Nullable Revision target) {
    if (target != null && named.equals(Stack.FIXED_NAME)) {
      keep(
          history.fixedHolds(target) && target.failedOn() == null
              ? target
              : target.started(rollout.sickNodes()));
    }
    writeKept(ledger.cleared());
    Optional.ofNullable(target)
        .ifPresent(content -> steps.add(new Step.Ensure(history.fixedMap(content, cluster.now()))));
    if (policy.ownedByUs()) {
      giveBack();
    }
  }

  private void pointAt(Revision target, boolean force, boolean allowed) {
    boolean switching = allowed && !named.equals(target.name());
    keep(switching || target.failedOn() != null ? target.started(rollout.sickNodes()) : target);
    writeKept(ledger);
    if (switching) {
      steps.add(new PolicyField(policy, ledger, force).pointAt(target.name()));
      if (!ledger.reverted()) {
        writeKept(ledger.afterOverwriting());
      }
    }
  }

  private void giveBack() {
    if (policy.ownedByUs() || !ledger.overwritten().isEmpty()) {
      // A verdict is recorded even on a ConfigMap that is about to fall out of use.
      history
          .revisions()
          .forEach(
              revision ->
                  steps.add(
                      new Step.Ensure(
                          history.hashedMap(
                              kept.getOrDefault(revision.name(), revision), ledger.cleared()))));
    }
    new PolicyField(policy, ledger, false)
        .release(
            name ->
                cluster.named(ConfigMap.class, namespace, name).isPresent()
                    || ExporterPlanner.configMaps(cluster).stream()
                        .anyMatch(map -> map.getMetadata().getName().equals(name)))
        .ifPresent(steps::add);
  }

  /** Nothing is restarted or deleted in a pass that changes what the exporter should run. */
  private void finish(Set<String> alsoKeep) {
    if (steps.stream()
        .allMatch(step -> step instanceof Step.Ensure ensure && sameCsv(ensure.object()))) {
      steps.addAll(rollout.restarts());
      steps.addAll(
          ExporterPlanner.pruneExcept(
              Stream.concat(kept.keySet().stream(), alsoKeep.stream()).collect(toSet()), cluster));
    }
  }

  private boolean sameCsv(HasMetadata wanted) {
    return cluster
        .live(wanted)
        .filter(
            live ->
                Objects.equals(
                    ((ConfigMap) live).getData().get(MetricsCsv.KEY),
                    ((ConfigMap) wanted).getData().get(MetricsCsv.KEY)))
        .isPresent();
  }

  private void keep(Revision revision) {
    kept.put(revision.name(), revision);
  }

  private void writeKept(Ledger withLedger) {
    kept.values()
        .forEach(revision -> steps.add(new Step.Ensure(history.hashedMap(revision, withLedger))));
  }

  private Finding rolledBack(Revision failed) {
    return new Finding(
        CONFIGURED,
        false,
        "RolledBack",
        "The new metrics were rolled back: "
            + failed.failure()
            + ". They are in ConfigMap "
            + failed.name()
            + ". Change them (disabling the Profiling group often helps), or change the annotation "
            + Names.RETRY
            + " to try again.");
  }

  /** It speaks of what was read, so it turns true on the pass after the write. */
  private Finding configured(@Nullable String wanted, Content content) {
    if (named.equals(wanted)) {
      return new Finding(
          CONFIGURED,
          true,
          "Configured",
          policy.describe()
              + " names "
              + named
              + "."
              + (content.notes().isEmpty()
                  ? ""
                  : " See status.exporter.notes: " + content.notes().get(0)));
    }
    return Stack.FIXED_NAME.equals(wanted)
        ? new Finding(
            CONFIGURED,
            false,
            "NotNamedYet",
            "Put this in the source of " + policy.describe() + ": " + ExporterPlanner.FOR_GIT)
        : new Finding(
            CONFIGURED,
            false,
            "NotPatched",
            policy.describe() + " does not name " + wanted + " yet.");
  }

  /**
   * A live exporter whose image names no version stays unknown: the policy's tag may not be what
   * runs.
   */
  private @Nullable ExporterVersion version(ExporterSettings settings) {
    if (settings.version() != null) {
      return ExporterVersion.ofTag(settings.version()).orElse(null);
    }
    return exporter
        .container()
        .map(container -> ExporterVersion.ofImage(container.getImage()))
        .orElseGet(() -> Optional.ofNullable(policy.exporterTag()).flatMap(ExporterVersion::ofTag))
        .orElse(null);
  }
}
