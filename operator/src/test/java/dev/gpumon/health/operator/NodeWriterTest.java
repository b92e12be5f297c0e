package dev.gpumon.health.operator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.Names;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.settings.NodeActions;
import dev.gpumon.reconcile.ManualClock;
import dev.gpumon.reconcile.Result;
import dev.gpumon.reconcile.SnapshotBuilder;
import io.fabric8.kubernetes.api.model.StatusBuilder;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NodeWriterTest extends OnMockNodes {
  private static final String BROKEN =
      "status: {conditions: [{type: GpuHealthy, status: 'False'}]}";

  @Test
  void aBrokenNodeIsCordonedByAnApplyAndThenGetsItsCondition() throws InterruptedException {
    serveNode("a", UNMARKED);
    serveCordoned();
    acceptPatches("a");

    assertThat(writer(NodeActions.Cordon).apply(planForBroken(1, "a"))).isTrue();

    List<Patch> patches = takePatches();
    assertThat(patches)
        .extracting(Patch::path)
        .containsExactly(
            "a?fieldManager=gpumon-operator&force=true", "a/status?fieldManager=gpumon-operator");
    assertThat(patches.get(0).body())
        .contains("\"unschedulable\":true", "\"resourceVersion\":\"1\"");
    assertThat(patches.get(1).body())
        .contains("\"status\":\"False\"", "NeedsReboot", "lastTransitionTime");
  }

  @Test
  void theCapGoesByTheServersCountOfCordonsAndNotByThePlans() throws InterruptedException {
    serveNode("a", UNMARKED);
    serveCordoned(node("earlier", Names.OPERATOR, BROKEN));
    acceptPatches("a");

    writer(NodeActions.Cordon).apply(planForBroken(1, "a"));

    assertThat(takePatches())
        .extracting(Patch::path)
        .containsExactly("a/status?fieldManager=gpumon-operator");
  }

  @Test
  void aCordonThatAPersonHasSetSinceThePlanStaysTheirs() throws InterruptedException {
    serveNode("a", "kubectl", UNMARKED);
    serveCordoned();
    acceptPatches("a");

    writer(NodeActions.Cordon).apply(planForBroken(1, "a"));

    assertThat(takePatches())
        .isNotEmpty()
        .noneMatch(patch -> patch.body().contains("unschedulable"));
  }

  @Test
  void releasingHandsOverTheCordonOfABrokenNodeWithNoGap() throws InterruptedException {
    serveList("", node("a", Names.OPERATOR, BROKEN));
    serveNode("a", Names.OPERATOR, BROKEN);
    acceptPatches("a");

    assertThat(writer(NodeActions.Cordon).release(NodeActions.Disabled)).isTrue();

    List<Patch> patches = takePatches();
    assertThat(patches).hasSize(3);
    assertThat(patches.get(0).path()).isEqualTo("a?fieldManager=gpumon-hold&force=true");
    assertThat(patches.get(1).body())
        .contains("\"resourceVersion\":\"2\"")
        .doesNotContain("unschedulable");
    assertThat(patches.get(2).body()).contains("\"$patch\":\"delete\"");
  }

  @Test
  void releasingUncordonsAHealthyNode() throws InterruptedException {
    serveList("", node("a", Names.OPERATOR, HEALTHY));
    serveNode("a", Names.OPERATOR, HEALTHY);
    acceptPatches("a");

    writer(NodeActions.Cordon).release(NodeActions.Condition);

    assertThat(takePatches())
        .singleElement()
        .extracting(Patch::body)
        .asString()
        .contains("\"unschedulable\":false");
  }

  @ParameterizedTest
  @CsvSource({"409, Conflict, true", "404, NotFound, true", "403, Forbidden, false"})
  void onlyANodeThatHasChangedOrGoneIsNoFailure(int code, String reason, boolean succeeds) {
    serveNode("a", UNMARKED);
    answerPatches(
        "a", code, new StatusBuilder().withCode(code).withReason(reason).withMessage("no").build());

    Result<Boolean> result =
        Result.of(() -> writer(NodeActions.Condition).apply(planForBroken(0, "a")));

    assertThat(result)
        .isEqualTo(
            succeeds ? new Result.Known<>(true) : new Result.Failed<>("cannot change Node a: no"));
  }

  private NodeWriter writer(NodeActions rights) {
    return new NodeWriter(client, rights, new ManualClock(), (node, before, after) -> {});
  }

  private static NodePlan planForBroken(int cap, String name) {
    NodeStatus report = SnapshotBuilder.brokenReport(0);
    List<NodeFacts> nodes = new SnapshotBuilder().reporting(name, report).build().nodes().get();
    return NodePlan.of(
        NodeActions.Cordon, cap, nodes, node -> NodeGpuHealth.of(null, report, true));
  }
}
