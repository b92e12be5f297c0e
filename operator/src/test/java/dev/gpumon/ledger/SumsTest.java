package dev.gpumon.ledger;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.gpumon.api.monitoring.UsageSpec;
import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.settings.Prices;
import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.ledger.Grouping.By;
import dev.gpumon.ledger.operator.TenantMonths;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.YearMonth;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** How accounts add up to days, and days to statements. */
class SumsTest {

  private static final LocalDate DAY = LocalDate.parse("2026-03-01");
  private static final Instant MIDNIGHT = LedgerTime.startOf(DAY);
  private static final Instant END = LedgerTime.startOf(DAY.plusDays(1));
  private static final List<String> MODELS = List.of("NVIDIA H100", "NVIDIA L40S", "NVIDIA L4");

  @Property(tries = 60, seed = "17")
  void rowsAddUpToCapacityInEveryGrouping(@ForAll long seed) {
    var random = new Random(seed);
    Map<String, GpuNode> knownNodes = new HashMap<>();
    var sum = new DaySum(DAY, END, knownNodes);
    long capacity = 0;
    for (int node = 0; node < 6; node++) {
      int born = random.nextInt(40_000);
      String model = MODELS.get(random.nextInt(3));
      knownNodes.put(
          "n" + node, new GpuNode("n" + node, model, 8, MIDNIGHT.plusSeconds(born), END, true));
      capacity += 8L * (86_400 - born);
      // Accounts leave gaps, and some are written twice under two names.
      for (int at = born + random.nextInt(5000), length = 1 + random.nextInt(30_000);
          at + length <= 86_400;
          at += length + random.nextInt(5000)) {
        long used = random.nextInt(4 * length);
        NodeAccount.Part part =
            part(
                at,
                length,
                new RowBuilder("", "ns-" + random.nextInt(3), "Job/" + random.nextInt(9), model)
                    .used(used)
                    .underused(4L * length - used)
                    .illegal(7)
                    .joules(9)
                    .build(),
                new RowBuilder(UsageRow.UNALLOCATED, "", "", model)
                    .unallocated(4L * length)
                    .build());
        for (int copies = 1 + random.nextInt(2); copies > 0; copies--) {
          sum.add("n" + node, 8, part);
        }
      }
    }
    UsageDay day =
        sum.finish(
            null,
            true,
            settings("USD", "H100", "2.90"),
            Map.of("ns-0", team("red"), "ns-1", team("red")),
            true);
    Set<BigDecimal> totals = new HashSet<>();
    for (By by : By.values()) {
      Statement statement = statement(List.of(by), day);
      assertThat(
              statement.lines().stream().mapToLong(line -> line.usage().seconds().capacity()).sum())
          .isEqualTo(capacity);
      totals.add(Statement.totals(statement.lines()).get(0).usage().price().stripTrailingZeros());
    }
    assertThat(totals).hasSize(1);
  }

  @Property(tries = 60, seed = "17")
  void foldingChangesNoTotalAndKeepsTheLargest(@ForAll long seed) {
    var random = new Random(seed);
    var rows = new RowSums();
    for (int i = 0; i < 300; i++) {
      rows.add(
          new RowBuilder(
                  "t" + random.nextInt(1 + i),
                  "ns" + random.nextInt(1 + i),
                  "Job/" + i,
                  MODELS.get(i % 3))
              .used(random.nextInt(1000))
              .underused(i == 7 ? 9000 : 1)
              .unmeasured(2)
              .illegal(random.nextInt(9))
              .joules(3)
              .build());
    }
    Function<List<UsageRow>, Map<String, UsageRow>> byModel =
        all ->
            all.stream()
                .map(row -> row.under(new UsageRow.Key("", "", "", row.model())))
                .collect(toMap(UsageRow::model, row -> row, UsageRow::plus));
    Map<String, UsageRow> before = byModel.apply(rows.sorted());
    rows.fold(40, 8000);
    List<UsageRow> folded = rows.sorted();
    assertThat(byModel.apply(folded)).isEqualTo(before);
    assertThat(StoredSize.ofAll(folded)).isLessThanOrEqualTo(8000);
    assertThat(folded).anyMatch(row -> row.workload().equals("Job/7"));
  }

  @Test
  void aClockThatWasWrongAtBootCostsTheEarlierAccountNothing() {
    var row = new RowBuilder("", "ml", "Job/a", "T4").used(43_200).build();
    List<NodeAccount.Part> parts = List.of(part(0, 43_200, row), part(25_200, 61_200, row));
    for (int first : List.of(0, 1)) {
      var sum = new DaySum(DAY, END, Map.of());
      sum.add("n", 1, parts.get(first));
      sum.add("n", 1, parts.get(1 - first));
      assertThat(sum.finish(null, true, settings("USD", "T4", "1"), Map.of(), true).usage())
          .extracting(UsageRow::used)
          .containsExactly(86_400L);
    }
  }

