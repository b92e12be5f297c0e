package dev.gpumon.app.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.terminal.Table;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.fleet.LiveFigures;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.fleet.cli.ClusterView;
import dev.gpumon.fleet.cli.LiveReader;
import dev.gpumon.fleet.cli.ReadScope;
import dev.gpumon.health.cli.NodeListing;
import dev.gpumon.holders.cli.TopListing;
import dev.gpumon.holders.cli.TopView;
import dev.gpumon.illegal.cli.ExemptionListing;
import dev.gpumon.testing.Reports;
import dev.gpumon.testing.Scene;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/** What top, nodes, status and exemptions print of one fleet. */
class ListingsTest {

  private static final Instant NOW = Reports.NOW;
  private static final NodeStatus BUSY =
      Reports.of(
          List.of(
              Reports.holder(0, "research", "train", 0, 0),
              Reports.holder(1, "vision", "notebook", 50, 1)),
          List.of(
              Reports.finding(1, "research", "vision/notebook-0"),
              Reports.finding(2, "research", null)),
          List.of());
  private static final NodeStatus BROKEN =
      Reports.of(
          List.of(),
          List.of(),
          List.of(
              new GpuFault(
                  "id",
                  "Xid",
                  79,
                  "Reboot",
                  "GPU-1",
                  1,
                  "",
                  "GPU 1 fell off the bus (XID 79). Reboot the node.",
                  NOW.minusSeconds(840).toString(),
                  "",
                  List.of())));
  private static final ClusterView VIEW =
      new ClusterView(
          new StoredGpuMonitoring(
              Scene.yaml(
                  """
                  spec:
                    illegalProcesses:
                      exemptions:
                      - {name: tools, pod: {namespace: tools, selector: {matchLabels: {app: profiler}}}, nodeSelector: {pool: debug}, reason: Agreed}
                      - {name: old, pod: {namespace: research}, expires: "2026-12-01T00:00:00Z"}
                  """)),
          new Fleet(
              List.of(
                  new Fleet.Member("gpu-07", true, BUSY, null),
                  new Fleet.Member("gpu-12", true, BROKEN, null),
                  new Fleet.Member(
                      "gpu-31",
                      true,
                      null,
                      "no Ready agent: it is Pending: "
                          + "insufficient memory ".repeat(8).strip())),
              0),
          Map.of("gpu-07", BUSY, "gpu-12", BROKEN, "gpu-31", BUSY),
          Map.of());
  private static final TopView HOLDINGS =
      TopView.of(new ReadScope.Whole(VIEW), null)
          .with(
              new LiveReader.Answers<>(
                  Map.of(
                      "gpu-07",
                      List.of(new LiveFigures.HolderUse("uid-train/GPU-0", 0.97, 71L << 30))),
                  List.of()));

  @Test
  void topHasEachHolderAndEachIntruderAndItsTotalsAddUp() {
    assertThat(top(HOLDINGS, false, TopListing.Format.TABLE))
        .isEqualTo(
            """
            NODE     GPU   MODEL   HOLDER                HELD   UTIL   MEMORY    IDLE   INTRUDERS
            gpu-07   0     H100    research/Job/train    3d     97%    71/80Gi   -      -
            gpu-07   1     H100    vision/Job/notebook   3d     -      -/80Gi    2d     1
            gpu-07   2     H100    -                     -      -      -         -      1
            12 GPUs: 2 held (1 idle), 5 free, 1 unhealthy, 4 unseen
            """);
  }

  @Test
  void topNarrowsAndSums() {
    assertThat(HOLDINGS.idleFor(Duration.ofHours(50), NOW).rows())
        .extracting(TopView.Row::gpuIndex)
        .containsExactly(1);
    assertThat(HOLDINGS.idleFor(Duration.ofHours(51), NOW).rows()).isEmpty();
    assertThat(top(TopView.of(new ReadScope.Whole(VIEW), "vision"), false, TopListing.Format.TABLE))
        .doesNotContain("research")
        .endsWith("GPUs listed: 1 (1 idle)\n");
    assertThat(top(HOLDINGS, true, TopListing.Format.CSV).lines())
        .containsExactly(
            "namespace,heldGpus,idleGpus,utilization,usedMemoryBytes,memoryBytes,intruders",
            "research,1.0,0.0,0.97,76235669504,85899345920,0",
            "vision,1.0,1.0,,,85899345920,1");
  }

  @Test
  void longNamesFitTheWidthAndWideCutsNothing() {
    String name = "x".repeat(200);
    var holdings =
        new TopView(
            List.of(TopView.Row.of(name, Reports.holder(0, "ml", name, 0, 0))), null, List.of());
    assertThat(top(holdings, false, TopListing.Format.TABLE).lines())
        .allMatch(line -> line.length() <= Table.WIDTH);
    assertThat(top(holdings, false, TopListing.Format.WIDE)).contains("ml/Job/" + name);
  }

  @Test
  void nodesSaysWhyInFullWithinTheWidth() {
    Table table = NodeListing.of(VIEW, NOW).problems().table(false);
    assertThat(printed(table::print))
        .isEqualTo(
            """
            NODE     GPUS   HEALTH   SEEN   WHY
            gpu-12   3/4    fail     yes    GPU 1 fell off the bus (XID 79). Reboot the node. It was found 14m ago.
            gpu-31   ?/4    -        no     No Ready agent: it is Pending: insufficient memory insufficient memory insufficient
                                            memory insufficient memory insufficient memory insufficient memory insufficient memory
                                            insufficient memory.
            """);
    assertThat(printed(out -> table.print(out, true))).contains("\033[31mfail\033[0m     yes");
  }

  @Test
  void exemptionsAreInWordsAndACountOfAPartlySeenFleetSaysSo() {
    assertThat(printed(ExemptionListing.of(VIEW, NOW).table()::print))
        .isEqualTo(
            """
            NAME    MATCHES   EXPIRES           COVERS
            tools   4+        never             Pods in namespace tools with app=profiler, on nodes with pool=debug. Reason: Agreed
            old     0+        expired 31d ago   Every pod in namespace research.
            """);
  }

  private static String top(TopView holdings, boolean byNamespace, TopListing.Format format) {
    return printed(out -> new TopListing(holdings, byNamespace, NOW).print(format, out, false));
  }

  private static String printed(Consumer<PrintWriter> printer) {
    var out = new StringWriter();
    printer.accept(new PrintWriter(out));
    return out.toString();
  }
}
