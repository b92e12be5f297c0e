package dev.gpumon.health.agent.incidents;

import static java.util.stream.Collectors.toMap;

import dev.gpumon.api.card.CardRecord;
import dev.gpumon.api.card.Incident;
import dev.gpumon.api.card.MemoryCounters;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.HardwareHistory;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.RepairRequest;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.Timestamps;
import dev.gpumon.health.agent.faults.AffectedPods;
import dev.gpumon.node.NodeView;
import dev.gpumon.verdict.PodFacts;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Turns the node's faults and bad links into incidents, and says how each ended. An incident stays
 * here, and so in the node's report, until a GpuCard has its end. Not thread-safe.
 */
public final class IncidentLog {

  /** Trouble that comes back within this time, with no repair between, is the same incident. */
  private static final Duration QUIET = Duration.ofMinutes(3);

  /** By then a request for a reboot has spread to all cards, if it is going to. */
  private static final Duration REQUEST_DELAY = Duration.ofSeconds(30);

  /** The checks take a poll or two to see a repair. */
  private static final Duration REPAIR_DELAY = Duration.ofMinutes(1);

  private record Repair(RepairRequest request, Instant time) {

    boolean covers(Incident incident, Instant now) {
      return now.isBefore(time.plus(REPAIR_DELAY))
          && !time.isBefore(incident.started())
          && (request.gpuUuid() == null || request.gpuUuid().equals(incident.hardware().uuid()));
    }
  }

  private final String bootId;
  private final Instant bootTime;
  private final CardFacts facts = new CardFacts();

  // These two go by the incident's id.
  private final Map<String, Incident> incidents = new HashMap<>();
  private final Map<String, Instant> quietSince = new HashMap<>();

  /** By the UID of each pod that has a GPU, or had one in the last poll. */
  private Map<String, String> workloads = Map.of();

  private @Nullable Repair lastRepair;

  public IncidentLog(String bootId, Instant bootTime) {
    this.bootId = bootId;
    this.bootTime = bootTime;
  }

  /** Those that last come first, and then the newest. */
  public List<Incident> incidents() {
    return incidents.values().stream()
        .sorted(
            Comparator.comparing((Incident each) -> each.end() == null)
                .thenComparing(Incident::start)
                .thenComparing(Incident::id)
                .reversed())
        .toList();
  }

  public List<HardwareHistory.Driver> drivers() {
    return facts.drivers();
  }

  /** Takes over an earlier agent's incidents. This one has written none of its own yet. */
  public void restore(NodeStatus report) {
    facts.restore(report);
    incidents.clear();
    report.incidents().forEach(each -> incidents.put(each.id(), each));
  }

  /** Drops what the GpuCards have for good, and takes over what they have of a lost report. */
  public void compareWith(List<CardRecord> records, String node) {
    records.stream()
        .flatMap(record -> record.incidents().stream())
        .filter(each -> each.node().equals(node))
        .forEach(
            stored -> {
              if (stored.settled()) {
                incidents.remove(stored.id());
              } else if (stored.end() == null || stored.bootId().equals(bootId)) {
                incidents.putIfAbsent(stored.id(), stored.withEnd(null));
              }
            });
  }

  public void onRepair(RepairRequest request, Instant now) {
    lastRepair = new Repair(request, now);
  }

  public void update(NodePoll poll, String node) {
    Instant now = poll.view().time();
    Set<String> lasting = new HashSet<>();
    for (Trouble trouble : poll.troubles()) {
      Optional<Incident> incident =
          Stream.concat(open().filter(trouble::isListedIn), open().filter(trouble::continues))
              .findFirst();
      boolean tooEarly =
          trouble.onlyAsksForReboot() && now.isBefore(trouble.since().plus(REQUEST_DELAY));
      if (incident.isPresent() || !tooEarly) {
        Incident next = with(incident.orElseGet(() -> begin(trouble, node)), trouble);
        incidents.put(next.id(), next);
        lasting.add(next.id());
      }
    }
    open()
        .filter(each -> poll.holds(each) || (poll.cannotJudge(each) && !wasRepaired(each, now)))
        .forEach(each -> lasting.add(each.id()));
    quietSince.keySet().removeAll(lasting);
    open().filter(each -> !lasting.contains(each.id())).forEach(each -> endIfOver(each, poll));
    countLoss(poll);
    incidents().stream()
        .skip(HardwareHistory.MAX_INCIDENTS)
        .forEach(each -> incidents.remove(each.id()));
    quietSince.keySet().retainAll(open().map(Incident::id).toList());
    workloads = workloadsOf(poll.view());
  }

