package dev.gpumon.ledger.cli;

import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.ledger.PricedUsage;
import dev.gpumon.ledger.Statement.Line;
import dev.gpumon.ledger.Statement.State;
import java.math.BigDecimal;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Formats the figures of a {@link Statement} for people, in the table and on the HTML page. The
 * statement's totals decide whether they have decimals. A method returns null for a figure that the
 * line does not have.
 */
final class UsageCells {

  private final List<Line> totals;
  private final Function<@Nullable BigDecimal, @Nullable String> hoursFormat;
  private final Function<@Nullable BigDecimal, @Nullable String> moneyFormat;

  /** {@code totals} has a line for each currency. */
  UsageCells(List<Line> totals) {
    this.totals = totals;
    long seconds = totals.stream().mapToLong(total -> total.usage().seconds().capacity()).sum();
    hoursFormat = Cells.figures(PricedUsage.hours(seconds));
    moneyFormat =
        Cells.figures(
            totals.stream()
                .flatMap(total -> Stream.ofNullable(total.usage().cost()))
                .max(Comparator.naturalOrder())
                .orElse(null));
  }

  /** Whether the statement has any time of this kind. A column of zeros is left out. */
  boolean hasAny(ToLongFunction<UsageRow> seconds) {
    return totals.stream().anyMatch(total -> seconds.applyAsLong(total.usage().seconds()) > 0);
  }

  @Nullable String hours(long seconds) {
    return hoursFormat.apply(PricedUsage.hours(seconds));
  }

  @Nullable String capacity(Line line) {
    return hours(line.usage().seconds().capacity());
  }

  /** Hours that only an allocated line has, such as used or idle ones. */
  @Nullable String heldHours(Line line, ToLongFunction<UsageRow> seconds) {
    return line.state() == State.ALLOCATED
        ? hours(seconds.applyAsLong(line.usage().seconds()))
        : null;
  }

  @Nullable String kilowattHours(Line line) {
    return hoursFormat.apply(line.usage().kilowattHours());
  }

  /** A plus sign says that some of the line's hours have no price. */
  @Nullable String cost(Line line) {
    return markedIfUnpriced(line, money(line.usage().cost()));
  }

  private static @Nullable String markedIfUnpriced(Line line, @Nullable String amount) {
    return amount != null && line.usage().unpricedSeconds() > 0 ? amount + "+" : amount;
  }

  @Nullable String idleCost(Line line) {
    return line.state() == State.ALLOCATED ? money(line.usage().idleCost()) : null;
  }

  @Nullable String underusedCost(Line line) {
    return line.state() == State.ALLOCATED ? money(line.usage().underusedCost()) : null;
  }

  @Nullable String charge(Line line) {
    return markedIfUnpriced(line, money(line.charge()));
  }

  @Nullable String spreadCost(Line line) {
    return line.state() == State.ALLOCATED || line.state() == State.UNALLOCATED
        ? money(line.spreadCost())
        : null;
  }

  @Nullable String money(@Nullable BigDecimal amount) {
    return moneyFormat.apply(amount);
  }

  /** Such as 99.72%. */
  static String percent(BigDecimal ratio) {
    return ratio.movePointRight(2).toPlainString() + "%";
  }
}
