package dev.gpumon.ledger.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.monitoring.UsageSpec;
import dev.gpumon.api.settings.Prices;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.ledger.BillingPeriod;
import dev.gpumon.ledger.RowBuilder;
import dev.gpumon.ledger.Statement;
import dev.gpumon.testing.CommandRun;
import java.time.YearMonth;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What gpumon usage prints of one day, and which options it refuses. */
class UsageTest {

  private static final UsageDay DAY =
      day(
          List.of(
              new RowBuilder("=1+1", "ml", "<img src=x>/${title}", "H100")
                  .used(3600)
                  .idle(7200)
                  .build(),
              new RowBuilder(UsageRow.UNSEEN, "", "", "T4").unseen(1800).build()));

  @Test
  void theCsvKeepsTextAsTextAndLeavesAnUnknownCostEmpty() {
    var listing = new UsageListing(statement(Statement.By.DAY, Statement.By.TEAM));
    CommandRun run = CommandRun.printed(Format.CSV, output -> listing.printCsv(output, List.of()));
    assertThat(run.out().lines().skip(1))
        .containsExactly(
            "2026-11-02,'=1+1,allocated,3.0000,3.0000,1.0000,2.0000,0.0000,0.0000,0.0000,0.0000,,8.70,5.80,0.0000,USD",
            "2026-11-02,(unseen),unseen,0.5000,0.0000,0.0000,0.0000,0.0000,0.0000,0.5000,0.0000,,,,0.5000,");
  }

  @Test
  void byModelALineSaysWhoseItIsNotAndAPartialCostIsMarked() {
    var listing = new UsageListing(statement(Statement.By.MODEL));
    CommandRun run =
        CommandRun.printed(Format.TABLE, output -> listing.printTable(output, "Hours", List.of()));
    assertThat(run.out())
        .containsPattern("T4 \\(unseen\\) +0.50 ")
        .containsPattern("Total +3.50 .* 8.70\\+");
  }

  @Test
  void onlyTheWideTableKeepsALongNameWhole() {
    String name = "Deployment/" + "long-".repeat(20);
    var statement = new Statement(List.of(Statement.By.WORKLOAD), null, Prices.NONE);
    statement.add(day(List.of(new RowBuilder("ml", "ml", name, "H100").used(3600).build())));
    Consumer<Output> table =
        output -> new UsageListing(statement).printTable(output, "Hours", List.of());

    assertThat(CommandRun.printed(Format.TABLE, table).out()).contains("..").doesNotContain(name);
    assertThat(CommandRun.printed(Format.WIDE, table).out()).contains(name);
  }

  @Test
  void thePageKeepsTextAsTextAndLoadsNothing() {
    var page = new UsagePage(null, Prices.NONE);
    page.add(DAY);
    assertThat(page.html("Hours", BillingPeriod.of(YearMonth.of(2026, 11)), List.of("<b>note")))
        .contains("ml/&lt;img src=x&gt;/${title}", "&lt;b&gt;note", "2026-11-02: 2.00 hours idle")
        .doesNotContain("<img", "<script", "href", "http:", "https:");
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
          --by=colour                         | --by
          """)
  void badInputIsRefusedByName(String options, String error) {
    CommandRun.gpumon((Object[]) ("usage " + options).split(" ", -1)).assertRefused(error);
  }

  private static Statement statement(Statement.By... groups) {
    var statement = new Statement(List.of(groups), null, Prices.NONE);
    statement.add(DAY);
    return statement;
  }

  private static UsageDay day(List<UsageRow> rows) {
    return new UsageDay(
        1,
        "2026-11-02",
        "2026-11-02T00:00:00Z",
        "2026-11-03T00:00:00Z",
        true,
        "USD",
        List.of(new UsageSpec.Price("H100", "2.90")),
        rows,
        /* teams= */ null,
        /* nodes= */ null,
        /* sharedNamespaces= */ null,
        /* unseenBeforeLoss= */ null);
  }
}
