package dev.gpumon.illegal.agent;

import static java.util.stream.Collectors.toCollection;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.node.JudgedProcess;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.workloads.SourceState;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.Judgement;
import dev.gpumon.verdict.Reason;
import dev.gpumon.verdict.Verdict;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What changes only with time: the grace period, when a finding began, and those that are over. */
public final class Findings {
  /** One process on one device. */
  private record Use(int pid, long startTime, Device device) {
    static Use of(JudgedProcess sighting) {
      return new Use(sighting.process().pid(), sighting.startTime(), sighting.process().device());
    }
  }

  private final IntPredicate exists;
  private final Map<String, IllegalProcess> ended = new LinkedHashMap<>();
  private final Map<Use, IllegalUse> byProcess = new HashMap<>();

  /** Runs whose process was not in the last poll. */
  private final List<IllegalUse> loose = new ArrayList<>();

  private List<IllegalProcess> inherited = List.of();
  private List<IllegalProcess> current = List.of();
  private List<IllegalProcess> listed = List.of();
  private Set<Use> unjudged = Set.of();
  private Instant lastPoll = Instant.MIN;
  private boolean changed;

  /** For where a process can be seen only through the driver. */
  public Findings() {
    this(pid -> true);
  }

  /** {@code exists} says whether the node has a process of this PID. */
  public Findings(IntPredicate exists) {
    this.exists = exists;
  }

  /**
   * Takes over from the node's last report, so that a restart neither clears nor re-dates a
   * finding.
   */
  public void restore(NodeStatus report) {
    for (int i = report.endedProcesses().size() - 1; i >= 0; i--) {
      ended.putIfAbsent(report.endedProcesses().get(i).id(), report.endedProcesses().get(i));
    }
    inherited = report.illegalProcesses();
  }

  /**
   * Returns the view with young illegal verdicts held back, and lasting unknown ones as a blind
   * spot.
   */
  public NodeView advance(NodeView view, Duration grace) {
    Instant now = view.time();
    inherited.forEach(finding -> loose.add(IllegalUse.restored(finding, now)));
    changed = !inherited.isEmpty();
    inherited = List.of();

    Set<Use> unknown = new HashSet<>();
    Set<String> lastingCauses = new TreeSet<>();
    List<JudgedProcess> judged = new ArrayList<>(view.processes());
    IllegalUse[] runs = new IllegalUse[judged.size()];
    int followed = 0;
    for (int i = 0; i < runs.length; i++) {
      JudgedProcess sighting = judged.get(i);
      Verdict verdict = sighting.judgement().verdict();
      if (verdict == Verdict.UNKNOWN) {
        // Once is normal: a process ends between two reads, or its pod is new.
        unknown.add(Use.of(sighting));
        if (unjudged.contains(Use.of(sighting))) {
          lastingCauses.add(sighting.judgement().message());
        }
      } else if (verdict == Verdict.ILLEGAL) {
        runs[i] = byProcess.computeIfAbsent(Use.of(sighting), unused -> resume(sighting, now));
        see(runs[i], sighting, now);
        followed++;
      }
    }
    if (followed < byProcess.size() || !loose.isEmpty()) {
      settle(view, runs, unknown, grace);
    }
    for (int i = 0; i < runs.length; i++) {
      if (runs[i] != null && runs[i].finding == null) {
        if (now.isBefore(runs[i].since.plus(grace))) {
          judged.set(
              i,
              judged
                  .get(i)
                  .judged(
                      new Judgement(
                          Verdict.UNKNOWN,
                          Reason.GRACE_PERIOD,
                          judged.get(i).judgement().message())));
        } else {
          changed |= runs[i].describe();
        }
      }
    }
    if (changed) {
      list();
    }
    unjudged = unknown;
    lastPoll = now;
    return view.with(judged, view.sources())
        .and(
            new SourceState(
                "verdicts",
                lastingCauses.isEmpty()
                    ? null
                    : "a process has no verdict: " + Text.some(lastingCauses)));
  }

  /**
   * The run of a process that was a finding before we lost sight of it or restarted; else a new
   * one.
   */
  private IllegalUse resume(JudgedProcess sighting, Instant now) {
    Optional<IllegalUse> known =
        loose.stream()
            .filter(
                run ->
                    run.last != null
                        ? Use.of(run.last).equals(Use.of(sighting))
                        : run.pid() == sighting.process().pid()
                            && run.gpu().equals(sighting.gpu().uuid()))
            .findFirst();
    known.ifPresent(loose::remove);
    return known
        .or(
            () ->
                Optional.ofNullable(ended.get(sighting.id()))
                    .map(finding -> IllegalUse.restored(finding, now)))
        .orElseGet(() -> new IllegalUse(now, now));
  }

