package dev.gpumon.ledger.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.entry;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.monitoring.UsageSpec;
import dev.gpumon.api.usage.GpuUsage;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.input.InputFile;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.ledger.BillingPeriod;
import dev.gpumon.ledger.RowBuilder;
import dev.gpumon.testing.CommandRun;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What gpumon usage prints of saved ledgers, and which options and files it refuses. */
class UsageTest {

  private static final LocalDate MONDAY = LocalDate.parse("2025-11-03");
  private static final long HOUR = 3600;

  /**
   * Ten hours each: a reserved and a spot card are held, a third is free, and a fourth is broken.
   */
  private static final List<UsageRow> ROWS =
      List.of(
          row("vision", "JobSet/train", "", Map.of("project", "cats"))
              .used(8 * HOUR)
              .underused(HOUR)
              .idle(HOUR)
              .build(),
          row("speech", "Notebook/lab", "spot", Map.of()).idle(10 * HOUR).build(),
          new RowBuilder(UsageRow.UNALLOCATED, "", "", "NVIDIA H100")
              .unallocated(10 * HOUR)
              .build(),
          new RowBuilder(UsageRow.UNAVAILABLE, "", "", "NVIDIA H100")
              .unavailable(10 * HOUR)
              .build());

  @TempDir Path dir;

