package dev.gpumon.health.operator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.monitoring.HealthSpec;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeMarks;
import dev.gpumon.api.node.NodeOffer;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.settings.CordonCap;
import dev.gpumon.api.settings.HealthSettings;
import dev.gpumon.api.settings.NodeActions;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.testing.ReportBuilder;
import io.fabric8.kubernetes.api.model.IntOrString;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NodePlanTest {
  /**
   * Marks are written as the condition, the cordon and the faults that have had theirs. A report is
   * its faults.
   */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          Condition |           | - NONE        | well    | true NONE
          Condition |           | true NONE     | a       | false NONE
          Condition |           | false NONE    | well    | true NONE
          Condition |           | - NONE        | silent  | - NONE
          Condition |           | true NONE     | silent  | null NONE
          Condition |           | true NONE     | blind   | null NONE
          Cordon    |           | true NONE     | a       | false OURS a
          Cordon    |           | false OURS a  | silent  | false OURS a
          Cordon    |           | false OURS a  | blind   | null OURS a
          Cordon    |           | false OURS a  | well    | true NONE
          Cordon    |           | false NONE a  | a       | false OURS a
          Cordon    |           | false NONE a  | silent  | false OURS a
          Cordon    |           | true OURS a   | silent  | null OURS a
          Condition |           | false OURS a  | a       | false THEIRS
          Disabled  |           | false OURS a  | silent  | - THEIRS
          Cordon    | cordon    | false OURS a  | a       | - THEIRS
          Disabled  |           | true OURS a   | well    | - NONE
          Cordon    |           | false NONE a  | a b     | false OURS a b
          Cordon    |           | true THEIRS   | a       | false THEIRS a
          Cordon    |           | false THEIRS a | well   | true THEIRS
          Cordon    | Condition | false OURS a  | a       | false NONE
          Cordon    | Disabled  | false OURS a  | a       | - NONE
          Cordon    | no        | true NONE     | a       | - NONE
          Condition | Cordon    | true NONE     | a       | false NONE
          """)
  void eachNodeGetsTheMarksThatTheTableSays(
      NodeActions nodeActions, String label, String before, String report, String expected) {
    NodeFacts node = node("n", label == null ? Map.of() : Map.of(NodeActions.LABEL, label), before);
    NodeMarks desired =
        NodeGpuHealth.of(node.marks().health(), report(report), !report.equals("silent"))
            .desiredMarks(node, nodeActions);
    assertThat(
            ((desired.health() == null ? "-" : desired.health().status())
                    + " "
                    + desired.cordon()
                    + " "
                    + String.join(" ", new TreeSet<>(desired.cordonedFor())))
                .strip())
        .isEqualTo(expected);
  }

  @Test
  void atTheCapCordonsWaitAndUncordonsDoNot() {
    List<NodeFacts> nodes =
        List.of(
            node("a-well", Map.of(), "- NONE"),
            node("repaired", Map.of(), "false OURS x"),
            node("broken", Map.of(), "true NONE"));
    NodePlan plan =
        NodePlan.of(
            NodeActions.Cordon,
            1,
            nodes,
            node ->
                NodeGpuHealth.of(
                    node.marks().health(),
                    report(node.name().equals("broken") ? "x" : "well"),
                    true));
    assertThat(plan.changes())
        .extracting(
            change ->
                change.node().name()
                    + " "
                    + change.allowedMarks(NodeActions.Cordon, false).cordon())
        .containsExactly("broken NONE", "repaired NONE", "a-well NONE");
    assertThat(plan.toCordon(1)).isEmpty();
    assertThat(plan.toCordon(0)).containsExactly("broken");
    assertThat(plan.conditions(false, List.of()))
        .singleElement()
        .extracting(ConditionUpdate::reason)
        .isEqualTo("CordonCapReached");
  }

  @Test
  void aCordonIsLiftedOnlyAfterUnbrokenHealthAndSetAtMostOnceAMinute() {
    var timers = new CordonTimers(Duration.ofMinutes(1));
    timers.recordCordon("n", Instant.EPOCH);
    assertThat(cordonAt(timers, 59, "false NONE a", "a")).isEqualTo(NodeMarks.Cordon.NONE);
    assertThat(cordonAt(timers, 60, "false NONE a", "a")).isEqualTo(NodeMarks.Cordon.OURS);

    assertThat(cordonAt(timers, 100, "false OURS a", "well")).isEqualTo(NodeMarks.Cordon.OURS);
    assertThat(cordonAt(timers, 690, "true OURS a", "b")).isEqualTo(NodeMarks.Cordon.OURS);
    assertThat(cordonAt(timers, 700, "false OURS b", "well")).isEqualTo(NodeMarks.Cordon.OURS);
    assertThat(cordonAt(timers, 1299, "true OURS b", "well")).isEqualTo(NodeMarks.Cordon.OURS);
    assertThat(cordonAt(timers, 1300, "true OURS b", "well")).isEqualTo(NodeMarks.Cordon.NONE);
  }

  private static NodeMarks.Cordon cordonAt(
      CordonTimers timers, int second, String marks, String faults) {
    NodeFacts node = node("n", Map.of(), marks);
    NodeGpuHealth health =
        timers.applyTo(
            node,
            NodeGpuHealth.of(node.marks().health(), report(faults), true),
            HealthSettings.of(null).uncordonAfter(),
            Instant.ofEpochSecond(second));
    return new NodeChange(node, health, NodeActions.Cordon)
        .allowedMarks(NodeActions.Cordon, true)
        .cordon();
  }

  @Test
  void marksThatTheOperatorMayNoLongerRemoveAreNamed() {
    assertThat(
            NodePlan.of(
                    NodeActions.Condition,
                    1,
                    List.of(node("n", Map.of(), "false OURS a")),
                    node -> NodeGpuHealth.NONE)
                .conditions(false, List.of())
                .get(0)
                .message())
        .contains("from n.", "release-nodes --keep-condition");
  }

  @ParameterizedTest
  @CsvSource({",3,1", ",29,2", "0%,100,0", "100%,7,7", "0,100,0", "5,3,5"})
  void theCapIsANumberOrAShareOfTheFleet(String written, int nodes, int cap) {
    assertThat(
            CordonCap.of(
                    new HealthSpec(
                        null,
                        null,
                        null,
                        null,
                        written == null ? null : new IntOrString(written),
                        null,
                        null,
                        null))
                .among(nodes))
        .isEqualTo(cap);
  }

  private static NodeFacts node(String name, Map<String, String> labels, String marks) {
    List<String> words = List.of(marks.split(" ", -1));
    return new NodeFacts(
        name,
        labels,
        true,
        true,
        Set.of(),
        Instant.EPOCH,
        new NodeMarks(
            words.get(0).equals("-")
                ? null
                : new NodeMarks.Health(Boolean.valueOf(words.get(0)), "", ""),
            NodeMarks.Cordon.valueOf(words.get(1)),
            Set.copyOf(words.subList(2, words.size()))),
        "",
        0,
        NodeOffer.NONE);
  }

  private static NodeStatus report(String faults) {
    return new ReportBuilder()
        .set("coverage", NodeStatus.Coverage.PARTIAL)
        .set(
            "blindSpots",
            List.of(new NodeStatus.BlindSpot(faults.equals("blind") ? "nvml" : "kubelet", "")))
        .set(
            "faults",
            Stream.of(faults.split(" "))
                .filter(id -> id.length() == 1)
                .map(
                    id -> new GpuFault(id, "Xid", 79, "Reboot", null, 0, "", "", "", "", List.of()))
                .toList())
        .build();
  }
}
