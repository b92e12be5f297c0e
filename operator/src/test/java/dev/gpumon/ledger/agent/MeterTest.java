package dev.gpumon.ledger.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;
import static org.assertj.core.api.Assertions.within;

import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.api.monitoring.GpuMonitoringSpec;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.metrics.Series;
import dev.gpumon.holders.agent.Holders;
import dev.gpumon.holders.agent.HoldersFixture;
import dev.gpumon.ledger.RowBuilder;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.Reservation;
import dev.gpumon.testing.Scene;
import dev.gpumon.verdict.Owner;
import dev.gpumon.verdict.PodFacts;
import dev.gpumon.verdict.Reason;
import dev.gpumon.verdict.Verdict;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

/** What the agent counts from its polls, and what it writes as its accounts. */
class MeterTest {

  private static final PodFacts A = HoldersFixture.pod("ml", "a");

  private final HoldersFixture node = new HoldersFixture();
  private final Holders holders = new Holders(false);
  private AgentConfig config = AgentConfig.of(GpuMonitoring.of(null));
  private MeteredNode state = MeteredNode.PLAIN;
  private long second;
  private final Meter meter = new Meter("n", () -> TimeUnit.SECONDS.toNanos(second));

  MeterTest() {
    meter.keepAccount();
  }

  @Test
  void anIntrudersWorkIsIllegalOnceAndNeverTheHolders() {
    var intruder = new Owner.Host("bob", "session-1.scope", null);
    node.grant(A, null, 0.5, null)
        .run(A, null, 0.1)
        .run(intruder, null, 0.4, Verdict.ILLEGAL, Reason.HOST_PROCESS)
        .run(intruder, null, 0.4, Verdict.ILLEGAL, Reason.HOST_PROCESS);
    poll(0, 100);
    assertThat(rows())
        .containsExactly(
            row("", "ml", "Job/a").used(10).underused(40).joules(15_000).build(),
            row(UsageRow.HOST, "", "User/bob").illegal(100).build(),
            row(UsageRow.UNALLOCATED, "", "").unallocated(50).joules(15_000).build());
  }

  @Test
  void timeWithNoFigureIsUnmeasuredAndTimeWithNoAccountIsLeftOut() {
    node.grant(A, null, 1, null).listed = false;
    poll(0, 10);
    poll(5000);
    node.allocations = null;
    poll(5010);
    assertThat(rows()).containsExactly(row("", "ml", "Job/a").unmeasured(10).build());
  }

  @Test
  void anAllowedSlurmJobIsBilledToItsUser() {
    node.run(
        new Owner.SlurmJob("12", new Owner.Host("ann", null, null)),
        null,
        0.5,
        Verdict.ALLOWED,
        Reason.SLURM_JOB);
    poll(0, 100);
    assertThat(rows())
        .extracting(UsageRow::team, UsageRow::workload, UsageRow::used, UsageRow::underused)
        .containsExactly(tuple("(slurm)", "Slurm/ann", 50L, 50L));
  }

  @Test
  void aNodeThatRegistersAgainGetsANewAccountAndNoSecondIsInBoth() {
    var uid = new AtomicReference<>("old");
    Map<String, Long> stored = new TreeMap<>();
    var writer =
        new AccountWriter(
            meter,
            () -> Optional.of(uid.get()),
            (name, account) -> stored.put(name, account.days().get(0).usage().get(0).capacity()),
            () -> HoldersFixture.START,
            () -> TimeUnit.SECONDS.toNanos(second),
            Duration.ofSeconds(100));
    poll(0, 100);
    writer.tick();
    uid.set("new");
    writer.tick();
    poll(160);
    writer.close();
    assertThat(stored.entrySet())
        .extracting(each -> each.getKey().substring(0, 3) + each.getValue())
        .containsExactly("new60", "old100");
  }

