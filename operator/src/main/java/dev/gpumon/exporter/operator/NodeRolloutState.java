package dev.gpumon.exporter.operator;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.nodereport.ExporterScrape;
import dev.gpumon.exporter.PodHealth;
import dev.gpumon.fleet.ExporterPod;
import java.time.Duration;
import java.time.Instant;

/**
 * How one node's exporter fares on the content that is delivered now.
 *
 * @param why for a node in trouble, what happened
 * @param served whether this content has ever served there
 * @param joined when the node came into the cluster
 */
record NodeRolloutState(Kind kind, String why, boolean served, Instant joined) {
  /** How long an agent's word on a Ready pod is waited for. */
  static final Duration PATIENCE = Duration.ofMinutes(3);

  enum Kind {
    /** Its pod has another content. */
    OUTDATED,
    STARTING,
    SERVING,
    /** Its pod runs, and no agent can scrape it. */
    UNVERIFIED,
    /** Its pod runs, and the agent that should scrape it has said nothing. */
    UNHEARD,
    /** Its pod has done nothing but crash. */
    CRASHING,
    /** Its pod is Ready, and its scrapes fail. */
    FAILING,
    /** Its pod is stuck, or crashes after it has run. */
    UNWELL;

    boolean works() {
      return this == SERVING || this == UNVERIFIED || this == UNHEARD;
    }

    boolean troubled() {
      return this == CRASHING || this == FAILING || this == UNWELL;
    }
  }

  /** Whatever content the pod has. */
  static NodeRolloutState of(
      ExporterPod pod, AgentScrapes witnesses, boolean served, PodHealth health) {
    AgentScrapes.Witness witness = witnesses.on(pod.node());
    ExporterScrape scrape =
        witness.scrape() != null && pod.name().equals(witness.scrape().pod())
            ? witness.scrape()
            : null;
    Kind kind =
        witnesses.loading() || (!witnesses.known() && !health.isUnhealthy(pod))
            ? Kind.STARTING
            : kind(
                pod,
                witness.expected(),
                scrape == null ? ExporterScrape.Result.STARTING : scrape.result(),
                health);
    String why =
        switch (kind) {
          case CRASHING ->
              "the exporter crashed on node " + pod.node() + " (" + pod.lastExit() + ")";
          case FAILING -> "on node " + pod.node() + " " + requireNonNull(scrape).message();
          case UNWELL -> "the exporter is not Ready on node " + pod.node();
          default -> "";
        };
    return new NodeRolloutState(kind, why, served, witness.joined());
  }

  private static Kind kind(
      ExporterPod pod, boolean agentExpected, ExporterScrape.Result scrape, PodHealth health) {
    if (health.isUnhealthy(pod)) {
      return health.keepsCrashing(pod) && pod.crashedFromStart() ? Kind.CRASHING : Kind.UNWELL;
    }
    if (pod.ready() && scrape == ExporterScrape.Result.FAILING) {
      return Kind.FAILING;
    }
    if (!health.isStable(pod)) {
      return Kind.STARTING;
    }
    if (scrape == ExporterScrape.Result.SERVING) {
      return Kind.SERVING;
    }
    if (!agentExpected || scrape == ExporterScrape.Result.NOT_VERIFIED) {
      return Kind.UNVERIFIED;
    }
    return health.now().isBefore(pod.since().plus(PATIENCE)) ? Kind.STARTING : Kind.UNHEARD;
  }

  NodeRolloutState outdated() {
    return new NodeRolloutState(Kind.OUTDATED, "", false, joined);
  }
}
