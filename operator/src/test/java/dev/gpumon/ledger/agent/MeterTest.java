package dev.gpumon.ledger.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.metrics.Series;
import dev.gpumon.holders.agent.Holders;
import dev.gpumon.holders.agent.HoldersFixture;
import dev.gpumon.ledger.RowBuilder;
import dev.gpumon.node.NodeView;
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
import java.util.stream.LongStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the agent counts from its polls, and what it writes as its accounts. */
class MeterTest {

  private static final AgentConfig CONFIG = AgentConfig.of(GpuMonitoring.of(null));
  private static final PodFacts A = HoldersFixture.pod("ml", "a");

  private final HoldersFixture node = new HoldersFixture();
  private final Holders holders = new Holders(false);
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
            row("", "ml", "Job/a").used(10).idle(40).joules(15_000).build(),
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
        .extracting(UsageRow::team, UsageRow::workload, UsageRow::used, UsageRow::idle)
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
            (name, account) -> stored.put(name, account.days().get(0).rows().get(0).capacity()),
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
        .extracting(NodeAccount.Part::day, part -> part.rows().get(0).unallocated())
        .containsExactly(tuple("2026-03-01", 3L), tuple("2026-03-02", 2L));
  }

  @Test
  void aCounterStartsAtZeroAndOutlivesItsPod() {
    node.grant(A, null, 1, null).run(A, null, 1);
    poll(0, 20);
    assertThat(used()).containsExactly(0.0);
    node.allocations = List.of();
    node.processes.clear();
    poll(25);
    assertThat(used()).containsExactly(20.0);
  }

  @ParameterizedTest
  @CsvSource({
    "Job, backup-29538720, CronJob/backup",
    "Job, train-20260301, Job/train-20260301",
    "Pod, x-29538720, Pod/x-29538720"
  })
  void aCronJobsRunsAreOneWorkload(String kind, String name, String expected) {
    assertThat(
            Payer.of(
                new Owner.InPod(
                    new PodFacts(
                        "u", "ml", "p", Map.of("team", "red"), kind, name, false, List.of()),
                    null,
                    false),
                "team",
                HoldersFixture.START))
        .isEqualTo(new Payer("red", "ml", expected));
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
                LongStream.of(row.used(), row.idle(), row.unmeasured(), row.unallocated())
                        .min()
                        .orElseThrow()
                    >= 0);
  }

  private void poll(long... seconds) {
    for (long at : seconds) {
      second = at;
      NodeView view = node.view(at);
      meter.count(view.time(), view, holders.advance(view, List.of(), Map.of()), List.of(), CONFIG);
    }
  }

  private static RowBuilder row(String team, String namespace, String workload) {
    return new RowBuilder(team, namespace, workload, "NVIDIA H100");
  }

  private List<UsageRow> rows() {
    return meter.snapshot(HoldersFixture.START).orElseThrow().account().days().get(0).rows();
  }

  private List<Double> used() {
    var series = new Series();
    meter.write(series);
    return series.families().stream()
        .flatMap(family -> family.samples.stream())
        .filter(sample -> sample.labelValues.containsAll(List.of("ml", "used")))
        .map(sample -> sample.value)
        .toList();
  }
}
