package dev.gpumon.health.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeJson;
import dev.gpumon.base.kube.ApiJson;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.fleet.cli.ClusterView;
import dev.gpumon.fleet.cli.NodeCards;
import dev.gpumon.fleet.cli.SampleFleet;
import dev.gpumon.testing.CommandRun;
import dev.gpumon.testing.Reports;
import dev.gpumon.testing.Scene;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.Map;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;
import picocli.CommandLine.Help;

/** What gpumon nodes prints. */
class NodeListingTest {
  private static final NodeListing PROBLEMS =
      NodeListing.of(SampleFleet.VIEW, Reports.NOW).onlyProblems();

  @Test
  void eachProblemIsGivenInFullWithinTheWidth() {
    assertThat(CommandRun.printed(Format.TABLE, PROBLEMS::printTable).out())
        .isEqualTo(
            """
            NODE     GPUS   HELD   FREE   CORDONED   HEALTH   SEEN   WHY
            gpu-12   3/4    0      3      no         fail     yes    GPU 1 fell off the bus (XID 79). Reboot the node. This began
                                                                     14m ago.
            gpu-31   ?/4    -      -      no         -        no     No Ready agent: it is Pending: insufficient memory insufficient
                                                                     memory insufficient memory insufficient memory insufficient
                                                                     memory insufficient memory insufficient memory insufficient
                                                                     memory.
            """);
  }

  @Test
  void aFailureIsRedOnATerminalAndKeepsItsColumn() {
    var out = new StringWriter();
    var output = new Output();
    new CommandLine(output)
        .setColorScheme(Help.defaultColorScheme(Help.Ansi.ON))
        .setOut(new PrintWriter(out))
        .parseArgs();
    PROBLEMS.printTable(output);
    assertThat(out.toString()).contains("\033[31mfail\033[0m     yes");
  }

  @Test
  void aCordonedNodeHasNoFreeCardAndShowsItsPool() {
    var node =
        ApiJson.bind(
            Scene.yaml(
                "{metadata: {name: gpu-12, labels: {pool: spot}}, spec: {unschedulable: true}}"),
            NodeJson.class);
    var view =
        new ClusterView(
            new StoredGpuMonitoring(Scene.yaml("spec: {agent: {nodePoolLabel: pool}}")),
            SampleFleet.VIEW.fleet(),
            SampleFleet.VIEW.reports(),
            Map.of("gpu-12", NodeFacts.of(node)));

    assertThat(
            CommandRun.printed(Format.TABLE, NodeListing.of(view, Reports.NOW)::printTable).out())
        .containsPattern("gpu-12 +spot +3/4 +0 +0 +yes");
    assertThat(NodeCards.ofSeen(view, view.fleet().nodes().get(1)))
        .contains(new NodeCards(0, 0, 0, 3, 0, 1, 0));
  }
}
