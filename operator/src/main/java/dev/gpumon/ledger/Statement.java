package dev.gpumon.ledger;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.api.settings.Prices;
import dev.gpumon.api.usage.UsageRow;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.YearMonth;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.ObjectUtils;
import org.jspecify.annotations.Nullable;

/**
 * Adds up days of the ledger to lines with their cost, grouped by team, model or the like. {@code
 * gpumon usage} prints one, and the operator makes the tenants' months from one. Amounts in
 * different currencies are never added. Not thread-safe.
 */
public final class Statement {

  /** The four parts of capacity. Each line belongs to one of them. */
  public enum State {
    ALLOCATED,
    UNALLOCATED,
    UNAVAILABLE,
    UNSEEN;

    static State of(UsageRow row) {
      return switch (row.team()) {
        case UsageRow.UNSEEN -> UNSEEN;
        case UsageRow.UNAVAILABLE -> UNAVAILABLE;
        case UsageRow.UNALLOCATED -> UNALLOCATED;
        default -> ALLOCATED;
      };
    }
  }

  /** Which rows count. Null selects all. */
  public record Selection(@Nullable String namespace, @Nullable String team) {

    public static final Selection ALL = new Selection(null, null);

    boolean has(UsageRow row) {
      return (namespace == null || namespace.equals(row.namespace()))
          && (team == null || team.equals(row.team()));
    }
  }

  /**
   * One line of a statement.
   *
   * @param names one for each grouping. A line that has no team, namespace or workload has a name
   *     in brackets there, such as (unseen).
   * @param spreadPrice 3,600 times its share of the unallocated cost; negative on the lines that
   *     this cost comes from
   * @param rates those of its hours
   */
  public record Line(
      List<String> names,
      State state,
      String currency,
      PricedUsage usage,
      BigDecimal spreadPrice,
      List<Rate> rates) {

    public BigDecimal spreadCost() {
      return PricedUsage.toMoney(spreadPrice, PricedUsage.CENTS);
    }

    /**
     * A payer's cost and spread together. Null for any other line, for a total, and without a
     * price.
     */
    public @Nullable BigDecimal charge() {
      boolean priced = usage.cost() != null || spreadPrice.signum() != 0;
      boolean payer = state == State.ALLOCATED && !names.isEmpty();
      return payer && priced
          ? PricedUsage.toMoney(usage.price().add(spreadPrice), PricedUsage.CENTS)
          : null;
    }

    private Line plus(Line other) {
      return new Line(
          names,
          state,
          currency,
          usage.plus(other.usage),
          spreadPrice.add(other.spreadPrice),
          Stream.concat(rates.stream(), other.rates.stream()).distinct().toList());
    }
  }

  /** A price, and the first and the last day on which it priced hours of this statement. */
  public record PriceInForce(Rate rate, LocalDate from, LocalDate to) {

    private PriceInForce plus(PriceInForce other) {
      return new PriceInForce(
          rate, ObjectUtils.min(from, other.from), ObjectUtils.max(to, other.to));
    }
  }

  private record Key(List<String> names, State state, Rate rate) {}

  private record LineKey(List<String> names, State state, String currency) {}

  private final List<Grouping> groups;
  private final Selection selection;
  private final Map<Key, PricedUsage> sums = new HashMap<>();
  private final Map<Rate, PriceInForce> prices = new HashMap<>();
  private final FleetSums fleet = new FleetSums();
  private final StatementNotes notes;

  /** By cluster: the currency of its last day that has prices. */
  private final Map<String, String> currencies = new TreeMap<>();

  private boolean wholeMonths;

  public Statement(List<Grouping> groups, Selection selection) {
    this.groups = groups;
    this.selection = selection;
    notes = new StatementNotes(groups, selection);
  }

  /** Adds a day. Add a cluster's oldest first. */
  public void add(PricedDay day) {
    add(day, day.day().usage());
  }

  /** Adds only these of the day's rows. */
  public void add(PricedDay day, List<UsageRow> rows) {
    if (!day.day().prices().isEmpty() || !currencies.containsKey(day.cluster())) {
      currencies.put(day.cluster(), day.day().currency());
    }
    notes.noteDay(day.day());
    for (UsageRow row : rows) {
      Rate rate = day.rateOf(row);
      fleet.add(day, row, rate);
      if (addRow(PricedUsage.of(row, rate.perHour()), rate, day.date()) && row.capacity() > 0) {
        notePrice(new PriceInForce(rate, day.date(), day.date()));
      }
    }
  }

