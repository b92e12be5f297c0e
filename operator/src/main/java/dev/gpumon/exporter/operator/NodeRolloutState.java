package dev.gpumon.exporter.operator;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.nodereport.ExporterScrape;
import dev.gpumon.exporter.PodHealth;
import dev.gpumon.fleet.ExporterPod;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * How one node's exporter is doing, by its pod's status and by the agent's scrape together. {@link
 * Transitions} judges a revision by these.
 *
 * @param error what went wrong, for a message; empty unless the exporter is broken
 * @param served whether the deployed revision has ever served a scrape on this node
 * @param joined when the node joined the cluster
 */
record NodeRolloutState(Kind kind, String error, boolean served, Instant joined) {
  /** How long we wait for an agent to report its scrape of a Ready pod. */
  static final Duration SCRAPE_TIMEOUT = Duration.ofMinutes(3);

  enum Kind {
    /** The pod runs another revision than the deployed one. */
    OUTDATED,
    /** It is too early to tell. */
    STARTING,
    /** The agent's scrapes succeed. */
    SERVING,
    /** The pod runs, but the node has no agent, or the agent cannot reach the pod. */
    UNVERIFIED,
    /** The pod runs, but the agent that should scrape it has reported no result in time. */
    UNREPORTED,
    /** The pod has done nothing but crash. */
    CRASHING,
    /** The pod is Ready, but the agent's scrapes fail. */
    FAILING,
    /** The pod is stuck, or it crashes after it has run for a while. A CSV causes neither. */
    UNHEALTHY;

    /** Whether the pod is stable and no scrape of it fails. */
    boolean works() {
      return this == SERVING || this == UNVERIFIED || this == UNREPORTED;
    }

    boolean isBroken() {
      return this == CRASHING || this == FAILING || this == UNHEALTHY;
    }
  }

  /** Judges the pod without regard to the revision that it runs, so the kind is never OUTDATED. */
  static NodeRolloutState of(ExporterPod pod, ExporterState state, boolean served) {
    AgentScrapes.OnNode node = state.scrapes().on(pod.node());
    // The report may still be about the node's former pod.
    ExporterScrape scrape =
        node.scrape() != null && pod.name().equals(node.scrape().pod()) ? node.scrape() : null;
    Kind kind = kind(pod, scrape, state);
    String error =
        switch (kind) {
          case CRASHING ->
              "the exporter crashed on node " + pod.node() + " (" + pod.lastExit() + ")";
          case FAILING -> "on node " + pod.node() + " " + requireNonNull(scrape).message();
          case UNHEALTHY -> "the exporter is not Ready on node " + pod.node();
          default -> "";
        };
    return new NodeRolloutState(kind, error, served, node.joined());
  }

  private static Kind kind(ExporterPod pod, @Nullable ExporterScrape scrape, ExporterState state) {
    PodHealth health = state.podHealth();
    if (state.scrapes().loading()) {
      return Kind.STARTING;
    }
    if (health.isUnhealthy(pod)) {
      return health.keepsCrashing(pod) && pod.crashedFromStart() ? Kind.CRASHING : Kind.UNHEALTHY;
    }
    // Without the reports, a pod that looks healthy proves nothing.
    if (!state.scrapes().known()) {
      return Kind.STARTING;
    }
    return kindByScrape(
        pod, scrape == null ? ExporterScrape.Result.STARTING : scrape.result(), state);
  }

  private static Kind kindByScrape(
      ExporterPod pod, ExporterScrape.Result scrape, ExporterState state) {
    if (pod.ready() && scrape == ExporterScrape.Result.FAILING) {
      return Kind.FAILING;
    }
    if (!state.podHealth().isStable(pod)) {
      return Kind.STARTING;
    }
    if (scrape == ExporterScrape.Result.SERVING) {
      return Kind.SERVING;
    }
    if (!state.scrapes().on(pod.node()).agentExpected()
        || scrape == ExporterScrape.Result.NOT_VERIFIED) {
      return Kind.UNVERIFIED;
    }
    return state.now().isBefore(pod.since().plus(SCRAPE_TIMEOUT)) ? Kind.STARTING : Kind.UNREPORTED;
  }

  NodeRolloutState outdated() {
    return new NodeRolloutState(Kind.OUTDATED, "", false, joined);
  }
}