  @Test
  void midnightSplitsAPoll() {
    poll(86_397, 86_402);
    assertThat(meter.snapshot(HoldersFixture.START).orElseThrow().account().days())
        .extracting(NodeAccount.Part::day, part -> part.usage().get(0).unallocated())
        .containsExactly(tuple("2026-03-01", 3L), tuple("2026-03-02", 2L));
  }

  @Test
  void aCounterStartsAtZeroAndOutlivesItsPod() {
    node.grant(A, null, 1, null).run(A, null, 1);
    poll(0, 20);
    assertThat(counted("used")).containsExactly(0.0);
    node.allocations = List.of();
    node.processes.clear();
    poll(25);
    assertThat(counted("used")).containsExactly(20.0);
  }

  @Test
  void onlyAPauseOfFiveMinutesIsIdleAndThenAllOfItInTheAccountAndInTheCounters() {
    node.grant(A, null, 1, null).run(A, null, 0.88);
    poll(0, 100);
    counted("idle");
    pauseUntil(300);
    assertThat(held()).containsExactly(88L, 212L, 0L);
    assertThat(counted("underused")).singleElement().satisfies(near(12));

    node.processes.clear();
    node.run(A, null, 1);
    poll(400);
    assertThat(counted("underused")).singleElement().satisfies(near(212));

    pauseUntil(700);
    assertThat(holders.listed().get(0).idleSince()).isNull();
    assertThat(held()).containsExactly(188L, 512L, 0L);
    poll(800);
    assertThat(holders.listed().get(0).idleSince()).isNotNull();
    assertThat(held()).containsExactly(188L, 212L, 400L);
    assertThat(counted("idle")).containsExactly(400.0);
    assertThat(counted("underused")).singleElement().satisfies(near(212));
  }

  @Test
  void aCardWithAFaultIsBilledOnlyWhileItsHolderWorks() {
    state = new MeteredNode(Map.of(), false, List.of(fault("GPU-a")));
    node.grant(A, null, 1, null).run(A, null, 1);
    poll(0, 100);
    node.processes.clear();
    poll(130);
    node.listed = false;
    poll(150);

    assertThat(rows())
        .extracting(UsageRow::team, UsageRow::allocated, UsageRow::unavailable)
        .containsExactly(tuple("", 100L, 0L), tuple(UsageRow.UNAVAILABLE, 0L, 50L));
  }

  @Test
  void aCardThatHasGoneMissingAndTheFreePartBehindACordonAreUnavailable() {
    state = new MeteredNode(Map.of(), true, List.of(fault("GPU-gone")));
    node.grant(A, null, 0.25, null).run(A, null, 1);
    poll(0, 100);

    assertThat(rows())
        .extracting(UsageRow::team, UsageRow::model, UsageRow::capacity)
        .containsExactly(
            tuple("", "NVIDIA H100", 25L), tuple(UsageRow.UNAVAILABLE, "NVIDIA H100", 175L));
  }

  @Test
  void aCardThatOnlyAnInitContainerAskedForIsBilledOnceWithOrWithoutItsProcess() {
    node.reservations = List.of(new Reservation(A, 1, 0));
    poll(0, 100);
    node.run(new Owner.InPod(A, null, false), null, 1, Verdict.ALLOWED, Reason.DEVICE_UNVERIFIED);
    poll(200);
    node.processes.clear();
    poll(300, 400, 500, 600);

    assertThat(held()).containsExactly(100L, 100L, 400L);
    assertThat(rows()).hasSize(1);
  }

  @Test
  void aReservationDoesNotMakeUpForACardThatHasGoneMissing() {
    node.reservations = List.of(new Reservation(A, 0.75, 0.5));
    poll(0, 100);

    assertThat(rows().get(0).allocated()).isEqualTo(25);
  }

  @Test
  void aReservationTakesOnlyWhatIsFree() {
    node.grant(HoldersFixture.pod("other", "b"), null, 0.75, null).reservations =
        List.of(new Reservation(A, 1, 0));
    poll(0, 100);

    assertThat(rows())
        .extracting(UsageRow::namespace, UsageRow::capacity)
        .containsExactly(tuple("ml", 25L), tuple("other", 75L));
  }

