package dev.gpumon.ledger;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.api.settings.Prices;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Adds up days of the ledger to lines with their cost, grouped by team, model or the like. {@code
 * gpumon usage} prints one, and the operator makes the tenants' months from one. Not thread-safe.
 */
public final class Statement {

  /** What the lines can be grouped by. */
  public enum By {
    TEAM,
    NAMESPACE,
    WORKLOAD,
    MODEL,
    DAY
  }

  /** The three parts of capacity. Each line belongs to one of them. */
  public enum State {
    ALLOCATED,
    UNALLOCATED,
    UNSEEN;

    private static State of(UsageRow row) {
      return switch (row.team()) {
        case UsageRow.UNSEEN -> UNSEEN;
        case UsageRow.UNALLOCATED -> UNALLOCATED;
        default -> ALLOCATED;
      };
    }
  }

  /**
   * One line of a statement.
   *
   * @param names one for each grouping. A line that has no team, namespace or workload has a name
   *     in brackets there, such as (unseen).
   */
  public record Line(List<String> names, State state, PricedUsage usage) {}

  /** {@code currency} is {@link #ANY_CURRENCY} unless the price is one that a day has stored. */
  private record Key(List<String> names, State state, String currency) {}

  /**
   * For hours that have no price, or whose price is in the statement's currency, whichever it is.
   */
  private static final String ANY_CURRENCY = "";

  private static final long HUNDRED_HOURS = Duration.ofHours(100).toSeconds();

  private final List<By> groups;
  private final @Nullable String namespace;
  private final Prices overrides;
  private final Map<Key, PricedUsage> sums = new HashMap<>();
  private final Map<String, Long> unpricedSecondsByModel = new TreeMap<>();
  private String currency = "";
  private long secondsWithoutTeam;
  private long secondsWithoutNamespace;

  /**
   * Makes an empty statement.
   *
   * @param namespace if not null, only its rows count
   * @param overrides prices that are used in place of those that the days have stored
   */
  public Statement(List<By> groups, @Nullable String namespace, Prices overrides) {
    this.groups = groups;
    this.namespace = namespace;
    this.overrides = overrides;
  }

  /** Adds a day. Add the oldest first, because the last day with prices decides the currency. */
  public void add(UsageDay day) {
    Prices dayPrices = Prices.of("the prices of " + day.day(), day.prices());
    if (!day.prices().isEmpty() || currency.isEmpty()) {
      currency = day.currency();
    }
    secondsWithoutNamespace +=
        day.rows().stream().filter(Statement::lostNamespace).mapToLong(UsageRow::allocated).sum();
    day.rows().stream()
        .filter(row -> namespace == null || namespace.equals(row.namespace()))
        .collect(groupingBy(UsageRow::model))
        .forEach(
            (model, rows) -> {
              Optional<BigDecimal> override = overrides.forModel(model);
              BigDecimal price = override.or(() -> dayPrices.forModel(model)).orElse(null);
              String pricedIn =
                  override.isPresent() || price == null ? ANY_CURRENCY : day.currency();
              rows.forEach(row -> addRow(row, day.day(), pricedIn, PricedUsage.of(row, price)));
            });
  }

  /** Adds a month of a namespace's report, which is all that a tenant may read. */
  public void add(NamespaceStatus.Month month) {
    currency = month.currency();
    for (NamespaceStatus.Hours hours : month.rows()) {
      PricedUsage stored = PricedUsage.of(hours);
      var key = new UsageRow.Key(hours.team(), requireNonNull(namespace), "", hours.model());
      UsageRow row = stored.seconds().under(key);
      PricedUsage usage =
          overrides.forModel(row.model()).map(price -> PricedUsage.of(row, price)).orElse(stored);
      addRow(row, /* day= */ "", ANY_CURRENCY, usage);
    }
  }

  /** Whether this is a row of pods whose namespace {@link RowSums#fold} has taken away. */
  private static boolean lostNamespace(UsageRow row) {
    boolean ofPods = !row.team().equals(UsageRow.SLURM) && !row.team().equals(UsageRow.HOST);
    return ofPods && row.namespace().isEmpty() && row.workload().equals(UsageRow.OTHER);
  }