  @Test
  void aPodsLabelNamesItsTeamOnlyInASharedNamespace() {
    var sum = new DaySum(DAY, END, Map.of());
    sum.add(
        "n",
        3,
        part(
            0,
            86_400,
            row("vision", "speech", "Job/a", 86_400),
            row("vision", "lab", "Job/b", 86_400),
            row("", "lab", "Job/c", 86_400)));
    assertThat(
            sum.finish(null, true, sharing("lab"), Map.of("speech", team("hearing")), true).usage())
        .extracting(UsageRow::workload, UsageRow::team)
        .containsExactlyInAnyOrder(
            tuple("Job/a", "hearing"), tuple("Job/b", "vision"), tuple("Job/c", "lab"));
  }

  @Test
  void aNamespaceWithEndlessTeamsAndLongNamesCostsNoOtherItsTeam() {
    var sum = new DaySum(DAY, END, Map.of());
    sum.add(
        "a",
        8,
        part(
            0,
            86_400,
            IntStream.range(0, 9000)
                .mapToObj(i -> row("t".repeat(58) + i, "lab", "<".repeat(95) + i, 70))
                .toArray(UsageRow[]::new)));
    sum.add(
        "b",
        1,
        part(
            0,
            86_400,
            IntStream.range(0, 3000)
                .mapToObj(i -> row("", "ns-" + i, "Job/a", 1))
                .toArray(UsageRow[]::new)));
    UsageDay day = sum.finish(null, true, sharing("lab"), Map.of(), false);

    assertThat(StoredSize.of(day)).isLessThan(1_400_000);
    assertThat(
            day.usage().stream()
                .filter(row -> row.team().startsWith("ns-") && row.team().equals(row.namespace()))
                .count())
        .isEqualTo(3000);
    assertThat(day.usage().stream().mapToLong(UsageRow::allocated).sum())
        .isEqualTo(9000 * 70 + 3000);
    assertThat(statement(List.of(By.TEAM), day).missing())
        .anyMatch(note -> note.contains("instead of their team"));
  }

  @Test
  void aClockThatIsSetForwardAfterBootBillsNothingFromBeforeTheNodeWasMade() {
    var sum =
        new DaySum(
            DAY, END, Map.of("n", new GpuNode("n", "T4", 1, END.minusSeconds(30), END, true)));
    sum.add("n", 1, part(75_600, 10_800, row("", "ml", "Job/a", 24)));
    assertThat(sum.finish(null, true, sharing(), Map.of(), true).usage())
        .extracting(UsageRow::team, UsageRow::capacity)
        .containsExactly(tuple(UsageRow.UNSEEN, 6L), tuple("ml", 24L));
  }

  @ParameterizedTest
  @CsvSource({
    "H200, NVIDIA GH200 480GB, false",
    "B200, NVIDIA GB200, false",
    "00, NVIDIA H100, false",
    "H200, NVIDIA H200 NVL, true",
    "80GB, NVIDIA A100-SXM4-80GB, true",
    "A6000, NVIDIA RTX A6000, true"
  })
  void aPriceFitsOnlyFromTheStartOfAWordOrANumber(String part, String model, boolean fits) {
    assertThat(
            Prices.of("", List.of(new UsageSpec.Price(part, "1"))).forCard(model, "").isPresent())
        .isEqualTo(fits);
  }

  private static UsageRow row(String team, String namespace, String workload, long used) {
    return new RowBuilder(team, namespace, workload, "T4").used(used).build();
  }

  private static UsageSettings sharing(String... namespaces) {
    return UsageSettings.of(
        new UsageSpec(null, null, null, null, null, List.of(namespaces), null, null, null), null);
  }

  @Test
  void aSecondTooManyFromRoundingIsTakenFromOneRow() {
    var sum = new DaySum(DAY, END, Map.of());
    assertThat(
            sum.add(
                "n",
                1,
                part(0, 86_400, row("", "ci", "Job/a", 100), row("", "ml", "Job/b", 86_301))))
        .isTrue();
    assertThat(sum.finish(null, true, sharing(), Map.of(), true).usage())
        .contains(row("ci", "ci", "Job/a", 100));
  }