  /** Adds a month of a namespace's report, which is all that a tenant may read. */
  public void add(String cluster, NamespaceStatus.Month month, Prices overrides) {
    currencies.put(cluster, month.currency());
    wholeMonths = true;
    YearMonth calendar = YearMonth.parse(month.month());
    for (NamespaceStatus.Hours hours : requireNonNullElse(month.workloads(), month.rows())) {
      PricedUsage stored = TenantHours.read(requireNonNull(selection.namespace()), hours);
      UsageRow row = stored.seconds();
      BigDecimal override = overrides.forCard(row.model(), row.pool()).orElse(null);
      var rate = new Rate(cluster, row.model(), row.pool(), override, "");
      if (addRow(
          override == null ? stored : PricedUsage.of(row, override), rate, calendar.atDay(1))) {
        notePrice(new PriceInForce(rate, calendar.atDay(1), calendar.atEndOfMonth()));
      }
    }
    TenantHours.readPrices(cluster, month).stream()
        .filter(price -> overrides.forCard(price.rate().model(), price.rate().pool()).isEmpty())
        .forEach(this::notePrice);
  }

  /** Returns whether the row is selected. */
  private boolean addRow(PricedUsage usage, Rate rate, LocalDate day) {
    UsageRow row = usage.seconds();
    notes.noteRow(row);
    if (!selection.has(row)) {
      return false;
    }
    List<String> names = groups.stream().map(by -> by.nameOf(row, rate.cluster(), day)).toList();
    sums.merge(new Key(names, State.of(row), rate), usage, PricedUsage::plus);
    notes.noteUnpriced(rate, usage.unpricedSeconds());
    return true;
  }

  private void notePrice(PriceInForce price) {
    if (price.rate().perHour() != null) {
      prices.merge(price.rate(), price, PriceInForce::plus);
    }
  }

  public List<Grouping> groups() {
    return groups;
  }

  /** Whether a tenant's month was added, whose hours are known for no single day. */
  public boolean hasWholeMonths() {
    return wholeMonths;
  }

  /** The currency of the cluster's last day that has prices. */
  public String currencyOf(String cluster) {
    return currencies.getOrDefault(cluster, "");
  }

  private Rate withCurrency(Rate rate) {
    return rate.currency().isEmpty() ? rate.inCurrency(currencyOf(rate.cluster())) : rate;
  }

  /**
   * The lines, sorted by time if that is a grouping. Within one time the largest come first, and
   * what is no team's comes last. Each cluster spreads only its own unallocated cost.
   */
  public List<Line> lines() {
    Function<Rate, List<String>> account =
        rate -> List.of(rate.cluster(), withCurrency(rate).currency());
    Map<List<String>, BigDecimal> spread = fleet.spreadPerSecond(account);
    Map<LineKey, Line> merged = new HashMap<>();
    sums.forEach(
        (key, usage) -> {
          Rate rate = withCurrency(key.rate());
          BigDecimal share = spreadPrice(key.state(), usage, spread.get(account.apply(rate)));
          merged.merge(
              new LineKey(key.names(), key.state(), rate.currency()),
              new Line(key.names(), key.state(), rate.currency(), usage, share, List.of(rate)),
              Line::plus);
        });
    return merged.values().stream().sorted(order()).toList();
  }

  private static BigDecimal spreadPrice(
      State state, PricedUsage usage, @Nullable BigDecimal perSecond) {
    if (perSecond == null) {
      return BigDecimal.ZERO;
    }
    return state == State.UNALLOCATED
        ? usage.price().negate()
        : perSecond.multiply(BigDecimal.valueOf(usage.seconds().allocated()));
  }

  private Comparator<Line> order() {
    List<Integer> times =
        IntStream.range(0, groups.size())
            .filter(index -> groups.get(index).isTime())
            .boxed()
            .toList();
    return Comparator.comparing(
            (Line line) -> times.stream().map(line.names()::get).collect(joining()))
        .thenComparing(Line::state)
        .thenComparingLong(line -> -line.usage().seconds().capacity())
        .thenComparing(line -> line.names() + line.currency());
  }

  /** Adds up lines to one for each currency. Such a line has no names. */
  public static List<Line> totals(List<Line> lines) {
    Map<String, Line> totals = new TreeMap<>();
    for (Line line : lines) {
      totals.merge(
          line.currency(),
          new Line(
              List.of(),
              State.ALLOCATED,
              line.currency(),
              line.usage(),
              line.spreadPrice(),
              List.of()),
          Line::plus);
    }
    return List.copyOf(totals.values());
  }

  public List<PriceInForce> prices() {
    return prices.values().stream()
        .map(price -> new PriceInForce(withCurrency(price.rate()), price.from(), price.to()))
        .sorted(
            Comparator.comparing((PriceInForce price) -> price.rate().cluster())
                .thenComparing(price -> price.rate().card())
                .thenComparing(PriceInForce::from))
        .toList();
  }

  /** From 0 to 1, of the whole fleet. Null if it is not known. */
  public @Nullable BigDecimal availability() {
    return fleet.availability();
  }

  /** Says why figures are short: hours have no price, or have lost their team or namespace. */
  public List<String> missing() {
    return notes.missing();
  }

  /** Says in sentences which detail the lines lack. */
  public List<String> remarks() {
    return notes.remarks();
  }
}
