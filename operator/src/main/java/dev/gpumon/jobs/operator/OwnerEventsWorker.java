package dev.gpumon.jobs.operator;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.base.Text;
import dev.gpumon.base.Timings;
import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.base.kube.Metadata;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.Timestamps;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.ledger.LedgerTime;
import dev.gpumon.reconcile.EventBudget;
import dev.gpumon.reconcile.EventReason;
import dev.gpumon.reconcile.EventRecorder;
import dev.gpumon.reconcile.Events;
import dev.gpumon.reconcile.Part;
import dev.gpumon.reconcile.PartReport;
import dev.gpumon.reconcile.Result;
import dev.gpumon.reconcile.Snapshot;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Raises the Events GpuIdle, GpuStalled and GpuXid on pods, so that their owners hear of trouble
 * without Prometheus. Each kind has its own budget, within which namespaces take turns.
 */
public final class OwnerEventsWorker implements Part {
  private static final Logger LOG = LoggerFactory.getLogger(OwnerEventsWorker.class);

  /** A pod that may be idle is read again after this, in case its annotation has changed. */
  private static final Duration RECHECK = Duration.ofMinutes(10);

  private static final int MAX_READS_PER_PASS = 20;

  private final BiFunction<String, String, Optional<Metadata>> readPod;
  private final Supplier<List<StalledPod>> stalledPods;
  private final EventRecorder events;
  private final InstantSource clock;
  private final Duration pause;
  private final Map<EventReason, EventBudget> budgets = new EnumMap<>(EventReason.class);

  /** By a notice's key. One that has been raised waits for ever. */
  private final Map<String, Instant> notBefore = new HashMap<>();

  private Instant lastPass = Instant.EPOCH;

  /** {@code readPod} takes a namespace and a name. */
  OwnerEventsWorker(
      BiFunction<String, String, Optional<Metadata>> readPod,
      Supplier<List<StalledPod>> stalledPods,
      EventRecorder events,
      InstantSource clock,
      Timings timings) {
    this.readPod = readPod;
    this.stalledPods = stalledPods;
    this.events = events;
    this.clock = clock;
    this.pause = timings.retry();
  }

  public static OwnerEventsWorker on(
      KubernetesClient client,
      JobsPart jobs,
      EventRecorder events,
      InstantSource clock,
      Timings timings) {
    return new OwnerEventsWorker(
        (namespace, name) -> readPod(client, namespace, name),
        jobs::stalledPods,
        events,
        clock,
        timings);
  }

  private static Optional<Metadata> readPod(
      KubernetesClient client, String namespace, String name) {
    if (!Arguments.isNodeName(namespace) || !Arguments.isNodeName(name)) {
      return Optional.empty();
    }
    return ResourceQuery.of(
            "a pod", ApiPaths.core(namespace, "pods"), Metadata.Only.class, Metadata.Only::metadata)
        .where("metadata.name=" + name)
        .metadataOnly()
        .list(client)
        .stream()
        .findFirst();
  }

  @Override
  public String name() {
    return "owner-events";
  }

  @Override
  public Schedule schedule() {
    return Schedule.WORKER;
  }

  @Override
  public PartReport run(Snapshot snapshot) {
    Instant now = clock.instant();
    if (snapshot.fleetDespiteSpec().known().isEmpty()
        || snapshot.resource().suspended()
        || !Timings.hasPassed(pause, lastPass, now)) {
      return PartReport.EMPTY;
    }
    lastPass = now;
    List<OwnerNotice> notices = notices(snapshot, now);
    notBefore.keySet().retainAll(notices.stream().map(OwnerNotice::key).collect(toSet()));
    List<OwnerNotice> due =
        notices.stream()
            .filter(notice -> !now.isBefore(notBefore.getOrDefault(notice.key(), now)))
            .toList();
    try {
      Turns.byNamespace(due, OwnerNotice::namespace).stream()
          .filter(notice -> budgetOf(notice).hasRoom(/* backlog= */ false))
          .limit(MAX_READS_PER_PASS)
          .forEachOrdered(notice -> raise(notice, now));
    } catch (KubernetesClientException e) {
      LOG.warn("cannot raise an Event on a pod: {}", Text.cause(e));
    }
    return PartReport.EMPTY;
  }

  /** The most urgent come first. */
  private List<OwnerNotice> notices(Snapshot snapshot, Instant now) {
    Map<String, NodeStatus> reports = snapshot.currentReports();
    List<OwnerNotice> notices = new ArrayList<>();
    stalledPods.get().forEach(pod -> notices.add(OwnerNotice.ofStall(pod, now)));
    reports.forEach(
        (node, report) ->
            Stream.ofNullable(report.xids())
                .flatMap(List::stream)
                .flatMap(xid -> OwnerNotice.ofXid(node, xid, now))
                .forEach(notices::add));
    // A typo in the spec must not hold back the other two kinds.
    Result.of(() -> idleNotices(snapshot, reports, now)).known().ifPresent(notices::addAll);
    return notices;
  }

  private static List<OwnerNotice> idleNotices(
      Snapshot snapshot, Map<String, NodeStatus> reports, Instant now) {
    UsageSettings usage = snapshot.resource().usage();
    Duration idleAfter = snapshot.resource().jobs().idleAfter();
    List<OwnerNotice> notices = new ArrayList<>();
    for (NodeFacts node : snapshot.nodes().get()) {
      String pool = node.labels().getOrDefault(usage.poolLabel(), "");
      Optional.ofNullable(reports.get(node.name()))
          .map(NodeStatus::currentHolders)
          .ifPresent(
              holders ->
                  OwnerNotice.ofIdleHolders(holders, pool, usage, idleAfter, now)
                      .forEach(notices::add));
    }
    return notices;
  }

  private EventBudget budgetOf(OwnerNotice notice) {
    return budgets.computeIfAbsent(
        notice.reason(),
        reason ->
            new EventBudget(clock, end -> LOG.warn("more {} Events wait until {}", reason, end)));
  }

  private void raise(OwnerNotice notice, Instant now) {
    Optional<Metadata> pod = readPod.apply(notice.namespace(), notice.pod());
    String message = notice.message();
    String idleOk = pod.map(found -> found.annotations().get(OwnerNotice.IDLE_OK)).orElse(null);
    if (notice.reason() == EventReason.GpuIdle && idleOk != null) {
      Instant until = parseTime(idleOk.strip()).orElse(null);
      if (until == null) {
        message += ". Its present value is not such a time, so it does not count.";
      } else if (until.isAfter(now)) {
        notBefore.put(notice.key(), Collections.min(List.of(until, now.plus(RECHECK))));
        return;
      }
    }
    // An Event on a pod that is gone is still listed in its namespace.
    String uid = notice.uid() != null ? notice.uid() : pod.map(Metadata::uid).orElse(null);
    if (events.raiseOnce(
            Events.aboutPod(notice.namespace(), notice.pod(), uid),
            notice.key(),
            notice.reason(),
            message)
        != EventRecorder.Attempt.EXISTED) {
      budgetOf(notice).spend(/* backlog= */ false);
    }
    notBefore.put(notice.key(), Instant.MAX);
  }

  /** A day alone stands for its end, in UTC. */
  private static Optional<Instant> parseTime(String text) {
    return Timestamps.parse(text).or(() -> LedgerTime.parseDay(text).map(LedgerTime::endOf));
  }
}
