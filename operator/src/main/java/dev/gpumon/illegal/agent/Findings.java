package dev.gpumon.illegal.agent;

import static java.util.Objects.requireNonNullElseGet;
import static java.util.stream.Collectors.toCollection;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.Text;
import dev.gpumon.node.JudgedProcess;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.workloads.SourceState;
import dev.gpumon.verdict.Judgement;
import dev.gpumon.verdict.Reason;
import dev.gpumon.verdict.Verdict;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.IntPredicate;
import java.util.stream.Stream;

/**
 * Turns the illegal verdicts of each poll into the findings of the node's report. It applies the
 * grace period, remembers when each finding began, and keeps the latest ones that have ended. Not
 * thread-safe.
 */
public final class Findings {
  private final IntPredicate processExists;

  /** Each {@link IllegalUse} whose process was in the last poll, in the order of that poll. */
  private Map<ProcessKey, IllegalUse> active = new LinkedHashMap<>();

  /** Each one whose process was not in the last poll, and which may still continue. */
  private final List<IllegalUse> missing = new ArrayList<>();

  /** By id, oldest first. */
  private final Map<String, IllegalProcess> ended = new LinkedHashMap<>();

  private List<IllegalProcess> restored = List.of();
  private List<IllegalProcess> current = List.of();
  private Set<ProcessKey> unknownInLastPoll = Set.of();
  private Instant lastPoll = Instant.MIN;

  /** For a node whose processes can be seen only through the driver. */
  public Findings() {
    this(pid -> true);
  }

  /** {@code processExists} says whether the node has a process of this PID. */
  public Findings(IntPredicate processExists) {
    this.processExists = processExists;
  }

  /**
   * Continues from the node's last report, so that a restart neither clears a finding nor changes
   * its start.
   */
  public void restore(NodeStatus report) {
    for (int i = report.endedProcesses().size() - 1; i >= 0; i--) {
      ended.putIfAbsent(report.endedProcesses().get(i).id(), report.endedProcesses().get(i));
    }
    restored = report.illegalProcesses();
  }

  /**
   * Takes the next poll. In the view that it returns, an illegal process is unknown during its
   * grace period, and a process that stays unknown for another reason is a blind spot.
   */
  public NodeView advance(NodeView view, Duration grace) {
    Instant now = view.time();
    restored.forEach(finding -> missing.add(IllegalUse.restored(finding, now)));
    restored = List.of();

    trackIllegalProcesses(view);
    resolveMissingUses(view, grace);
    for (IllegalUse use : active.values()) {
      if (!use.inGracePeriod() || !now.isBefore(use.since().plus(grace))) {
        use.updateFinding();
      }
    }
    updateLists();
    lastPoll = now;
    return view.withProcesses(view.processes().stream().map(this::withGracePeriod).toList())
        .withSource(trackUnknownVerdicts(view));
  }

  private void trackIllegalProcesses(NodeView view) {
    Map<ProcessKey, IllegalUse> before = active;
    active = new LinkedHashMap<>();
    for (JudgedProcess process : view.processes()) {
      if (process.judgement().illegal()) {
        active
            .computeIfAbsent(
                ProcessKey.of(process),
                key ->
                    requireNonNullElseGet(
                        before.remove(key), () -> resumeOrStart(process, view.time())))
            .observe(process, view.time());
      }
    }
    missing.addAll(before.values());
  }

  /** A process may have been a finding already, before the agent lost sight of it or restarted. */
  private IllegalUse resumeOrStart(JudgedProcess process, Instant now) {
    Optional<IllegalUse> known = missing.stream().filter(use -> use.isOf(process)).findFirst();
    if (known.isPresent()) {
      missing.remove(known.get());
      return known.get();
    }
    IllegalProcess endedFinding = ended.get(process.id());
    return endedFinding != null
        ? IllegalUse.restored(endedFinding, now)
        : IllegalUse.startingAt(now);
  }

  /**
   * Decides about each illegal use that has no process in this poll. If a blind spot may hide the
   * process, the use stays. If its owner has a new process on the GPU, it continues with that one.
   * Otherwise it ends.
   */
  private void resolveMissingUses(NodeView view, Duration grace) {
    Instant now = view.time();
    Set<Integer> unknownPids = unknown(view).map(each -> each.process().pid()).collect(toSet());
    missing.sort(Comparator.comparing(IllegalUse::since));
    for (IllegalUse use : List.copyOf(missing)) {
      if (mayBeHidden(use, view, unknownPids)) {
        continue;
      }
      boolean recent =
          !use.lastSeen().isBefore(lastPoll) || !now.isAfter(use.lastSeen().plus(grace));
      if (!recent) {
        end(use);
        missing.remove(use);
      } else if (continueInNextProcess(use, now)) {
        missing.remove(use);
      } else if (!use.hasChangedProcess()) {
        // It stays in the list, so that its owner's next process can still continue it.
        end(use);
      }
    }
  }