  @Test
  void theTableHasOnlyAllocatedHoursUnderAllocatedAndPricesEachPool() {
    CommandRun run = usage(file(day("frankfurt", MONDAY, "USD", ROWS)), "--spread");

    assertThat(run.code()).isZero();
    assertThat(run.out())
        .isEqualTo(
            """
            TEAM            HOURS   ALLOCATED   USED   UNDERUSED   IDLE    COST    SPREAD   CHARGE   IDLE COST
            speech          10.00   10.00       0.00   0.00        10.00   11.00   14.50    25.50    11.00
            vision          10.00   10.00       8.00   1.00        1.00    29.00   14.50    43.50    2.90
            (unallocated)   10.00   -           -      -           -       29.00   -29.00   -        -
            (unavailable)   10.00   -           -      -           -       29.00   -        -        -
            Total           40.00   20.00       8.00   1.00        11.00   98.00   0.00     -        13.90

            GPU hours, 2025-11-03 to 2025-11-03; costs in USD.
            Cluster frankfurt; availability 75.00%.
            """);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --by=pool --team=speech                          | spot 11.0
          --by=label:project --team=vision                 | cats 29.0
          --by=label:project -n=speech                     | (none) 11.0
          --by=week --team=speech                          | 2025-W45 11.0
          --by=month --team=speech                         | 2025-11 11.0
          --by=cluster --team=speech                       | frankfurt 11.0
          --by=team --team=speech --price=H100=2           | speech 20.0
          --by=team --team=speech --price=H100@spot=0.5    | speech 5.0
          --by=team --team=vision --price=H100@spot=0.5    | vision 29.0
          """)
  void linesAreGroupedSelectedAndPriced(String options, String expected) {
    JsonNode rows =
        json(usage(file(day("frankfurt", MONDAY, "USD", ROWS)), (options + " -o=json").split(" ")))
            .get("rows");

    assertThat(rows).hasSize(1);
    assertThat(rows.get(0).elements().next().asText() + " " + rows.get(0).get("cost").asDouble())
        .isEqualTo(expected);
  }

  @Test
  void aTeamsShareOfTheUnallocatedCostDoesNotDependOnWhoElseIsListed() {
    CommandRun run =
        usage(file(day("frankfurt", MONDAY, "USD", ROWS)), "--spread", "--team=vision", "-o=json");

    assertThat(json(run).at("/total/spreadCost").asDouble()).isEqualTo(14.5);
  }

  @Test
  void theCsvStandsAloneAndKeepsTextAsText() {
    List<UsageRow> rows =
        List.of(
            row("=1+1", "Job/a", "spot", Map.of()).used(HOUR).build(),
            new RowBuilder(UsageRow.UNSEEN, "", "", "T4").unseen(HOUR / 2).build());

    CommandRun run = usage(file(day("frankfurt", MONDAY, "USD", rows)), "--by=day,team", "-o=csv");

    String end =
        ",false,The cost leaves out hours that have no price: 0.50 of T4. Set spec.usage.prices, or"
            + " give --price.";
    assertThat(run.out().replace("\"", "").lines())
        .containsExactly(
            "day,team,state,capacityHours,allocatedHours,usedHours,idleHours,unmeasuredHours,unallocatedHours,unseenHours,illegalHours,kilowattHours,cost,idleCost,unpricedHours,currency,underusedHours,unavailableHours,underusedCost,cluster,from,to,prices,complete,notes",
            "2025-11-03,'=1+1,allocated,1.0000,1.0000,1.0000,0.0000,0.0000,0.0000,0.0000,0.0000,,1.10,0.00,0.0000,USD,0.0000,0.0000,0.00,frankfurt,2025-11-03,2025-11-03,NVIDIA"
                + " H100 in pool spot: 1.10"
                + end,
            "2025-11-03,(unseen),unseen,0.5000,0.0000,0.0000,0.0000,0.0000,0.0000,0.5000,0.0000,,,,0.5000,,0.0000,0.0000,,frankfurt,2025-11-03,2025-11-03,"
                + end);
    assertThat(run.code()).isEqualTo(3);
  }

  @Test
  void thePageCanBeByAnotherPayerAndExplainsItsSpread() {
    Path file = file(day("frankfurt", MONDAY, "USD", ROWS));

    assertThat(usage(file, "--by=namespace", "--spread", "-o=html").out())
        .contains(
            "Cost by namespace", ">Namespace<", ">Charge<", ">43.50<", "is spread over the rows")
        .doesNotContain("Nobody pays for unallocated");
    assertThat(usage(file, "-o=html").out())
        .contains("Cost by team", "Nobody pays for unallocated")
        .doesNotContain(">Charge<", ">Unmeasured<", ">Illegal<");
    assertThat(usage(file, "--spread", "-o=csv").out())
        .contains(",spreadCost,charge,", ",14.50,43.50,", ",-29.00,,");
  }

  @ParameterizedTest
  @CsvSource({"2027-01-01, 2026-12-01, 2026-12-31", "2028-03-31, 2028-02-01, 2028-02-29"})
  void theLastMonthIsTheOneBeforeThis(LocalDate today, LocalDate first, LocalDate last) {
    var options = new PeriodOptions();
    options.month = "last";

    assertThat(options.period(today))
        .extracting(BillingPeriod::first, BillingPeriod::last)
        .containsExactly(first, last);
  }

  @ParameterizedTest
  @CsvSource({"table", "csv", "json", "html"})
  void aPeriodThatHasEndedWithoutAllItsDaysIsWrittenAndExitsWithThree(String format) {
    Path file = file(day("frankfurt", MONDAY, "USD", ROWS));

    CommandRun some =
        CommandRun.gpumon("usage", "--ledger=" + file, "--month=2025-11", "-o=" + format);
    CommandRun none =
        CommandRun.gpumon("usage", "--ledger=" + file, "--month=2025-10", "-o=" + format);
    CommandRun running =
        CommandRun.gpumon(
            "usage",
            "--ledger=" + file,
            "--from=" + MONDAY,
            "--to=" + LocalDate.now(ZoneOffset.UTC).plusDays(1),
            "-o=" + format);

    assertThat(some.out()).contains("1 of its 30 days", "frankfurt", "2025-11-30");
    assertThat(none.out()).contains("no day of this period", "2025-10-31");
    assertThat(List.of(some.code(), none.code(), running.code())).containsExactly(3, 3, 0);
  }

  @Test
  void aClusterCountsOnceAndCurrenciesAreNeverAdded() {
    Path frankfurt = file(day("frankfurt", MONDAY, "EUR", ROWS));
    Path again =
        file(
            day("frankfurt", MONDAY, "EUR", ROWS),
            day("frankfurt", MONDAY.plusDays(1), "EUR", ROWS));
    Path ohio = file(day("ohio", MONDAY, "USD", ROWS));

    JsonNode bill =
        json(usage(frankfurt, "--ledger=" + ohio, "--ledger=" + again, "--team=speech", "-o=json"));

    assertThat(bill.get("clusters")).map(JsonNode::asText).containsExactly("frankfurt", "ohio");
    assertThat(bill.get("rows"))
        .map(row -> row.get("cost").asDouble() + " " + row.get("currency").asText())
        .containsExactly("11.0 EUR", "11.0 USD");
    assertThat(bill.at("/total/allocatedHours").asDouble()).isEqualTo(20);
    assertThat(bill.at("/total/cost").isNull()).isTrue();
    assertThat(bill.get("totalByCurrency")).hasSize(2);
    assertThat(bill.get("notes").toString()).contains("counts once");
  }

  @Test
  void twoClustersThatWentOnFromOneBackupStayTwoAndItsDaysCountOnce() {
    LocalDate tuesday = MONDAY.plusDays(1);
    Path original = file(day("a", MONDAY, "USD", ROWS), day("a", tuesday, "USD", ROWS));
    Path copy = file(day("a", MONDAY, "USD", ROWS), day("b", tuesday, "USD", ROWS));

    CommandRun run =
        CommandRun.gpumon(
            "usage",
            "--ledger=" + copy,
            "--ledger=" + original,
            "--from=" + MONDAY,
            "--to=" + tuesday,
            "--by=cluster",
            "--team=speech");

    assertThat(run.out())
        .containsPattern("\na +20.00 ")
        .containsPattern("\nb +10.00 ")
        .contains("restored from a backup");
    assertThat(run.code()).isEqualTo(3);
  }

  @Test
  void idleTimeOfFormat1ReadsAsUnderusedWithANoteAndClaimsNoAvailability() {
    Path backup =
        write(
            """
            {"apiVersion": "v1", "kind": "List", "items": [{"kind": "GpuUsage", "metadata": {"name": "2025-11-03"},
             "spec": {"version": 1, "day": "2025-11-03", "from": "2025-11-03T00:00:00Z", "until": "2025-11-04T00:00:00Z",
              "closed": true, "currency": "USD", "prices": [{"model": "T4", "perHour": "0.5"}],
              "rows": [{"team": "a", "namespace": "a", "workload": "Job/a", "model": "T4", "used": 3600, "idle": 7200}]}}]}
            """);

    CommandRun run = usage(backup, "--ledger=" + write(read(backup)), "-o=json");

    JsonNode bill = json(run);
    assertThat(Stream.of("allocatedHours", "usedHours", "underusedHours", "idleHours", "cost"))
        .map(field -> bill.get("total").get(field).asDouble())
        .containsExactly(3.0, 1.0, 2.0, 0.0, 1.5);
    assertThat(bill.get("availability").isNull()).isTrue();
    assertThat(run.out()).contains("counts idle time as underused");
    assertThat(run.code()).isZero();
  }

  @Test
  void focusHasTheMandatoryColumnsAndCostsThatArePriceTimesQuantity() {
    List<UsageRow> rows =
        List.of(
            row("4711", "JobSet/train", "spot", Map.of("project", "cats")).used(1234).build(),
            new RowBuilder("ml", "ml", "Job/unpriced", "T4").used(60).build());

    CommandRun run = usage(file(day("frankfurt", MONDAY, "USD", rows)), "-o=focus");

    List<List<String>> lines = run.out().lines().map(line -> List.of(line.split(",", -1))).toList();
    assertThat(lines).hasSize(2);
    Map<String, String> charge = new HashMap<>();
    IntStream.range(0, lines.get(0).size())
        .forEach(i -> charge.put(lines.get(0).get(i), lines.get(1).get(i)));
    assertThat(charge)
        .containsKeys(
            "BillingAccountId",
            "BillingAccountName",
            "ChargeDescription",
            "ServiceName",
            "InvoiceIssuerName",
            "ProviderName",
            "PublisherName")
        .contains(
            entry("BillingCurrency", "USD"),
            entry("SubAccountId", "4711"),
            entry("BillingPeriodStart", "2025-11-01T00:00:00Z"),
            entry("BillingPeriodEnd", "2025-12-01T00:00:00Z"),
            entry("ChargePeriodStart", "2025-11-03T00:00:00Z"),
            entry("ChargePeriodEnd", "2025-11-04T00:00:00Z"),
            entry("ChargeCategory", "Usage"),
            entry("ChargeClass", ""),
            entry("ServiceCategory", "Compute"),
            entry("PricingUnit", "GPU-Hours"),
            entry("PricingQuantity", "0.3428"),
            entry("ListUnitPrice", "1.10"),
            entry("Tags", "\"{\"\"project\"\":\"\"cats\"\"}\""));
    assertThat(Stream.of("Billed", "Effective", "List", "Contracted"))
        .map(kind -> charge.get(kind + "Cost"))
        .containsOnly("0.377080");
    assertThat(run.err()).contains("0.02 of T4");
    assertThat(run.code()).isEqualTo(3);
  }

  @Test
  void onlyTheWideTableKeepsALongNameWhole() {
    String name = "Deployment/" + "long-".repeat(17);
    Path file =
        file(day("c", MONDAY, "USD", List.of(row("ml", name, "", Map.of()).used(HOUR).build())));

    assertThat(usage(file, "--by=workload").out()).contains("..").doesNotContain(name);
    assertThat(usage(file, "--by=workload", "-o=wide").out()).contains(name);
  }

  @Test
  void byModelALineSaysWhoseItIsNotAndAPartialCostIsMarked() {
    UsageRow unseen = new RowBuilder(UsageRow.UNSEEN, "", "", "T4").unseen(HOUR / 2).build();

    assertThat(
            usage(file(day("c", MONDAY, "USD", List.of(ROWS.get(0), unseen))), "--by=model").out())
        .containsPattern("T4 \\(unseen\\) +0.50 ")
        .containsPattern("Total +10.50 +10.00 .* 29.00\\+");
  }

  @Test
  void thePageKeepsTextAsTextAndLoadsNothing() {
    UsageRow row = row("<b>\"", "<img src=x>/${title}", "", Map.of()).idle(2 * HOUR).build();

    assertThat(usage(file(day("<i>", MONDAY, "USD", List.of(row))), "-o=html").out())
        .contains(
            "/&lt;img src=x&gt;/${title}",
            "Cluster &lt;i&gt;",
            "&lt;b&gt;&quot;: 5.80 USD idle",
            "2025-11-03: 5.80 USD idle",
            "2.90 USD")
        .doesNotContain("<img", "<script", "href", "http:", "https:");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          "version":2      | "version":3        | a newer gpumon
          "used":28800     | "used":-1          | impossible figure
          "used":28800     | "used":"much"      | rows[0].used
          "pool":1         | "pool":9           | impossible figure
          "rows":          | "gone":            | rows are missing
          "2.90"           | "2,90"             | decimal number
          "USD"            | "dollars"          | currency
          "GpuUsage"       | "Pod"              | not a saved ledger
          "day":"2025-11-03" | "day":"2025-11-04" | do not make a day
          """)
  void aDamagedFileIsRefusedByName(String good, String bad, String error) {
    Path file = write(read(file(day("c", MONDAY, "USD", ROWS))).replace(good, bad));

    usage(file).assertRefused(file.toString(), error);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --month=2026-13                     | not a month
          --from=2026-02-30                   | not a day
          --from=2026-02-02 --to=2026-02-01   | after the last day
          --from=1900-01-01                   | longer than the limit
          --month=2026-01 --from=2026-01-01   | not both
          --price=H100                        | like H100=2.90
          --price=H100=2,90                   | decimal number
          --price=H100=1 --price=h100=2       | two prices
          --price=H100@=1                     | pool
          --by=label:                         | label key
          --by=team -o=focus                  | own groupings
          --by=team,model -o=html             | takes one of
          --by=day -o=html                    | takes one of
          --ledger=absent.json                | no such file
          --by=colour                         | --by
          """)
  void badInputIsRefusedByName(String options, String error) {
    CommandRun.gpumon((Object[]) ("usage " + options).split(" ", -1)).assertRefused(error);
  }

  private static RowBuilder row(
      String team, String workload, String pool, Map<String, String> labels) {
    return new RowBuilder(new UsageRow.Key(team, team, workload, "NVIDIA H100", pool, labels));
  }

  private static JsonNode day(
      String cluster, LocalDate date, String currency, List<UsageRow> rows) {
    List<UsageSpec.Price> prices =
        List.of(new UsageSpec.Price("H100", "2.90"), new UsageSpec.Price("H100", "1.10", "spot"));
    var object = new GpuUsage();
    object.setMetadata(new ObjectMetaBuilder().withName(date.toString()).build());
    object.setSpec(UsageDay.whole(date, currency, prices).withUsage(rows));
    JsonNode json = Kube.SERIALIZATION.convertValue(object, JsonNode.class);
    json.withObject("/spec/format2").put("cluster", cluster).put("clusterId", "uid-" + cluster);
    return json;
  }

  /** As kubectl prints them. */
  private Path file(JsonNode... days) {
    ObjectNode list = Documents.JSON.createObjectNode().put("kind", "List");
    list.putArray("items").addAll(List.of(days));
    return write(list.toString());
  }

  private Path write(String text) {
    return assertDoesNotThrow(
        () -> Files.writeString(Files.createTempFile(dir, "ledger", ".json"), text));
  }

  private static String read(Path file) {
    return InputFile.read(file);
  }

  private static CommandRun usage(Path file, String... options) {
    return CommandRun.gpumon(
        Stream.concat(
                Stream.of("usage", "--ledger=" + file, "--from=" + MONDAY, "--to=" + MONDAY),
                Stream.of(options))
            .toArray());
  }

  private static JsonNode json(CommandRun run) {
    return Kube.SERIALIZATION.unmarshal(run.out(), JsonNode.class);
  }
}
