package dev.gpumon.ledger.operator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.monitoring.UsageSpec;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.Timings;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.ledger.DaySum;
import dev.gpumon.ledger.LedgerStore;
import dev.gpumon.ledger.LedgerTime;
import dev.gpumon.ledger.RowBuilder;
import dev.gpumon.reconcile.ManualClock;
import dev.gpumon.reconcile.PartReport;
import dev.gpumon.reconcile.Result;
import dev.gpumon.reconcile.SnapshotBuilder;
import io.fabric8.kubernetes.api.model.StatusBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.LocalDate;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

class LedgerPartTest {
  private final ManualClock clock = new ManualClock();
  private final FakeStore store = new FakeStore();
  private final SnapshotBuilder cluster =
      new SnapshotBuilder().reporting("n", SnapshotBuilder.cleanReport());
  private int fingerprint;
  private final LedgerPart part =
      new LedgerPart(
          store,
          () -> fingerprint,
          new Bookkeeper(store, clock::instant, () -> {}),
          new NamespaceCache(settings -> Map.of()),
          clock,
          Timings.fromSystemProperties());

  @Test
  void aPassRunsOnlyWhenAnAccountOrTheSettingsHaveChangedOrThePeriodIsOver() {
    assertThat(reasonAfter(0)).isEqualTo("Recording");
    reasonAfter(10);
    assertThat(store.passes).isEqualTo(1);

    fingerprint++;
    reasonAfter(9);
    assertThat(store.passes).isEqualTo(1);
    reasonAfter(1);
    assertThat(store.passes).isEqualTo(2);

    cluster.spec("{usage: {currency: EUR}}");
    reasonAfter(1);
    assertThat(store.passes).isEqualTo(3);

    reasonAfter(DaySum.PERIOD.toSeconds());
    assertThat(store.passes).isEqualTo(4);
  }

  @Test
  void daysOverTheRetentionCauseNoMorePassesUntilTheyArePruned() {
    cluster.spec("{usage: {retentionDays: 4}}");
    List<LocalDate> old = LocalDate.of(2020, 1, 1).datesUntil(LocalDate.of(2020, 1, 10)).toList();
    old.forEach(day -> store.closedByDay.put(day, true));
    reasonAfter(0);
    reasonAfter(10);
    int passes = store.passes;

    assertThat(reasonAfter(10)).isEqualTo("OverRetention");
    assertThat(reasonAfter(10)).isEqualTo("OverRetention");
    assertThat(store.passes).isEqualTo(passes);

    old.subList(0, 5).forEach(store::delete);
    assertThat(reasonAfter(10)).isEqualTo("Recording");
  }

  @Test
  void aDayThatCouldNotBeWrittenIsRetriedAfterAPauseAndNotAtEveryCheck() {
    store.writeFailure = new KubernetesClientException("etcd is full");
    assertThat(reasonAfter(0)).isEqualTo("DayNotWritten");
    store.writeFailure = null;

    assertThat(reasonAfter(10)).isEqualTo("DayNotWritten");
    assertThat(reasonAfter(10)).isEqualTo("DayNotWritten");
    assertThat(store.passes).isEqualTo(1);
    assertThat(reasonAfter(10)).isEqualTo("Recording");
  }

  @Test
  void aFailedPassFailsThePartUntilItsRetryAndDoesNotHoldUpTheTenants() {
    assertThat(part.months()).isNull();
    store.readFailure = new KubernetesClientException("forbidden");
    assertThat(Result.of(() -> reasonAfter(0))).isEqualTo(new Result.Failed<>("forbidden"));
    assertThat(part.months()).isEmpty();
    store.readFailure = null;

    assertThat(Result.of(() -> reasonAfter(29))).isEqualTo(new Result.Failed<>("forbidden"));
    assertThat(reasonAfter(1)).isEqualTo("Recording");
  }

  @Test
  void eachTeamsMonthSoFarIsExported() {
    LocalDate today = LedgerTime.dayOf(clock.instant());
    for (LocalDate day : List.of(today.withDayOfMonth(1).minusDays(1), today)) {
      store.write(
          UsageDay.whole(day, "EUR", List.of(new UsageSpec.Price("H100", "2.50")))
              .withUsage(
                  List.of(
                      new RowBuilder("vision", "a", "Job/a", "H100").used(3600).idle(3600).build(),
                      new RowBuilder("vision", "b", "Job/b", "T4").used(1800).build(),
                      new RowBuilder(UsageRow.UNALLOCATED, "", "", "H100")
                          .unallocated(60)
                          .build())),
          null);
    }

    assertThat(part.run(cluster.build()).samples())
        .containsExactlyInAnyOrder(
            new PartReport.Sample(Metric.TEAM_HOURS, List.of("vision"), 2.5),
            new PartReport.Sample(Metric.TEAM_COST, List.of("vision", "EUR"), 5),
            new PartReport.Sample(Metric.TEAM_UNPRICED_HOURS, List.of("vision"), 0.5));
  }

  @Test
  void aMissingCrdIsNamed() {
    store.readFailure = new KubernetesClientException(new StatusBuilder().withCode(404).build());

    assertThat(reasonAfter(0)).isEqualTo("CrdMissing");
  }

  @Test
  void noPassRunsWhileSuspendedOrDisabled() {
    cluster.spec("{suspend: true}");
    assertThat(reasonAfter(0)).isEqualTo("Suspended");

    assertThat(part.run(cluster.spec("{usage: {enabled: false}}").build()).conditions()).isEmpty();
    assertThat(store.passes).isZero();
  }

  private String reasonAfter(long seconds) {
    clock.advanceSeconds(seconds);
    return part.run(cluster.build()).conditions().get(0).reason();
  }

  /** Holds days and no accounts. Each pass reads the accounts once, which counts the passes. */
  private final class FakeStore implements LedgerStore {
    final NavigableMap<LocalDate, Boolean> closedByDay = new TreeMap<>();
    final Map<LocalDate, Day> days = new HashMap<>();
    KubernetesClientException readFailure;
    KubernetesClientException writeFailure;
    int passes;

    @Override
    public NavigableMap<LocalDate, Boolean> index() {
      if (readFailure != null) {
        throw readFailure;
      }
      return new TreeMap<>(closedByDay);
    }

    @Override
    public Optional<Day> read(LocalDate day) {
      return Optional.ofNullable(days.get(day));
    }

    @Override
    public void write(UsageDay day, String version) {
      if (writeFailure != null) {
        throw writeFailure;
      }
      days.put(LocalDate.parse(day.day()), new Day(day, "1", clock.instant()));
      closedByDay.put(LocalDate.parse(day.day()), day.closed());
    }

    @Override
    public void delete(LocalDate day) {
      days.remove(day);
      closedByDay.remove(day);
    }

    @Override
    public void accounts(Consumer<Account> each) {
      passes++;
    }

    @Override
    public void markUncounted(String account, LocalDate today) {}

    @Override
    public void deleteAccounts(LocalDate lastDay) {}
  }
}
