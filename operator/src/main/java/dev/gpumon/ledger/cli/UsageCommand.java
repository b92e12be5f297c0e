package dev.gpumon.ledger.cli;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.monitoring.UsageSpec;
import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.api.settings.Prices;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.app.cli.Main;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.fleet.StoredNamespaceReport;
import dev.gpumon.fleet.cli.ReadScope;
import dev.gpumon.fleet.cli.ScopeOptions;
import dev.gpumon.ledger.Period;
import dev.gpumon.ledger.Statement;
import dev.gpumon.ledger.StoredLedger;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.PrintWriter;
import java.time.LocalDate;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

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

  private static final int MOST_DAYS = 3660;

  enum Format {
    TABLE,
    CSV,
    JSON,
    HTML
  }

  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @Spec
  CommandSpec spec;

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
  @Nullable String named;

  @Option(
      names = "--price",
      paramLabel = "MODEL=N",
      description =
          "The price of an hour, in place of those that were in force. Give one for each model.")
  List<String> prices = new ArrayList<>();

  @Option(
      names = {"-o", "--output"},
      paramLabel = "FORMAT",
      description = "table (default), csv, json or html.")
  Format format = Format.TABLE;

  @Override
  public void run() {
    Period period = period(LocalDate.now(ZoneOffset.UTC));
    String namespace = named == null ? null : Arguments.namespace("--namespace", named);
    Prices overrides = Prices.of("--price", prices.stream().map(UsageCommand::price).toList());
    if (format == Format.HTML && !by.isEmpty()) {
      throw new BadInputException(
          "--by: the page has its own groupings, so leave this out with -o html");
    }
    UsagePage page = format == Format.HTML ? new UsagePage(namespace, overrides) : null;
    Statement statement =
        page != null
            ? page.teams
            : new Statement(
                by.isEmpty() ? List.of(Statement.By.TEAM) : by.stream().distinct().toList(),
                namespace,
                overrides);
    List<String> notes;
    try (KubernetesClient client = cluster.connect()) {
      notes =
          new ArrayList<>(
              read(client, period, namespace, page != null ? page::add : statement::add)
                  .orElseGet(
                      () -> readAsTenant(client, period, requireNonNull(namespace), statement)));
      if (statement.lines().isEmpty()) {
        ScopeOptions.requireNamespace(client, namespace);
      }
    }
    boolean complete = notes.isEmpty();
    notes.addAll(statement.notes());
    String title =
        "GPU hours"
            + (namespace == null ? "" : " of namespace " + namespace)
            + ", "
            + period.first
            + " to "
            + period.last;
    PrintWriter out = spec.commandLine().getOut();
    var listing = new UsageListing(statement);
    switch (format) {
      case HTML -> out.print(requireNonNull(page).html(title, period, notes));
      case JSON -> out.println(listing.json(period, notes, complete).toPrettyString());
      case CSV -> {
        listing.printCsv(out);
        notes.forEach(note -> Main.warn(spec.commandLine().getErr(), note));
      }
      case TABLE -> {
        if (!statement.lines().isEmpty()) {
          listing.table().print(out);
          out.println();
        }
        out.println(
            title
                + (statement.lines().isEmpty()
                    ? ": none is recorded. Agents hand theirs in every 15 minutes."
                    : statement.total().cost() == null
                        ? "."
                        : "; costs in " + statement.currency() + "."));
        notes.forEach(note -> out.println(Cells.paragraph(note)));
      }
    }
  }

  /**
   * Returns why the days are not whole or final; or nothing, for someone who may read only their
   * namespace.
   */
  private static Optional<List<String>> read(
      KubernetesClient client, Period period, @Nullable String namespace, Consumer<UsageDay> each) {
    try {
      new StoredLedger(client)
          .read(
              period.dates(),
              day -> {
                if (period.take(day)) {
                  each.accept(day);
                }
              });
      return Optional.of(period.notes());
    } catch (KubernetesClientException e) {
      if (e.getCode() == 404) {
        throw new IllegalStateException(
            "this cluster has no ledger: the CRD GpuUsage is missing; see docs/install.md");
      }
      if (e.getCode() != 403) {
        throw e;
      }
      if (namespace == null) {
        throw ReadScope.needsNamespace(e, "gpumon-usage");
      }
      return Optional.empty();
    }
  }

  private List<String> readAsTenant(
      KubernetesClient client, Period period, String namespace, Statement statement) {
    YearMonth wanted = YearMonth.from(period.first);
    YearMonth current = YearMonth.now(ZoneOffset.UTC);
    if (from != null
        || by.contains(Statement.By.DAY)
        || by.contains(Statement.By.WORKLOAD)
        || !(wanted.equals(current) || wanted.equals(current.minusMonths(1)))) {
      throw new IllegalStateException(
          "a namespace's report has this month and the last, by team and model; for more, you need"
              + " the ClusterRole gpumon-usage");
    }
    Optional<NamespaceStatus.Month> found =
        StoredNamespaceReport.read(client, namespace).map(NamespaceStatus::usage).stream()
            .flatMap(List::stream)
            .filter(each -> each.month().equals(wanted.toString()))
            .findFirst();
    found.ifPresent(statement::add);
    return found
        .map(NamespaceStatus.Month::notes)
        .orElse(List.of("The namespace's report has no hours of this month."));
  }

  private Period period(LocalDate today) {
    if (from == null) {
      if (to != null) {
        throw new BadInputException("--to needs --from");
      }
      return Period.of(
          month == null
              ? YearMonth.from(today)
              : StoredLedger.date(month + "-01")
                  .map(YearMonth::from)
                  .orElseThrow(
                      () ->
                          new BadInputException(
                              "--month: '" + month + "' is not a month like 2026-11")));
    }
    if (month != null) {
      throw new BadInputException("give --month or --from, not both");
    }
    var period = new Period(day("--from", from), to == null ? today : day("--to", to));
    if (period.last.isBefore(period.first)) {
      throw new BadInputException(
          "--from: " + period.first + " is after the last day, " + period.last);
    }
    if (period.first.plusDays(MOST_DAYS).isBefore(period.last)) {
      throw new BadInputException(
          "--from: the period is longer than the limit of " + MOST_DAYS + " days");
    }
    return period;
  }

  private static LocalDate day(String option, String text) {
    return StoredLedger.date(text)
        .orElseThrow(
            () -> new BadInputException(option + ": '" + text + "' is not a day like 2026-11-01"));
  }

  private static UsageSpec.Price price(String text) {
    int sign = text.lastIndexOf('=');
    if (sign < 0) {
      throw new BadInputException("--price: '" + text + "' is not like H100=2.90");
    }
    return new UsageSpec.Price(text.substring(0, sign).strip(), text.substring(sign + 1).strip());
  }
}
