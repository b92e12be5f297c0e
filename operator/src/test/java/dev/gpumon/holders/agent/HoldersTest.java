package dev.gpumon.holders.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.testing.ReportBuilder;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.Owner;
import dev.gpumon.verdict.PodFacts;
import dev.gpumon.verdict.Reason;
import dev.gpumon.verdict.Verdict;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class HoldersTest {

  private static final PodFacts A = HoldersFixture.pod("ml", "a");
  private static final PodFacts B = HoldersFixture.pod("ml", "b");
  private static final Owner BOB = new Owner.Host("bob", null, null);
  private static final Gpu SLICED =
      HoldersFixture.card(
          new Gpu.MigInstance("MIG-1", 1, 0, 10L << 30, 1.0 / 7),
          new Gpu.MigInstance("MIG-2", 2, 0, 40L << 30, 3.0 / 7));

  private final HoldersFixture node = new HoldersFixture();
  private Holders holders = new Holders(false);
  private Map<Device, Double> activity = Map.of();

  @Test
  void anIntrudersWorkDoesNotHideAnIdleHolder() {
    node.grant(A, null, 1, null)
        .run(A, null, 0)
        .run(BOB, null, 0.9, Verdict.ILLEGAL, Reason.HOST_PROCESS);
    assertThat(poll(0))
        .extracting(ShareUsage::utilization, ShareUsage::usedMemoryBytes)
        .containsExactly(tuple(0.0, 100.0));
    poll(299);
    assertThat(idleSince()).isNull();
    poll(300);
    assertThat(idleSince()).isEqualTo(HoldersFixture.START.toString());
  }

  @Test
  void idleSinceSurvivesARestartAndEndsWithTheFirstWork() {
    node.grant(A, null, 1, null);
    poll(0);
    poll(300);
    List<GpuHolder> before = holders.listed();
    holders = new Holders(false);
    holders.restore(new ReportBuilder().set("mode", "Exclusive").set("holders", before).build());
    node.listed = false;
    poll(900);
    node.listed = true;
    poll(905);
    assertThat(holders.listed()).isEqualTo(before);
    node.run(A, null, 0.3);
    poll(910);
    assertThat(idleSince()).isNull();
  }

  @Test
  void movingFiguresLeaveTheReportAlone() {
    node.grant(A, null, 1, null).run(A, null, 0.3);
    poll(0);
    List<GpuHolder> before = holders.listed();
    node.processes.clear();
    poll(5);
    node.run(A, null, 0.9);
    poll(200);
    assertThat(holders.listed()).isEqualTo(before);
  }

  @Test
  void whatCannotBeMeasuredIsNeverIdle() {
    node.grant(A, null, 1, null)
        .run(new Owner.Unreadable(""), null, 0.9, Verdict.UNKNOWN, Reason.OWNER_UNREADABLE);
    poll(0);
    poll(600);
    assertThat(holders.listed())
        .extracting(GpuHolder::idleSince, GpuHolder::measured)
        .containsExactly(tuple(null, false));
  }

  @Test
  void aDevicesFigureIsItsHoldersOnlyWhileNobodyElseIsOnIt() {
    node.gpu = SLICED;
    node.grant(A, 2, 3.0 / 7, null).grant(B, 1, 1.0 / 7, null).run(A, 2, Double.NaN);
    assertThat(poll(0)).extracting(ShareUsage::utilization).containsExactly(Double.NaN, 0.0);
    activity = Map.of(new Device("GPU-a", 2, null), 0.5);
    assertThat(poll(5).get(0).used()).isEqualTo(1.5 / 7);
    node.run(BOB, 2, Double.NaN, Verdict.ILLEGAL, Reason.HOST_PROCESS);
    assertThat(poll(10).get(0).utilization()).isNaN();
  }

  @Test
  void oversoldSharesFitTheCardAndUseStopsAtTheShare() {
    node.grant(A, null, 1.0, null).grant(B, null, 0.25, null).run(B, null, 0.9);
    assertThat(poll(0))
        .extracting(usage -> usage.gpuShare().share(), ShareUsage::used)
        .containsExactly(tuple(0.8, 0.0), tuple(0.2, 0.2));
  }

  @Test
  void aClaimThatPodsShareCountsOnce() {
    node.grant(A, null, 0.5, "ml/claim")
        .grant(A, null, 0.5, "ml/claim")
        .grant(B, null, 0.5, "ml/claim")
        .grant(B, null, 0.5, "ml/other");
    assertThat(poll(0)).extracting(usage -> usage.gpuShare().share()).containsExactly(0.25, 0.75);
  }

  @Test
  void aSlurmJobOrAGrantWithNoKnownDeviceHoldsWhatItIsSeenOn() {
    var job = new Owner.SlurmJob("12", new Owner.Host("ann", null, null));
    node.run(job, null, 0.2, Verdict.ALLOWED, Reason.SLURM_JOB)
        .run(job, null, 0.2, Verdict.ALLOWED, Reason.SLURM_JOB)
        .run(BOB, null, 0.1, Verdict.EXEMPT, Reason.EXEMPT_BY_RULE);
    assertThat(poll(0))
        .extracting(usage -> usage.gpuShare().workload(), ShareUsage::used)
        .containsExactly(tuple("Slurm job 12 of user ann", 0.4));
    node.processes.clear();
    node.run(new Owner.InPod(A, null, false), null, 0.2, Verdict.ALLOWED, Reason.DEVICE_UNVERIFIED);
    assertThat(poll(5))
        .extracting(usage -> usage.gpuShare().workload(), usage -> usage.gpuShare().share())
        .containsExactly(tuple("Job/a", 1.0));
  }

  @Test
  void aHolderWithNoKnownShareGetsOnlyWhatTheGrantsLeave() {
    node.grant(A, null, 0.75, null)
        .run(new Owner.InPod(B, null, false), null, 0.2, Verdict.ALLOWED, Reason.DEVICE_UNVERIFIED);
    assertThat(poll(0)).extracting(usage -> usage.gpuShare().share()).containsExactly(0.75, 0.25);
  }

  @Test
  void withTheKubeletSilentNothingIsKnownAndNothingIsForgotten() {
    node.grant(A, null, 1, null);
    poll(0);
    node.allocations = null;
    assertThat(poll(5)).isNull();
    assertThat(holders.listed()).hasSize(1);
  }

  private List<ShareUsage> poll(int second) {
    return holders.advance(node.view(second), List.of(), activity);
  }

  private String idleSince() {
    return holders.listed().get(0).idleSince();
  }
}
