package dev.gpumon.e2e;

import dev.gpumon.e2e.harness.Scrape;
import dev.gpumon.e2e.standin.SimulatedNode;
import java.time.Duration;
import java.util.Map;
import org.awaitility.Awaitility;
import org.awaitility.core.ThrowingRunnable;
import org.junit.jupiter.api.BeforeAll;

/**
 * The base of a test class that runs the operator and the agent. It adds a simulated node to the
 * control plane, on which our pods are local processes with shortened waits.
 */
abstract class OnSimulatedNode extends OnControlPlane {
  private static final int RETRY_SECONDS = 1;

  /**
   * The exporter's soak is not among them, because {@link SimulatedNode#headStart} skips it. The
   * lease and the timeouts must still be long enough for a busy machine.
   */
  private static final Map<String, Duration> SHORT_TIMINGS =
      Map.ofEntries(
          Map.entry("resync", Duration.ofSeconds(4)),
          Map.entry("retry", Duration.ofSeconds(RETRY_SECONDS)),
          Map.entry("lease", Duration.ofSeconds(8)),
          Map.entry("exporterScrapeInterval", Duration.ofSeconds(2)),
          Map.entry("exporterFailureTimeout", Duration.ofSeconds(6)),
          Map.entry("unmountWait", Duration.ofSeconds(15)),
          Map.entry("reportInterval", Duration.ofSeconds(1)),
          Map.entry("staleReportDelay", Duration.ofSeconds(8)),
          Map.entry("namespaceReportInterval", Duration.ofSeconds(1)),
          Map.entry("ledgerPausePerNode", Duration.ofSeconds(2)),
          Map.entry("cordonInterval", Duration.ofSeconds(12)),
          Map.entry("jobReportDelay", Duration.ofSeconds(6)),
          Map.entry("clusterCheckInterval", Duration.ofSeconds(4)));

  SimulatedNode node;

  @BeforeAll
  void startNode() {
    node = cluster.own(new SimulatedNode(cluster));
    node.timings.putAll(SHORT_TIMINGS);
  }

  /**
   * Shows that the operator leaves something alone. The assertion must hold from now until the
   * operator's retry is due, and then until the operator has ended another reconcile.
   */
  void throughoutARetry(ThrowingRunnable assertion) {
    Probe.throughout(RETRY_SECONDS, assertion);
    double before = reconciles();
    Awaitility.await()
        .failFast(assertion)
        .atMost(Probe.TIMEOUT)
        .pollInterval(Duration.ofMillis(300))
        .until(() -> reconciles() > before);
    // The last reconcile may have ended after the last check.
    Probe.throughout(0, assertion);
  }

  private double reconciles() {
    return Scrape.of(node.operator().address()).sum("gpumon_reconciles_total");
  }
}