  private void see(IllegalUse run, JudgedProcess sighting, Instant now) {
    boolean same = run.last != null && !run.ended && run.last.saysTheSameAs(sighting);
    run.last = sighting;
    run.lastSeen = now;
    run.ended = false;
    if (!same && run.finding != null) {
      var unused = run.describe();
      changed = true;
    }
  }

  /**
   * Hands each run that has lost its process on to the owner's next one, or holds it, or ends it.
   */
  private void settle(NodeView view, IllegalUse[] runs, Set<Use> unknown, Duration grace) {
    Instant now = view.time();
    Set<IllegalUse> seen = new HashSet<>(Arrays.asList(runs));
    byProcess.values().removeIf(run -> !seen.contains(run) && loose.add(run));
    loose.sort(Comparator.comparing(run -> run.since));
    List<Integer> young =
        IntStream.range(0, runs.length)
            .filter(i -> runs[i] != null && runs[i].finding == null)
            .boxed()
            .collect(toCollection(ArrayList::new));
    Set<Integer> unknownPids = unknown.stream().map(Use::pid).collect(toSet());
    loose.removeIf(
        run -> {
          boolean recent =
              !run.lastSeen.isBefore(lastPoll) || !now.isAfter(run.lastSeen.plus(grace));
          // What we cannot see has not ended.
          if (!run.ended
              && (unknownPids.contains(run.pid()) || view.hides(run.gpu()))
              && (run.handedOn || exists.test(run.pid()))) {
            return false;
          }
          Optional<Integer> next =
              young.stream()
                  .filter(
                      i ->
                          recent
                              && runs[i].since.isAfter(run.since)
                              && run.fits(view.processes().get(i)))
                  .findFirst();
          if (next.isPresent()) {
            JudgedProcess sighting = view.processes().get(next.get());
            young.remove(next.get());
            runs[next.get()] = run;
            byProcess.put(Use.of(sighting), run);
            run.handedOn = true;
            see(run, sighting, now);
            return true;
          }
          if (run.finding != null && !run.ended && !(run.handedOn && recent)) {
            run.ended = true;
            ended.put(run.finding.id(), run.finding.endedAt(Kube.timestamp(run.lastSeen)));
            changed = true;
          }
          return !recent;
        });
  }

  private void list() {
    current =
        Stream.concat(byProcess.values().stream(), loose.stream())
            .filter(run -> !run.ended)
            .flatMap(run -> Stream.ofNullable(run.finding))
            .sorted(
                Comparator.comparing(IllegalProcess::firstSeen).thenComparing(IllegalProcess::id))
            .toList();
    listed = forReport(current);
    current.forEach(finding -> ended.remove(finding.id()));
    for (Iterator<String> oldest = ended.keySet().iterator();
        ended.size() > NodeStatus.MAX_PROCESSES;
        oldest.remove()) {
      oldest.next();
    }
  }

  /** When the next grace period runs out, if one is running. */
  public Optional<Instant> nextDecision(Duration grace) {
    return byProcess.values().stream()
        .filter(run -> run.finding == null)
        .map(run -> run.since.plus(grace))
        .min(Comparator.naturalOrder());
  }

  /** Oldest first, and the same list for as long as nothing has changed. */
  public List<IllegalProcess> current() {
    return current;
  }

  /** Newest first. */
  public List<IllegalProcess> ended() {
    List<IllegalProcess> list = new ArrayList<>(ended.values());
    Collections.reverse(list);
    return list;
  }

  /**
   * Those that a report has room for, oldest first. One offender's many must not hide another
   * namespace's, or another GPU's.
   */
  public List<IllegalProcess> listed() {
    return listed;
  }

  private static List<IllegalProcess> forReport(List<IllegalProcess> all) {
    if (all.size() <= NodeStatus.MAX_PROCESSES) {
      return all;
    }
    Set<String> places = new HashSet<>();
    Set<IllegalProcess> chosen = Collections.newSetFromMap(new IdentityHashMap<>());
    Stream.concat(
            all.stream()
                .filter(each -> places.add(each.namespace() + each.gpuUuid()))
                .toList()
                .stream(),
            all.stream())
        .takeWhile(each -> chosen.size() < NodeStatus.MAX_PROCESSES)
        .forEachOrdered(chosen::add);
    return all.stream().filter(chosen::contains).toList();
  }
}
