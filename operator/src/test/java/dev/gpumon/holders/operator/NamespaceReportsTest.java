package dev.gpumon.holders.operator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.api.namespacereport.NamespaceStatus.OnNode;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.testing.Reports;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class NamespaceReportsTest {

  private static final NodeStatus REPORT =
      Reports.of(
          List.of(
              Reports.holder(0, "vision", "notebook", 2, 1),
              Reports.holder(1, "research", "train", 0, 0)),
          List.of(Reports.finding(0, "research", "vision/notebook-0")),
          List.of());

  @Test
  void neitherSideLearnsOfTheOther() {
    assertThat(NamespaceReports.namespaces(REPORT)).containsExactlyInAnyOrder("vision", "research");
    assertThat(of("vision").toString())
        .contains("notebook", "idleGpus=1.0", "intruders=1")
        .doesNotContain("research", "thief", "train");
    assertThat(of("research").toString())
        .contains("thief", "train", "illegalProcessCount=1", "another pod")
        .doesNotContain("vision", "notebook");
  }

  @Test
  void aSilentNodeIsListedAndHasNoCounts() {
    OnNode silent = NamespaceReports.onNode("vision", "n2", REPORT, false);
    assertThat(NamespaceReports.sum(List.of(silent), null, null))
        .isEqualTo(
            new NamespaceStatus(
                NodeStatus.Coverage.NONE, null, null, null, null, 0, List.of(silent), null, null));
    assertThat(
            NamespaceReports.sum(
                    List.of(silent, NamespaceReports.onNode("vision", "n1", REPORT, true)),
                    null,
                    null)
                .coverage())
        .isEqualTo(NodeStatus.Coverage.PARTIAL);
  }

  @Test
  void aLargeNamespaceKeepsExactCountsAndListsItsIdleGpusFirst() {
    NodeStatus busy =
        Reports.of(List.of(Reports.holder(0, "vision", "train", 0, 0)), List.of(), List.of());
    NamespaceStatus status =
        NamespaceReports.sum(
            IntStream.range(1000, 3000)
                .mapToObj(
                    i ->
                        NamespaceReports.onNode("vision", "n" + i, i == 2999 ? REPORT : busy, true))
                .toList(),
            null,
            null);
    assertThat(status)
        .extracting(NamespaceStatus::heldGpus, NamespaceStatus::omittedNodes)
        .containsExactly(2000.0, 1500);
    assertThat(status.nodes()).extracting(OnNode::node).contains("n2999");
  }

  private static NamespaceStatus of(String namespace) {
    return NamespaceReports.sum(
        List.of(NamespaceReports.onNode(namespace, "n1", REPORT, true)), null, null);
  }
}
