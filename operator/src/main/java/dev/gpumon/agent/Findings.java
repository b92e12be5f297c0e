package dev.gpumon.agent;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.agent.cluster.SourceState;
import dev.gpumon.agent.view.NodeView;
import dev.gpumon.agent.view.Sighting;
import dev.gpumon.api.IllegalProcess;
import dev.gpumon.api.NodeStatus;
import dev.gpumon.support.Kube;
import dev.gpumon.support.Text;
import dev.gpumon.verdict.Judgement;
import dev.gpumon.verdict.PodFacts;
import dev.gpumon.verdict.Reason;
import dev.gpumon.verdict.Verdict;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** What changes only with time: the grace period, when a finding began, and those that are over. */
public final class Findings {
  private final Map<String, IllegalProcess> ended = new LinkedHashMap<>();
  private Map<String, IllegalProcess> current = new HashMap<>();
  private Map<String, Instant> waiting = new HashMap<>();
  private Set<String> unjudged = Set.of();
  private @Nullable Instant lastPoll;

  /**
   * Takes over from the node's last report, so that a restart neither clears nor re-dates a
   * finding.
   */
  public void restore(NodeStatus report) {
    for (int i = report.endedProcesses().size() - 1; i >= 0; i--) {
      ended.putIfAbsent(report.endedProcesses().get(i).id(), report.endedProcesses().get(i));
    }
    report.illegalProcesses().forEach(process -> current.put(process.id(), process));
  }

  /**
   * Returns the view with young illegal verdicts held back, and lasting unknown ones as a blind
   * spot.
   */
  public NodeView advance(NodeView view, Duration grace) {
    Map<String, IllegalProcess> confirmed = new HashMap<>();
    Map<String, Instant> stillWaiting = new HashMap<>();
    Set<String> unknown = new HashSet<>();
    Set<String> lastingCauses = new TreeSet<>();
    List<Sighting> judged = new ArrayList<>(view.processes());
    for (int i = 0; i < judged.size(); i++) {
      Sighting sighting = judged.get(i);
      if (sighting.judgement().illegal()) {
        String id = sighting.id();
        IllegalProcess known = current.getOrDefault(id, ended.get(id));
        Instant since = waiting.getOrDefault(id, view.time());
        if (known != null || !view.time().isBefore(since.plus(grace))) {
          confirmed.put(
              id,
              describe(id, sighting, known != null ? known.firstSeen() : Kube.timestamp(since)));
        } else {
          stillWaiting.put(id, since);
          judged.set(
              i,
              sighting.judged(
                  new Judgement(
                      Verdict.UNKNOWN, Reason.GRACE_PERIOD, sighting.judgement().message())));
        }
      } else if (sighting.judgement().verdict() == Verdict.UNKNOWN) {
        unknown.add(sighting.id());
        // Once is normal: a process ends between two reads, or its pod is new.
        if (unjudged.contains(sighting.id())) {
          lastingCauses.add(sighting.judgement().message());
        }
      }
    }
    retire(confirmed, requireNonNullElse(lastPoll, view.time()));
    current = confirmed;
    waiting = stillWaiting;
    unjudged = unknown;
    lastPoll = view.time();
    List<SourceState> sources = new ArrayList<>(view.sources());
    sources.add(
        new SourceState(
            "verdicts",
            lastingCauses.isEmpty()
                ? null
                : "a process has no verdict: " + Text.some(lastingCauses)));
    return view.with(judged, sources);
  }

  private void retire(Map<String, IllegalProcess> confirmed, Instant lastSeen) {
    ended.keySet().removeIf(confirmed::containsKey);
    current.forEach(
        (id, process) -> {
          if (!confirmed.containsKey(id)) {
            ended.put(id, process.endedAt(Kube.timestamp(lastSeen)));
          }
        });
    for (Iterator<String> oldest = ended.keySet().iterator();
        ended.size() > NodeStatus.MAX_PROCESSES;
        oldest.remove()) {
      oldest.next();
    }
  }

  /** When the next grace period runs out, if one is running. */
  public Optional<Instant> nextDecision(Duration grace) {
    return waiting.values().stream().min(Comparator.naturalOrder()).map(since -> since.plus(grace));
  }

  /** In no order. */
  public Collection<IllegalProcess> current() {
    return current.values();
  }

  /** Newest first. */
  public List<IllegalProcess> ended() {
    List<IllegalProcess> list = new ArrayList<>(ended.values());
    Collections.reverse(list);
    return list;
  }

  private static IllegalProcess describe(String id, Sighting sighting, String firstSeen) {
    PodFacts pod = sighting.pod();
    PodFacts.Container container = sighting.container();
    Judgement judgement = sighting.judgement();
    return new IllegalProcess(
        id,
        sighting.process().pid(),
        requireNonNullElse(sighting.name(), ""),
        sighting.gpu().uuid(),
        sighting.gpu().index(),
        sighting.process().device().gpuInstance(),
        sighting.owner().describe(),
        pod == null ? null : pod.namespace(),
        pod == null ? null : pod.name(),
        pod == null ? null : pod.uid(),
        container == null ? null : container.name(),
        judgement.reason().id(),
        judgement.message(),
        judgement.reason().fix(),
        sighting.gpuHolder(),
        firstSeen,
        null);
  }
}