  @Test
  void aSilentNodeThatLeavesKeepsItsUnseenHours() {
    Instant noon = MIDNIGHT.plusSeconds(43_200);
    UsageDay open =
        new DaySum(DAY, noon, Map.of("n", new GpuNode("n", "T4", 2, Instant.EPOCH, noon, false)))
            .finish(null, true, settings("USD", "T4", "1"), Map.of(), false);
    assertThat(
            new DaySum(DAY, END, Map.of())
                .finish(open, true, settings("USD", "T4", "1"), Map.of(), true)
                .usage())
        .containsExactly(new RowBuilder(UsageRow.UNSEEN, "", "", "T4").unseen(86_400).build());
  }

  @Test
  void aModelWithNoPriceHasNoCostAndTheTotalSaysSo() {
    Statement statement = statement(List.of(By.MODEL), day("USD", "L4", "0.10"));
    assertThat(statement.lines())
        .extracting(line -> line.names().get(0) + " " + line.usage().cost())
        .containsExactly("NVIDIA H100 null", "NVIDIA L40S null", "NVIDIA L4 0.30");
    assertThat(statement.missing())
        .singleElement()
        .asString()
        .contains("3.00 of NVIDIA H100, 3.00 of NVIDIA L40S");
  }

  @Test
  void theLongestMatchCountsAndCurrenciesAreNotAdded() {
    assertThat(
            Prices.of(
                    "",
                    List.of(
                        new UsageSpec.Price("a100", "1"),
                        new UsageSpec.Price("A100-SXM4-80GB", "2")))
                .forCard("NVIDIA A100-SXM4-80GB", ""))
        .contains(new BigDecimal("2"));
    Statement statement =
        statement(List.of(By.TEAM), day("USD", "NVIDIA", "1"), day("EUR", "NVIDIA", "2"));
    assertThat(Statement.totals(statement.lines()))
        .extracting(total -> total.usage().cost() + " " + total.currency())
        .containsExactly("18.00 EUR", "9.00 USD");
  }

  @Test
  void aNamespacesLabelComesBeforeItsPodsUnlessItIsSharedAndOutlivesIt() {
    Map<String, String> ofPod = Map.of("project", "pods", "queue", "fast");
    var facts = new NamespaceFacts("", "red", Map.of("project", "theirs"));
    UsageDay day = null;
    for (var namespaces :
        List.of(Map.of("lab", facts, "ml", facts), Map.<String, NamespaceFacts>of())) {
      var sum = new DaySum(DAY, END, Map.of());
      sum.add(
          "n",
          2,
          part(0, 60, labelled("lab", "Job/a", ofPod, 60), labelled("ml", "Job/a", ofPod, 60)));
      day = sum.finish(day, true, sharing("lab"), namespaces, namespaces.isEmpty());
    }

    assertThat(day.usage())
        .extracting(row -> row.key().labels())
        .containsExactly(ofPod, Map.of("project", "theirs", "queue", "fast"));
  }

  @Test
  void aLabelThatIsAddedAfterMidnightDoesNotCountForTheDayBefore() {
    UsageDay day = null;
    for (var labels : List.of(Map.<String, String>of(), Map.of("project", "new"))) {
      var sum = new DaySum(DAY, END, Map.of());
      sum.add("n", 1, part(0, 60, row("", "ml", "Job/a", 60)));
      day =
          sum.finish(
              day, true, sharing(), Map.of("ml", new NamespaceFacts("", "ml", labels)), false);
    }

    assertThat(day.usage().get(0).key().labels()).isEmpty();
  }

  @Test
  void endlessLabelsAndPoolsCostNoTeamItsHoursAndNoPoolItsPrice() {
    var sum = new DaySum(DAY, END, Map.of());
    for (int node = 0; node < 6000; node++) {
      Map<String, String> labels = Map.of("a".repeat(200), "run-" + node);
      UsageRow row = labelled("ml", "Job/" + node, labels, node == 0 ? 1 : 60);
      sum.add("n" + node, 1, part(0, 60, row.under(row.key().withPool("pool-" + node))));
    }
    var price = new UsageSpec.Price("T4", "1", "pool-0");
    var spec = new UsageSpec(null, null, null, List.of(price), null, null, null, "pool", null);

    UsageDay day = sum.finish(null, true, UsageSettings.of(spec, null), Map.of(), true);

    assertThat(StoredSize.of(day)).isLessThan(1_300_000);
    assertThat(day.lookup().pools()).hasSize(66).contains("pool-0", UsageRow.OTHER);
    assertThat(day.lookup().labelSets()).contains(Map.of("a".repeat(200), UsageRow.OTHER));
    assertThat(day.usage()).allMatch(row -> row.team().equals("ml"));
    assertThat(day.usage().stream().mapToLong(UsageRow::used).sum()).isEqualTo(5999 * 60 + 1);
  }

