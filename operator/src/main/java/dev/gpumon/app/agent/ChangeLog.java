package dev.gpumon.app.agent;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.workloads.SourceState;
import java.util.List;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Writes each new finding and each new blind spot to the agent's log, once. */
final class ChangeLog {
  // Users know these lines under the agent's name.
  private static final Logger LOG = LoggerFactory.getLogger(Agent.class);

  private Set<String> findingIds = Set.of();
  private Set<SourceState> blindSpots = Set.of();

  void logChanges(NodeView view, List<IllegalProcess> findings) {
    findings.stream()
        .filter(finding -> !findingIds.contains(finding.id()))
        .forEach(finding -> LOG.warn("{}: {}", finding.reason(), finding.sentence()));
    findingIds = findings.stream().map(IllegalProcess::id).collect(toSet());

    Set<SourceState> down = view.sources().stream().filter(source -> !source.up()).collect(toSet());
    down.stream()
        .filter(source -> !blindSpots.contains(source))
        .forEach(source -> LOG.warn("blind spot in {}: {}", source.name(), source.problem()));
    if (down.isEmpty() && !blindSpots.isEmpty()) {
      LOG.info("no blind spot is left");
    }
    blindSpots = down;
  }
}
