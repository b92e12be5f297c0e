package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeJson;
import dev.gpumon.api.node.NodeMarks;
import dev.gpumon.base.kube.ApiJson;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.WatchCache;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.Scrape;
import dev.gpumon.e2e.standin.Hardware;
import dev.gpumon.e2e.standin.MadeUpFleet;
import dev.gpumon.fleet.FleetSnapshot;
import java.time.Duration;
import java.util.Collections;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/**
 * The limit on cordons, when 300 made-up nodes fail at once. That is more than the operator writes
 * in one batch.
 */
class CordonCapTest extends OnSimulatedNode {
  private static final int NODES = 300;
  private static final int CAP = NODES / 10;

  private final Set<String> cordoned = ConcurrentHashMap.newKeySet();
  private final AtomicInteger maxAtOnce = new AtomicInteger();

  @Test
  void theCapHoldsThoughTheLeaderIsKilled() {
    cluster.kubectl("label", "node", Hardware.NODE, "nvidia.com/gpu.present-");
    new Chart(cluster, 4)
        .install("nodeActions=Cordon", "gpuMonitoring.spec.health.uncordonAfter=0s");
    cluster.stopControllers();
    IntStream.range(0, NODES).forEach(number -> node.heldNodes.add("node-" + number));
    var fleet = new MadeUpFleet(cluster);
    fleet.growTo(NODES);
    eventually(
        () ->
            assertThat(probe.condition("NodeActionsApplied").getMessage())
                .endsWith("0 of at most " + CAP + "."));

    Process leader = node.operator().process();
    try (var nodes =
        watch(
            () -> {
              if (cordoned.size() == CAP / 3) {
                leader.destroyForcibly();
              }
            })) {
      fleet.setBroken(0, NODES, true);
      eventually(
          () ->
              assertThat(nodes.items())
                  .filteredOn(
                      each -> each.marks().health() != null && each.marks().health().is(false))
                  .hasSize(NODES));
      probe.awaitCondition("NodeActionsApplied", "False CordonCapReached");
      assertThat(leader.isAlive()).isFalse();
      eventually(
          () ->
              assertThat(Scrape.of(node.operator().address()).values("gpumon_cordons"))
                  .containsExactly((double) CAP, (double) (NODES - CAP)));

      String first = Collections.min(cordoned);
      int number = Integer.parseInt(first.replace("node-", ""));
      fleet.setBroken(number, number + 1, false);
      eventually(() -> assertThat(cordoned).hasSize(CAP).doesNotContain(first));

      probe.deleteResource();
      eventually(
          () ->
              assertThat(nodes.items())
                  .extracting(NodeFacts::marks)
                  .containsOnly(
                      NodeMarks.NONE, new NodeMarks(null, NodeMarks.Cordon.THEIRS, Set.of())));
      assertThat(cordoned).hasSize(CAP);
    }
    assertThat(maxAtOnce).hasValue(CAP);
    assertThat(probe.refusals()).isEmpty();
  }

  /** Sees every change of every Node, in order. */
  private WatchCache<NodeFacts> watch(Runnable onChange) {
    return new WatchCache<>(
        cluster.client,
        ResourceQuery.of(
            "the nodes",
            FleetSnapshot.NODES.path(),
            NodeJson.class,
            object -> {
              NodeFacts facts = NodeFacts.of(ApiJson.convert(object, NodeJson.class));
              if (object.spec().unschedulable()) {
                cordoned.add(facts.name());
              } else {
                cordoned.remove(facts.name());
              }
              maxAtOnce.accumulateAndGet(cordoned.size(), Math::max);
              onChange.run();
              return facts;
            }),
        Duration.ofMinutes(10),
        key -> {});
  }
}
