package dev.gpumon.ledger.cli;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.monitoring.UsageSpec;
import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.api.settings.Prices;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.fleet.StoredNamespaceReport;
import dev.gpumon.fleet.cli.ReadScope;
import dev.gpumon.fleet.cli.ScopeOptions;
import dev.gpumon.ledger.BillingPeriod;
import dev.gpumon.ledger.LedgerTime;
import dev.gpumon.ledger.Statement;
import dev.gpumon.ledger.StoredLedger;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.LocalDate;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * {@code gpumon usage}: reads a period from the ledger, or for a tenant from its namespace's
 * report, and prints it with {@link UsageListing} or {@link UsagePage}.
 */
@Command(
    name = "usage",
    description = {
      "Prints the GPU hours that each team held, used and left idle.",
      "The rows add up to the fleet's capacity. Days are in UTC."
    },
    footerHeading = "%nExamples:%n",
    footer = {
      "  gpumon usage --month 2026-11",
      "  gpumon usage --by workload -n research",
      "  gpumon usage --from 2026-10-01 --to 2026-12-31 --by team,model -o csv",
      "  gpumon usage --price H100=2.90 -o html > gpus.html"
    })
public final class UsageCommand implements Runnable {

  private static final int MAX_DAYS = 3660;

  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Option(
      names = "--month",
      paramLabel = "MONTH",
      description = "Such as 2026-11 (default: this month).")
  @Nullable String month;

  @Option(names = "--from", paramLabel = "DAY", description = "The first day, such as 2026-11-01.")
  @Nullable String from;

  @Option(
      names = "--to",
      paramLabel = "DAY",
      description = "The last day, which counts too (default: today).")
  @Nullable String to;

  @Option(
      names = "--by",
      split = ",",
      paramLabel = "WHAT",
      description = "team (default), namespace, workload, model or day; or several.")
  List<Statement.By> by = new ArrayList<>();

  @Option(
      names = {"-n", "--namespace"},
      paramLabel = "N",
      description =
          "Only this namespace. The right to view it is enough for this month and the last.")
  @Nullable String namespaceOption;

  @Option(
      names = "--price",
      paramLabel = "MODEL=N",
      description =
          "The price of an hour, in place of those that were in force. Give one for each model.")
  List<String> prices = new ArrayList<>();

  @Mixin
  Output output = new Output(Format.TABLE, Format.WIDE, Format.CSV, Format.JSON, Format.HTML);

  @Override
  public void run() {
    BillingPeriod period = period(LocalDate.now(ZoneOffset.UTC));
    String namespace = namespace();
    Prices overrides = overrides();
    if (output.format() == Format.HTML) {
      printPage(period, namespace, overrides);
    } else {
      printListing(period, namespace, overrides);
    }
  }

  private void printListing(BillingPeriod period, @Nullable String namespace, Prices overrides) {
    List<Statement.By> groups =
        by.isEmpty() ? List.of(Statement.By.TEAM) : by.stream().distinct().toList();
    var statement = new Statement(groups, namespace, overrides);
    List<String> periodNotes = read(period, statement, statement::add);
    List<String> notes = allNotes(periodNotes, statement);
    var listing = new UsageListing(statement);
    switch (output.format()) {
      case JSON -> listing.printJson(output, period, periodNotes.isEmpty(), notes);
      case CSV -> listing.printCsv(output, notes);
      default -> listing.printTable(output, title(period), notes);
    }
  }

  private void printPage(BillingPeriod period, @Nullable String namespace, Prices overrides) {
    if (!by.isEmpty()) {
      throw new BadInputException(
          "--by: the page has its own groupings, so leave this out with -o html");
    }
    var page = new UsagePage(namespace, overrides);
    List<String> periodNotes = read(period, page.teams(), page::add);
    output.out().print(page.html(title(period), period, allNotes(periodNotes, page.teams())));
  }

  private static List<String> allNotes(List<String> periodNotes, Statement statement) {
    return Stream.concat(periodNotes.stream(), statement.notes().stream()).toList();
  }

  private String title(BillingPeriod period) {
    String scope = namespace() == null ? "" : " of namespace " + namespace();
    return "GPU hours" + scope + ", " + period.first() + " to " + period.last();
  }

