package dev.gpumon.jobs.agent;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;

import dev.gpumon.api.jobreport.JobIncident;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.XidRecord;
import dev.gpumon.api.nodeusage.PodRecord;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.ledger.agent.PodRecorder;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.Telemetry;
import dev.gpumon.node.pods.PodLife;
import dev.gpumon.verdict.PodFacts;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a record of each pod that holds GPUs, for its job's report. The records go into the
 * ledger's account, which is written every 15 minutes anyway. Only a pod whose job gets a report
 * can ask for an earlier write. Thread-safe.
 */
public final class JobRecorder implements PodRecorder {
  /** An account ends with its next write once it has this many GPUs of pods that have ended. */
  private static final int FULL_AT = 150;

  /** With this many, it does not wait for that write. */
  private static final int OVERFULL_AT = 400;

  /** Whatever pods do, the ledger's account must still fit into an object. */
  private static final int MAX_BYTES = 700_000;

  private static final PodLife UNKNOWN_LIFE =
      new PodLife("", null, null, null, /* server= */ false, null, null, /* over= */ true);

  private final String node;
  private final Function<PodFacts, Optional<PodLife>> lives;
  private final BiPredicate<String, String> hasReport;

  // These go by the pod's UID.
  private final Map<String, PodTracker> pods = new LinkedHashMap<>();
  private final Map<String, PodTracker.News> handedIn = new HashMap<>();

  /** By the card's UUID, from the last poll. */
  private Map<String, Telemetry> telemetry = Map.of();

  private @Nullable Instant firstCount;

  /** {@code hasReport} asks the API server, given a namespace and a report's name. */
  public JobRecorder(
      String node,
      Function<PodFacts, Optional<PodLife>> lives,
      BiPredicate<String, String> hasReport) {
    this.node = node;
    this.lives = lives;
    this.hasReport = hasReport;
  }

  @Override
  public synchronized void count(Stretch stretch) {
    firstCount = requireNonNullElse(firstCount, stretch.from());
    Map<String, List<CardSample>> samples = new HashMap<>();
    for (HeldCard held : stretch.held()) {
      String uid = held.pod().uid();
      pods.computeIfAbsent(uid, unused -> new PodTracker(held, lifeOf(held.pod()), stretch));
      samples
          .computeIfAbsent(uid, unused -> new ArrayList<>())
          .add(
              new CardSample(
                  held, stretch, telemetry.getOrDefault(held.card().gpu().uuid(), Telemetry.NONE)));
    }
    pods.forEach(
        (uid, pod) -> {
          List<CardSample> own = samples.get(uid);
          if (own != null) {
            pod.count(own, stretch);
          }
          if (!pod.hasEnded()) {
            pod.update(lifeOf(pod.pod), own != null, node);
          }
        });
    telemetry =
        stretch.view().gpus().stream()
            .collect(toMap(card -> card.gpu().uuid(), GpuState::telemetry, (one, other) -> one));
  }

  private PodLife lifeOf(PodFacts pod) {
    return lives.apply(pod).orElse(UNKNOWN_LIFE);
  }

  /** Takes the node's faults and XIDs after a poll, and notes those that hit a pod. */
  public synchronized void noteIncidents(
      List<GpuFault> faults, List<XidRecord> xids, List<GpuState> gpus) {
    for (PodTracker each : pods.values()) {
      String name = each.pod.name();
      for (GpuFault fault : faults) {
        if (fault.hitPods().stream().anyMatch(hit -> hit.uid().equals(each.pod.uid()))) {
          // A pod may be given a card that has already failed.
          Instant time =
              Collections.max(List.of(Instant.parse(fault.firstSeen()), each.scheduled()));
          each.add(
              new JobIncident(
                  time,
                  JobIncident.FAULT,
                  name,
                  node,
                  fault.code(),
                  fault.gpuIndex(),
                  Text.printable(fault.message(), 200)));
        }
      }
      for (XidRecord xid : xids) {
        if (xid.endsJob() && xid.pods().contains(each.pod.qualifiedName())) {
          each.add(
              new JobIncident(
                  Instant.parse(xid.lastSeen()),
                  JobIncident.XID,
                  name,
                  node,
                  xid.code(),
                  indexOf(xid, gpus),
                  /* message= */ null));
        }
      }
    }
  }

  private static @Nullable Integer indexOf(XidRecord xid, List<GpuState> gpus) {
    return gpus.stream()
        .map(GpuState::gpu)
        .filter(gpu -> gpu.uuid().equals(xid.gpuUuid()))
        .map(Gpu::index)
        .findFirst()
        .orElse(null);
  }

  /**
   * Returns whether a job's report waits for news that has not been asked for yet. It may ask the
   * API server, so the poll loop must not call it.
   */
  public boolean takeNews() {
    Set<List<String>> jobsOfShortPods = new HashSet<>();
    return takeNews(jobsOfShortPods)
        || jobsOfShortPods.stream().anyMatch(job -> hasReport.test(job.get(0), job.get(1)));
  }

  /** The start or end of a short pod is news only if it belongs to a job that has a report. */
  private synchronized boolean takeNews(Set<List<String>> jobsOfShortPods) {
    boolean any = endedRows() >= OVERFULL_AT;
    for (PodTracker each : pods.values()) {
      PodTracker.News news = each.news();
      PodTracker.News before = handedIn.put(each.pod.uid(), news);
      if (each.earnsReport()) {
        any |= !news.equals(requireNonNullElse(before, PodTracker.News.NONE));
      } else if (!news.equals(before) && mayHaveReport(each)) {
        jobsOfShortPods.add(List.of(each.pod.namespace(), each.job));
      }
    }
    return any;
  }

  @Override
  public synchronized List<PodRecord> records() {
    List<PodRecord> largestFirst =
        pods.values().stream()
            .filter(this::mayBeReported)
            .flatMap(PodTracker::records)
            .sorted(Comparator.comparingDouble(PodRecord::gpuSeconds).reversed())
            .toList();
    List<PodRecord> kept = new ArrayList<>();
    int room = MAX_BYTES;
    for (PodRecord record : largestFirst) {
      room -= Kube.SERIALIZATION.asJson(record).getBytes(UTF_8).length;
      if (room >= 0) {
        kept.add(record);
      }
    }
    return kept;
  }

  private boolean mayBeReported(PodTracker pod) {
    return !pod.hasEnded() || mayHaveReport(pod) || pod.earnsReport();
  }

  /** Another pod may have earned its job a report, or a fault that only an earlier agent saw. */
  private boolean mayHaveReport(PodTracker pod) {
    return !pod.isAlone()
        || pod.scheduled().isBefore(PodTracker.inSeconds(requireNonNull(firstCount)));
  }

  @Override
  public synchronized boolean isFull() {
    return endedRows() >= FULL_AT;
  }

  private int endedRows() {
    return pods.values().stream().filter(PodTracker::hasEnded).mapToInt(PodTracker::gpuRows).sum();
  }

  @Override
  public synchronized void startAccount() {
    pods.values().removeIf(PodTracker::hasEnded);
    handedIn.keySet().retainAll(pods.keySet());
    pods.values().forEach(PodTracker::startAccount);
  }
}