  /** Takes note of what the cards say of themselves. Call it before {@link #update}. */
  public void see(NodeView view) {
    facts.update(view);
    Map<String, String> all = new HashMap<>(workloads);
    all.putAll(workloadsOf(view));
    workloads = all;
  }

  private static Map<String, String> workloadsOf(NodeView view) {
    return AffectedPods.on(device -> true, List.of(view))
        .collect(
            toMap(
                PodFacts::uid,
                pod -> String.join("/", pod.namespace(), pod.ownerKind(), pod.ownerName()),
                (one, same) -> one));
  }

  private Stream<Incident> open() {
    return incidents().stream().filter(each -> each.end() == null);
  }

  private Incident begin(Trouble trouble, String node) {
    String start = Timestamps.format(trouble.since());
    String id =
        Text.hash(
            String.join(
                "/", node, bootId, trouble.symptom().key(), trouble.symptom().faultId(), start));
    return new Incident(
        id,
        node,
        start,
        bootId,
        facts.describe(trouble),
        List.of(),
        /* jobsHit= */ 0,
        new Incident.Loss(ownGpus(trouble.fault() != null, trouble.uuid()), start, 0),
        /* memory= */ null,
        /* end= */ null);
  }

  private static int ownGpus(boolean isFault, @Nullable String uuid) {
    return isFault && uuid != null ? 1 : 0;
  }

  /** Only a new symptom brings new counters, which would otherwise cost a write at each change. */
  private Incident with(Incident incident, Trouble trouble) {
    GpuFault fault = trouble.fault();
    long jobs =
        fault == null
            ? 0
            : fault.hitPods().stream()
                .map(pod -> workloads.get(pod.uid()))
                .filter(Objects::nonNull)
                .distinct()
                .count();
    boolean isNew =
        incident.symptoms().size() < Incident.MAX_SYMPTOMS
            && incident.symptoms().stream()
                .noneMatch(each -> each.key().equals(trouble.symptom().key()));
    return new Incident(
        incident.id(),
        incident.node(),
        incident.start(),
        fault == null ? bootId : fault.bootId(),
        incident.hardware(),
        isNew
            ? Stream.concat(incident.symptoms().stream(), Stream.of(trouble.symptom())).toList()
            : incident.symptoms(),
        incident.symptoms().isEmpty() ? (int) jobs : incident.jobsHit(),
        incident.loss(),
        isNew ? facts.memory(incident.hardware().uuid(), incident.memory()) : incident.memory(),
        /* end= */ null);
  }

  private boolean wasRepaired(Incident incident, Instant now) {
    return lastRepair != null && lastRepair.covers(incident, now);
  }

  private void endIfOver(Incident incident, NodePoll poll) {
    Instant now = poll.view().time();
    Instant since = quietSince.computeIfAbsent(incident.id(), id -> now);
    Incident.End end;
    if (lastRepair != null && wasRepaired(incident, now)) {
      end =
          new Incident.End(
              Timestamps.format(since),
              Incident.End.CLEARED,
              lastRepair.request().by(),
              lastRepair.request().note(),
              poll.lastRecord());
    } else if (poll.isReplaced(incident.hardware())) {
      end = Incident.End.of(since, "Replaced", poll.lastRecord());
    } else if (!incident.bootId().equals(bootId)) {
      end = Incident.End.of(bootTime.isAfter(incident.started()) ? bootTime : since, "Reboot", -1);
    } else if (!now.isBefore(since.plus(QUIET))) {
      end = Incident.End.of(since, "Recovered", poll.lastRecord());
    } else {
      return;
    }
    put(
        incident.withEnd(end),
        incident.loss(),
        facts.memory(incident.hardware().uuid(), incident.memory()));
  }

  /** What the node loses beside its broken cards goes to its oldest fault, else its oldest link. */
  private void countLoss(NodePoll poll) {
    List<Incident> lasting =
        open()
            .filter(each -> !quietSince.containsKey(each.id()))
            .sorted(
                Comparator.comparing((Incident each) -> each.link().isPresent())
                    .thenComparing(Incident::start))
            .toList();
    poll.otherGpusLost()
        .ifPresent(
            others -> {
              for (Incident each : lasting) {
                int gpus =
                    ownGpus(each.link().isEmpty(), each.hardware().uuid())
                        + (each.equals(lasting.get(0)) ? others : 0);
                put(each, each.loss().changedTo(gpus, poll.view().time()), each.memory());
              }
            });
  }

  private void put(Incident old, Incident.Loss loss, @Nullable MemoryCounters memory) {
    incidents.put(
        old.id(),
        new Incident(
            old.id(),
            old.node(),
            old.start(),
            old.bootId(),
            old.hardware(),
            old.symptoms(),
            old.jobsHit(),
            loss,
            memory,
            old.end()));
  }
}