  /** A use that the agent cannot see has not ended. */
  private boolean mayBeHidden(IllegalUse use, NodeView view, Set<Integer> unknownPids) {
    boolean outOfSight = unknownPids.contains(use.pid()) || view.hides(use.gpuUuid());
    return !use.hasEnded()
        && outOfSight
        && (use.hasChangedProcess() || processExists.test(use.pid()));
  }

  /** Returns whether the owner has a new process on the GPU, which the use has now taken over. */
  private boolean continueInNextProcess(IllegalUse use, Instant now) {
    for (Map.Entry<ProcessKey, IllegalUse> entry : active.entrySet()) {
      IllegalUse next = entry.getValue();
      // Older uses choose first, so a later one cannot take this process again.
      if (next.inGracePeriod() && use.canContinueAs(next)) {
        use.continueAs(next, now);
        entry.setValue(use);
        return true;
      }
    }
    return false;
  }

  private void end(IllegalUse use) {
    if (use.currentFinding().isPresent()) {
      IllegalProcess finding = use.end();
      ended.put(finding.id(), finding);
    }
  }

  private void updateLists() {
    current =
        Stream.concat(active.values().stream(), missing.stream())
            .flatMap(use -> use.currentFinding().stream())
            .sorted(
                Comparator.comparing(IllegalProcess::firstSeen).thenComparing(IllegalProcess::id))
            .toList();
    current.forEach(finding -> ended.remove(finding.id()));
    while (ended.size() > NodeStatus.MAX_PROCESSES) {
      ended.remove(ended.keySet().iterator().next());
    }
  }

  private JudgedProcess withGracePeriod(JudgedProcess process) {
    IllegalUse use = active.get(ProcessKey.of(process));
    if (use == null || !use.inGracePeriod()) {
      return process;
    }
    return process.judged(
        new Judgement(Verdict.UNKNOWN, Reason.GRACE_PERIOD, process.judgement().message()));
  }

  /**
   * One poll without a verdict is normal, because a process can end between two reads or its pod
   * can be new. Two polls in a row are a blind spot.
   */
  private SourceState trackUnknownVerdicts(NodeView view) {
    Set<String> causes =
        unknown(view)
            .filter(process -> unknownInLastPoll.contains(ProcessKey.of(process)))
            .map(process -> process.judgement().message())
            .collect(toCollection(TreeSet::new));
    unknownInLastPoll = unknown(view).map(ProcessKey::of).collect(toSet());
    return new SourceState(
        "verdicts", causes.isEmpty() ? null : "a process has no verdict: " + Text.some(causes));
  }

  private static Stream<JudgedProcess> unknown(NodeView view) {
    return view.processes().stream().filter(each -> each.judgement().verdict() == Verdict.UNKNOWN);
  }

  /** When the next grace period ends, if one is running. */
  public Optional<Instant> nextDecision(Duration grace) {
    return active.values().stream()
        .filter(IllegalUse::inGracePeriod)
        .map(use -> use.since().plus(grace))
        .min(Comparator.naturalOrder());
  }

  /** All findings that have not ended, oldest first. */
  public List<IllegalProcess> current() {
    return current;
  }

  /** The latest findings that have ended, newest first. */
  public List<IllegalProcess> ended() {
    List<IllegalProcess> list = new ArrayList<>(ended.values());
    Collections.reverse(list);
    return list;
  }

  /**
   * The current findings that a report has room for, oldest first. The first finding of each
   * namespace on each GPU is chosen before any other, so that one owner's many findings cannot hide
   * the rest.
   */
  public List<IllegalProcess> forReport() {
    Set<String> namespaceGpuPairs = new HashSet<>();
    List<IllegalProcess> firstOfEachPair =
        current.stream()
            .filter(each -> namespaceGpuPairs.add(each.namespace() + each.gpuUuid()))
            .toList();
    Set<IllegalProcess> chosen =
        Stream.concat(firstOfEachPair.stream(), current.stream())
            .distinct()
            .limit(NodeStatus.MAX_PROCESSES)
            .collect(toSet());
    return current.stream().filter(chosen::contains).limit(NodeStatus.MAX_PROCESSES).toList();
  }
}
