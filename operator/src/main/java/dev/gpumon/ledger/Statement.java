package dev.gpumon.ledger;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.api.settings.Prices;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The ledger's days of one period, summed in one grouping. */
public final class Statement {

  public enum By {
    TEAM,
    NAMESPACE,
    WORKLOAD,
    MODEL,
    DAY
  }

  /** The three parts of capacity. A line is of one of them. */
  public enum State {
    ALLOCATED,
    UNALLOCATED,
    UNSEEN
  }

  /**
   * {@code names} has one for each grouping. Where a line has no team, namespace or workload, that
   * name is in brackets.
   */
  public record Line(List<String> names, State state, PricedUsage tally) {}

  /** {@code currency} is empty for what has no price, or one that was given for this statement. */
  private record Key(List<String> names, State state, String currency) {}

  private final List<By> groups;
  private final @Nullable String namespace;
  private final Prices overrides;
  private final Map<Key, PricedUsage> sums = new HashMap<>();
  private final Map<String, Long> unpriced = new TreeMap<>();
  private String currency = "";
  private long withoutTeam;
  private long withoutNamespace;

  /**
   * With a {@code namespace}, only its rows count. {@code overrides} come before the days' own
   * prices.
   */
  public Statement(List<By> groups, @Nullable String namespace, Prices overrides) {
    this.groups = groups;
    this.namespace = namespace;
    this.overrides = overrides;
  }

  /** Days come in their order. */
  public void add(UsageDay day) {
    Prices prices = Prices.of("the prices of " + day.day(), day.prices());
    currency = day.prices().isEmpty() && !currency.isEmpty() ? currency : day.currency();
    Map<String, Optional<BigDecimal>> given = new HashMap<>();
    Map<String, Optional<BigDecimal>> inForce = new HashMap<>();
    for (UsageRow row : day.rows()) {
      if (row.namespace().isEmpty()
          && row.workload().equals(UsageRow.OTHER)
          && !row.team().equals(UsageRow.SLURM)
          && !row.team().equals(UsageRow.HOST)) {
        withoutNamespace += row.allocated();
      }
      if (namespace == null || namespace.equals(row.namespace())) {
        Optional<BigDecimal> override = given.computeIfAbsent(row.model(), overrides::forModel);
        BigDecimal price =
            override.or(() -> inForce.computeIfAbsent(row.model(), prices::forModel)).orElse(null);
        add(
            row,
            day.day(),
            override.isPresent() || price == null ? "" : day.currency(),
            PricedUsage.of(row, price));
      }
    }
  }

  /** What a tenant may read of its namespace. */
  public void add(NamespaceStatus.Month month) {
    currency = month.currency();
    for (NamespaceStatus.Hours hours : month.rows()) {
      PricedUsage stored = PricedUsage.of(hours);
      UsageRow row =
          stored
              .seconds()
              .under(new UsageRow.Key(hours.team(), requireNonNull(namespace), "", hours.model()));
      add(
          row,
          "",
          "",
          overrides.forModel(row.model()).map(price -> PricedUsage.of(row, price)).orElse(stored));
    }
  }

  private void add(UsageRow row, String day, String pricedIn, PricedUsage tally) {
    State state =
        row.team().equals(UsageRow.UNSEEN)
            ? State.UNSEEN
            : row.team().equals(UsageRow.UNALLOCATED) ? State.UNALLOCATED : State.ALLOCATED;
    sums.merge(
        new Key(groups.stream().map(by -> name(by, row, day)).toList(), state, pricedIn),
        tally,
        PricedUsage::plus);
    withoutTeam += row.team().equals(UsageRow.OTHER) ? row.allocated() : 0;
    if (tally.unpriced() > 0) {
      unpriced.merge(row.model(), tally.unpriced(), Long::sum);
    }
  }

  private static String name(By by, UsageRow row, String day) {
    return switch (by) {
      case TEAM -> row.team();
      case NAMESPACE -> row.namespace().isEmpty() ? row.team() : row.namespace();
      case WORKLOAD ->
          row.workload().isEmpty()
              ? row.team()
              : (row.namespace().isEmpty() ? "" : row.namespace() + "/") + row.workload();
      case MODEL -> row.model();
      case DAY -> day;
    };
  }

  public List<By> groups() {
    return groups;
  }

  /** That of the last day with prices. */
  public String currency() {
    return currency;
  }

  /**
   * By day where that is a grouping. Then the largest first, with unallocated and unseen time last.
   */
  public List<Line> lines() {
    Map<Key, PricedUsage> lines = new HashMap<>();
    sums.forEach(
        (key, tally) ->
            lines.merge(
                new Key(key.names(), key.state(), ""),
                isForeign(key) ? PricedUsage.of(tally.seconds(), null) : tally,
                PricedUsage::plus));
    int day = groups.indexOf(By.DAY);
    return lines.entrySet().stream()
        .map(each -> new Line(each.getKey().names(), each.getKey().state(), each.getValue()))
        .sorted(
            Comparator.comparing((Line line) -> day < 0 ? "" : line.names().get(day))
                .thenComparing(Line::state)
                .thenComparingLong(line -> -line.tally().seconds().capacity())
                .thenComparing(line -> line.names().toString()))
        .toList();
  }

  private boolean isForeign(Key key) {
    return !key.currency().isEmpty() && !key.currency().equals(currency);
  }

  public PricedUsage total() {
    return lines().stream().map(Line::tally).reduce(PricedUsage.ZERO, PricedUsage::plus);
  }

  /** What the rows and the cost leave out, in sentences. */
  public List<String> notes() {
    List<String> notes = new ArrayList<>();
    if (withoutTeam > 0) {
      notes.add(
          rounded(withoutTeam)
              + " hours have lost their team and stand under (other), so some teams' figures are"
              + " short: a day had more rows than it can store.");
    }
    if (withoutNamespace > 0
        && (namespace != null || groups.contains(By.NAMESPACE) || groups.contains(By.WORKLOAD))) {
      notes.add(
          rounded(withoutNamespace)
              + " hours of the cluster have lost their namespace, so some namespaces' figures are"
              + " short: a day had more rows than it can store.");
    }
    if (!unpriced.isEmpty()) {
      notes.add(
          "The cost leaves out hours that have no price: "
              + unpriced.entrySet().stream()
                  .map(each -> rounded(each.getValue()) + " of " + each.getKey())
                  .collect(joining(", "))
              + ". Set spec.usage.prices, or give --price.");
    }
    Map<String, Long> foreign = new TreeMap<>();
    sums.forEach(
        (key, tally) -> {
          if (isForeign(key)) {
            foreign.merge(key.currency(), tally.priced(), Long::sum);
          }
        });
    foreign.forEach(
        (other, seconds) ->
            notes.add(
                "The cost leaves out "
                    + rounded(seconds)
                    + " hours that were priced in "
                    + other
                    + ". Ask for their days alone."));
    return notes;
  }

  private static String rounded(long seconds) {
    return String.format(
        Locale.ROOT, seconds < 360_000 ? "%.2f" : "%,.0f", PricedUsage.hours(seconds));
  }
}