  /**
   * Reads the period's hours, and returns why they are not complete or not final.
   *
   * @param statement gets the month of the namespace's report, if the user may not read the ledger
   * @param eachDay gets the ledger's days, and must add them to {@code statement}
   */
  private List<String> read(BillingPeriod period, Statement statement, Consumer<UsageDay> eachDay) {
    try (KubernetesClient client = cluster.connect()) {
      List<String> notes =
          tryReadLedger(client, period, eachDay)
              ? period.notes()
              : readAsTenant(client, period, statement);
      if (statement.lines().isEmpty()) {
        ScopeOptions.requireNamespace(client, namespace());
      }
      return notes;
    }
  }

  /** Returns false if the user may not read the ledger, but has named a namespace. */
  private boolean tryReadLedger(
      KubernetesClient client, BillingPeriod period, Consumer<UsageDay> eachDay) {
    try {
      new StoredLedger(client)
          .read(
              period.dates(),
              day -> {
                if (period.include(day)) {
                  eachDay.accept(day);
                }
              });
      return true;
    } catch (KubernetesClientException e) {
      if (e.getCode() == 404) {
        throw new IllegalStateException(
            "this cluster has no ledger: the CRD GpuUsage is missing; see docs/install.md");
      }
      if (e.getCode() != 403) {
        throw e;
      }
      if (namespace() == null) {
        throw ReadScope.needsNamespace(e, "gpumon-usage");
      }
      return false;
    }
  }

  private List<String> readAsTenant(
      KubernetesClient client, BillingPeriod period, Statement statement) {
    YearMonth wanted = YearMonth.from(period.first());
    YearMonth thisMonth = YearMonth.now(ZoneOffset.UTC);
    boolean recentMonth =
        from == null && (wanted.equals(thisMonth) || wanted.equals(thisMonth.minusMonths(1)));
    if (!recentMonth || by.contains(Statement.By.DAY) || by.contains(Statement.By.WORKLOAD)) {
      throw new IllegalStateException(
          "a namespace's report has this month and the last, by team and model; for more, you need"
              + " the ClusterRole gpumon-usage");
    }
    List<NamespaceStatus.Month> months =
        StoredNamespaceReport.read(client, requireNonNull(namespace()))
            .map(NamespaceStatus::usage)
            .orElse(List.of());
    for (NamespaceStatus.Month stored : months) {
      if (stored.month().equals(wanted.toString())) {
        statement.add(stored);
        return stored.notes();
      }
    }
    return List.of("The namespace's report has no hours of this month.");
  }

  private @Nullable String namespace() {
    return namespaceOption == null ? null : Arguments.namespace("--namespace", namespaceOption);
  }

  private BillingPeriod period(LocalDate today) {
    if (from == null) {
      if (to != null) {
        throw new BadInputException("--to needs --from");
      }
      return BillingPeriod.of(month == null ? YearMonth.from(today) : parseMonth(month));
    }
    if (month != null) {
      throw new BadInputException("give --month or --from, not both");
    }
    LocalDate first = parseDay("--from", from);
    LocalDate last = to == null ? today : parseDay("--to", to);
    if (last.isBefore(first)) {
      throw new BadInputException("--from: " + first + " is after the last day, " + last);
    }
    if (first.plusDays(MAX_DAYS).isBefore(last)) {
      throw new BadInputException(
          "--from: the period is longer than the limit of " + MAX_DAYS + " days");
    }
    return new BillingPeriod(first, last);
  }

  private static YearMonth parseMonth(String text) {
    return LedgerTime.parseDay(text + "-01")
        .map(YearMonth::from)
        .orElseThrow(
            () -> new BadInputException("--month: '" + text + "' is not a month like 2026-11"));
  }

  private static LocalDate parseDay(String option, String text) {
    return LedgerTime.parseDay(text)
        .orElseThrow(
            () -> new BadInputException(option + ": '" + text + "' is not a day like 2026-11-01"));
  }

  private Prices overrides() {
    return Prices.of("--price", prices.stream().map(UsageCommand::parsePrice).toList());
  }

  private static UsageSpec.Price parsePrice(String text) {
    int sign = text.lastIndexOf('=');
    if (sign < 0) {
      throw new BadInputException("--price: '" + text + "' is not like H100=2.90");
    }
    return new UsageSpec.Price(text.substring(0, sign).strip(), text.substring(sign + 1).strip());
  }
}