  @Test
  void aRowHasTheNodesPoolTheFrameworksNameAndOnlyTheChosenLabels() {
    config =
        AgentConfig.of(
            GpuMonitoring.of(
                Documents.JSON.convertValue(
                    Scene.yaml(
                        "{agent: {nodePoolLabel: kind}, usage: {labels: [project, absent]}}"),
                    GpuMonitoringSpec.class)));
    state = new MeteredNode(Map.of("kind", "spot"), false, List.of());
    Map<String, String> labels =
        Map.of("project", "x", "team", "red", "jobset.sigs.k8s.io/jobset-name", "big");
    node.grant(
        new PodFacts("u", "ml", "p", labels, "Job", "big-node-0", false, List.of()), null, 1, null);
    poll(0, 10);

    assertThat(rows())
        .extracting(UsageRow::key)
        .containsExactly(
            new UsageRow.Key(
                "red", "ml", "JobSet/big", "NVIDIA H100", "spot", Map.of("project", "x")));
    assertThat(holders.listed().get(0).workload()).isEqualTo("JobSet/big");
  }

  private static GpuFault fault(String uuid) {
    return new GpuFault("id", "GpuLost", null, "Reboot", uuid, 0, "", "", "", "", List.of());
  }

  private void pauseUntil(long end) {
    node.processes.clear();
    while (second < end) {
      poll(second + 100);
    }
  }

  /** The used, underused and idle seconds of the first row. */
  private List<Long> held() {
    UsageRow row = rows().get(0);
    return List.of(row.used(), row.underused(), row.idle());
  }

  private static Consumer<Double> near(double expected) {
    return value -> assertThat(value).isCloseTo(expected, within(1e-6));
  }

  @Property(tries = 100, seed = "17")
  void whateverIsGrantedTheRowsAddUpToTheCard(@ForAll long seed) {
    var random = new Random(seed);
    var test = new MeterTest();
    test.poll(0);
    for (int poll = 0; poll < 30; poll++) {
      test.node.allocations = List.of();
      test.node.processes.clear();
      for (int pods = random.nextInt(5); pods > 0; pods--) {
        PodFacts pod = HoldersFixture.pod("ns-" + random.nextInt(3), "pod-" + pods);
        test.node
            .grant(pod, null, random.nextDouble(), null)
            .run(pod, null, random.nextInt(5) == 0 ? Double.NaN : random.nextDouble());
      }
      test.poll(test.second + 1 + random.nextInt(30));
    }
    List<UsageRow> rows = test.rows();
    assertThat(rows.stream().mapToLong(UsageRow::capacity).sum()).isEqualTo(test.second);
    assertThat(rows)
        .allMatch(
            row ->
                LongStream.of(
                            row.used(),
                            row.underused(),
                            row.idle(),
                            row.unmeasured(),
                            row.unallocated())
                        .min()
                        .orElseThrow()
                    >= 0);
  }

  private void poll(long... seconds) {
    for (long at : seconds) {
      second = at;
      NodeView view = node.view(at);
      meter.count(view.time(), view, holders.advance(view, List.of(), Map.of()), state, config);
    }
  }

  private static RowBuilder row(String team, String namespace, String workload) {
    return new RowBuilder(team, namespace, workload, "NVIDIA H100");
  }

  private List<UsageRow> rows() {
    return meter.snapshot(HoldersFixture.START).orElseThrow().account().days().get(0).usage();
  }

  private List<Double> counted(String kind) {
    var series = new Series();
    meter.write(series);
    return series.families().stream()
        .flatMap(family -> family.samples.stream())
        .filter(sample -> sample.labelValues.containsAll(List.of("ml", kind)))
        .map(sample -> sample.value)
        .toList();
  }
}
