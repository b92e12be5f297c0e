package dev.gpumon.ledger.cli;

import static java.util.stream.Collectors.joining;

import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Html;
import dev.gpumon.ledger.PricedUsage;
import dev.gpumon.ledger.Statement.Line;
import java.math.BigDecimal;
import java.util.Collection;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * The two charts of {@link UsagePage}. Their bars show cost if every hour has one in the same
 * currency, and else hours.
 */
final class UsageCharts {

  private static final int MAX_PAYERS = 12;

  /** One colour in a bar. Its name is also its CSS class. */
  private enum Band {
    USED(UsageRow::used),
    UNDERUSED(UsageRow::underused),
    IDLE(UsageRow::idle),
    UNMEASURED(UsageRow::unmeasured),
    UNALLOCATED(UsageRow::unallocated),
    UNAVAILABLE(UsageRow::unavailable),
    UNSEEN(UsageRow::unseen);

    @SuppressWarnings("ImmutableEnumChecker") // A method reference has no state.
    private final ToLongFunction<UsageRow> seconds;

    Band(ToLongFunction<UsageRow> seconds) {
      this.seconds = seconds;
    }
  }

  /** The amount of each band in one bar. */
  private record Bar(String name, Map<Band, Double> amounts) {

    double sum() {
      return amounts.values().stream().mapToDouble(Double::doubleValue).sum();
    }
  }

  private final boolean showsCost;
  private final String unit;

  /** {@code totals} has a line for each currency. */
  UsageCharts(List<Line> totals) {
    showsCost = totals.size() == 1 && totals.get(0).usage().unpricedSeconds() == 0;
    unit = showsCost ? totals.get(0).currency() : "hours";
  }

  /** What the bars show, for a heading. */
  String subject() {
    return showsCost ? "Cost" : "Hours";
  }

  /** A bar for each of the largest teams, projects or other payers. */
  String byPayer(List<Line> lines) {
    List<Bar> bars =
        bars(lines).values().stream()
            .filter(bar -> bar.sum() > 0)
            .sorted(Comparator.comparingDouble(bar -> -bar.sum()))
            .limit(MAX_PAYERS)
            .toList();
    if (bars.isEmpty()) {
      return "";
    }
    double largest = bars.get(0).sum();
    var html = new StringBuilder(legend(bars) + "<div class=payers>\n");
    for (Bar bar : bars) {
      html.append(
          "<span>%s</span><div>%s</div><b>%s</b>\n"
              .formatted(
                  Html.escape(bar.name()),
                  segments(bar, "width", largest),
                  figure(bar.sum(), largest)));
    }
    return html.append("</div>").toString();
  }

  /** A bar for each of {@code times}, which is empty where no line has that name. */
  String overTime(List<Line> lines, List<String> times) {
    Map<String, Bar> bars = bars(lines);
    double largest = bars.values().stream().mapToDouble(Bar::sum).max().orElse(0);
    if (largest == 0) {
      return "<p>No hours are listed by day.</p>";
    }
    String columns =
        times.stream()
            .map(time -> bars.getOrDefault(time, new Bar(time, Map.of())))
            .map(bar -> "<div>" + segments(bar, "height", largest) + "</div>\n")
            .collect(joining());
    return """
    %s<p class=axis>%s %s</p>
    <div class=chart role=img aria-label="%s over time">
    %s</div>
    <p class=axis><span>%s</span><span>%s</span></p>\
    """
        .formatted(
            legend(bars.values()),
            figure(largest, largest),
            Html.escape(unit),
            subject(),
            columns,
            times.get(0),
            times.get(times.size() - 1));
  }

  /** By each line's first name. */
  private Map<String, Bar> bars(List<Line> lines) {
    Map<String, Bar> bars = new TreeMap<>();
    for (Line line : lines) {
      Bar bar =
          bars.computeIfAbsent(
              line.names().get(0), name -> new Bar(name, new EnumMap<>(Band.class)));
      for (Band band : Band.values()) {
        double amount = amount(line.usage(), band);
        if (amount > 0) {
          bar.amounts().merge(band, amount, Double::sum);
        }
      }
    }
    return bars;
  }

  /** A line does not know its used and its unmeasured cost apart, so they share it by hours. */
  private double amount(PricedUsage usage, Band band) {
    UsageRow row = usage.seconds();
    double seconds = (double) band.seconds.applyAsLong(row);
    if (!showsCost || seconds == 0) {
      return seconds / 3600;
    }
    double idle = usage.idlePrice().doubleValue();
    double underused = usage.underusedPrice().doubleValue();
    double rest = usage.price().doubleValue() - idle - underused;
    return switch (band) {
          case IDLE -> idle;
          case UNDERUSED -> underused;
          default -> rest * seconds / (double) (row.capacity() - row.idle() - row.underused());
        }
        / 3600;
  }

  private String segments(Bar bar, String size, double largest) {
    var html = new StringBuilder();
    bar.amounts()
        .forEach(
            (band, amount) -> {
              String name = Cells.lower(band);
              String tooltip =
                  "%s: %s %s %s".formatted(bar.name(), figure(amount, largest), unit, name);
              html.append(Html.segment(name, size, amount / largest, tooltip));
            });
    return html.toString();
  }

  private static String legend(Collection<Bar> bars) {
    return bars.stream()
        .flatMap(bar -> bar.amounts().keySet().stream())
        .distinct()
        .sorted()
        .map(Cells::lower)
        .map(name -> "<span><i class=" + name + "></i>" + name + "</span>")
        .collect(joining("", "<p class=legend>", "</p>\n"));
  }

  /** The largest bar decides whether figures have decimals. */
  private static @Nullable String figure(double amount, double largest) {
    return Cells.figures(BigDecimal.valueOf(largest)).apply(BigDecimal.valueOf(amount));
  }
}