  private void addRow(UsageRow row, String day, String pricedIn, PricedUsage usage) {
    List<String> names = groups.stream().map(by -> name(by, row, day)).toList();
    sums.merge(new Key(names, State.of(row), pricedIn), usage, PricedUsage::plus);
    if (row.team().equals(UsageRow.OTHER)) {
      secondsWithoutTeam += row.allocated();
    }
    if (usage.unpricedSeconds() > 0) {
      unpricedSecondsByModel.merge(row.model(), usage.unpricedSeconds(), Long::sum);
    }
  }

  private static String name(By by, UsageRow row, String day) {
    return switch (by) {
      case TEAM -> row.team();
      case NAMESPACE -> row.namespace().isEmpty() ? row.team() : row.namespace();
      case WORKLOAD -> workloadName(row);
      case MODEL -> row.model();
      case DAY -> day;
    };
  }

  private static String workloadName(UsageRow row) {
    if (row.workload().isEmpty()) {
      return row.team();
    }
    return row.namespace().isEmpty() ? row.workload() : row.namespace() + "/" + row.workload();
  }

  public List<By> groups() {
    return groups;
  }

  /** The currency of the last day that has prices. */
  public String currency() {
    return currency;
  }

  /**
   * The lines, sorted by day if that is a grouping. Within a day the largest come first, and
   * unallocated and unseen time last. Hours that were priced in another currency have no cost.
   */
  public List<Line> lines() {
    Map<Key, PricedUsage> merged = new HashMap<>();
    sums.forEach(
        (key, usage) ->
            merged.merge(
                new Key(key.names(), key.state(), ANY_CURRENCY),
                hasOtherCurrency(key) ? PricedUsage.withoutPrice(usage.seconds()) : usage,
                PricedUsage::plus));
    int dayIndex = groups.indexOf(By.DAY);
    return merged.entrySet().stream()
        .map(each -> new Line(each.getKey().names(), each.getKey().state(), each.getValue()))
        .sorted(
            Comparator.comparing((Line line) -> dayIndex < 0 ? "" : line.names().get(dayIndex))
                .thenComparing(Line::state)
                .thenComparingLong(line -> -line.usage().seconds().capacity())
                .thenComparing(line -> line.names().toString()))
        .toList();
  }

  private boolean hasOtherCurrency(Key key) {
    return !key.currency().equals(ANY_CURRENCY) && !key.currency().equals(currency);
  }

  public PricedUsage total() {
    return lines().stream().map(Line::usage).reduce(PricedUsage.ZERO, PricedUsage::plus);
  }

  /** Says in sentences what the lines and the cost leave out. */
  public List<String> notes() {
    List<String> notes = new ArrayList<>();
    if (secondsWithoutTeam > 0) {
      notes.add(
          formatHours(secondsWithoutTeam)
              + " hours have lost their team and stand under (other), so some teams' figures are"
              + " short: a day had more rows than it can store.");
    }
    boolean showsNamespaces =
        namespace != null || groups.contains(By.NAMESPACE) || groups.contains(By.WORKLOAD);
    if (secondsWithoutNamespace > 0 && showsNamespaces) {
      notes.add(
          formatHours(secondsWithoutNamespace)
              + " hours of the cluster have lost their namespace, so some namespaces' figures are"
              + " short: a day had more rows than it can store.");
    }
    if (!unpricedSecondsByModel.isEmpty()) {
      notes.add(
          "The cost leaves out hours that have no price: "
              + unpricedSecondsByModel.entrySet().stream()
                  .map(each -> formatHours(each.getValue()) + " of " + each.getKey())
                  .collect(joining(", "))
              + ". Set spec.usage.prices, or give --price.");
    }
    secondsByOtherCurrency()
        .forEach(
            (other, seconds) ->
                notes.add(
                    "The cost leaves out %s hours that were priced in %s. Ask for their days alone."
                        .formatted(formatHours(seconds), other)));
    return notes;
  }

  private Map<String, Long> secondsByOtherCurrency() {
    Map<String, Long> seconds = new TreeMap<>();
    sums.forEach(
        (key, usage) -> {
          if (hasOtherCurrency(key)) {
            seconds.merge(key.currency(), usage.pricedSeconds(), Long::sum);
          }
        });
    return seconds;
  }

  private static String formatHours(long seconds) {
    return String.format(
        Locale.ROOT, seconds < HUNDRED_HOURS ? "%.2f" : "%,.0f", PricedUsage.hours(seconds));
  }
}