  @Test
  void anOlderAgentsHoursAndUnseenHoursGetTheNodesPoolAndTheDaySaysThatItIsMixed() {
    var node = new GpuNode("n", "T4", 1, Instant.EPOCH, END, false).inPool("spot");
    var sum = new DaySum(DAY, END, Map.of("n", node));
    NodeAccount.Part ofNow =
        part(0, 600, new RowBuilder("", "ml", "Job/a", "T4").underused(600).build());
    sum.add(
        "n", 1, new NodeAccount.Part(ofNow.day(), ofNow.from(), ofNow.until(), ofNow.rows(), null));

    UsageDay day = sum.finish(null, true, sharing(), Map.of(), true);

    assertThat(day.usage())
        .extracting(UsageRow::team, UsageRow::pool, UsageRow::capacity)
        .containsExactly(tuple(UsageRow.UNSEEN, "spot", 85_800L), tuple("ml", "spot", 600L));
    assertThat(day.allInFormat2()).isFalse();
    assertThat(day.version()).isOne();
  }

  @Test
  void aTenantsManyWorkloadsAreFoldedAndStillAddUpToWhatTheLedgerBills() {
    UsageDay day =
        UsageDay.whole(DAY, "USD", List.of(new UsageSpec.Price("T4", "0.35")))
            .withUsage(
                IntStream.range(0, 300)
                    .mapToObj(i -> labelled("ml", "Job/" + i, Map.of("run", "r" + i), 7 + i))
                    .toList());
    NamespaceStatus.Month month =
        TenantMonths.of(YearMonth.from(DAY), List.of(day)).get("ml").get(0);
    var own = new Statement(List.of(Grouping.byLabel("run")), new Statement.Selection("ml", null));

    own.add("c", month, Prices.NONE);

    assertThat(month.workloads()).hasSize(101).anyMatch(row -> "Job/299".equals(row.workload()));
    assertThat(own.lines())
        .extracting(line -> line.names().get(0))
        .contains("r299", "r210", "(other)");
    PricedUsage billed = statement(List.of(By.TEAM), day).lines().get(0).usage();
    assertThat(Statement.totals(own.lines()).get(0).usage())
        .extracting(PricedUsage::cost, usage -> usage.seconds().used())
        .containsExactly(billed.cost(), billed.seconds().used());
    assertThat(own.prices())
        .extracting(price -> price.rate().perHour())
        .containsExactly(new BigDecimal("0.35"));
  }

  private static NamespaceFacts team(String name) {
    return new NamespaceFacts("", name, Map.of());
  }

  private static UsageRow labelled(
      String namespace, String workload, Map<String, String> labels, long used) {
    return new RowBuilder(new UsageRow.Key("", namespace, workload, "T4", "", labels))
        .used(used)
        .build();
  }

  @Test
  void aTenantGetsThisMonthFirstEvenIfItIsEmpty() {
    assertThat(
            TenantMonths.of(
                    YearMonth.parse("2026-04"),
                    List.of(TenantMonths.reduced(day("USD", "H100", "2.90"))))
                .get("ml"))
        .extracting(NamespaceStatus.Month::month, NamespaceStatus.Month::allocatedHours)
        .containsExactly(tuple("2026-04", 0.0), tuple("2026-03", 9.0));
  }

  /** Three hours of each model. */
  private static UsageDay day(String currency, String model, String price) {
    var sum = new DaySum(DAY, END, Map.of());
    MODELS.forEach(
        each ->
            sum.add(
                each,
                1,
                part(
                    0,
                    10_800,
                    new RowBuilder("", "ml", "Job/a", each).used(3600).underused(7200).build())));
    return sum.finish(null, true, settings(currency, model, price), Map.of(), true);
  }

  private static NodeAccount.Part part(int start, int length, UsageRow... rows) {
    return NodeAccount.Part.of(
        DAY.toString(),
        MIDNIGHT.plusSeconds(start).toString(),
        MIDNIGHT.plusSeconds(start + (long) length).toString(),
        List.of(rows));
  }

  private static UsageSettings settings(String currency, String model, String price) {
    return UsageSettings.of(
        new UsageSpec(
            null,
            null,
            currency,
            List.of(new UsageSpec.Price(model, price)),
            null,
            null,
            null,
            null,
            null),
        null);
  }

  private static Statement statement(List<By> groups, UsageDay... days) {
    var statement = new Statement(Grouping.of(groups.toArray(By[]::new)), Statement.Selection.ALL);
    Stream.of(days).forEach(day -> statement.add(new PricedDay("c", day, Prices.NONE)));
    return statement;
  }
}
