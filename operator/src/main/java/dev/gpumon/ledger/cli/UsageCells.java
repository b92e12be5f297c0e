package dev.gpumon.ledger.cli;

import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.ledger.PricedUsage;
import dev.gpumon.ledger.Statement.Line;
import dev.gpumon.ledger.Statement.State;
import java.math.BigDecimal;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * Formats the figures of a {@link Statement} for people, in the table and on the HTML page. The
 * statement's total decides whether they have decimals. A method returns null for a figure that the
 * line does not have.
 */
final class UsageCells {
  private final Function<@Nullable BigDecimal, @Nullable String> hoursFormat;
  private final Function<@Nullable BigDecimal, @Nullable String> moneyFormat;

  UsageCells(PricedUsage total) {
    hoursFormat = Cells.figures(PricedUsage.hours(total.seconds().capacity()));
    moneyFormat = Cells.figures(total.cost());
  }

  @Nullable String capacity(Line line) {
    return hoursFormat.apply(PricedUsage.hours(line.usage().seconds().capacity()));
  }

  /** Hours that only an allocated line has, such as used or idle ones. */
  @Nullable String heldHours(Line line, ToLongFunction<UsageRow> seconds) {
    return line.state() == State.ALLOCATED
        ? hoursFormat.apply(PricedUsage.hours(seconds.applyAsLong(line.usage().seconds())))
        : null;
  }

  @Nullable String kilowattHours(Line line) {
    return hoursFormat.apply(line.usage().kilowattHours());
  }

  /** A plus sign says that some of the line's hours have no price. */
  @Nullable String cost(Line line) {
    String cost = money(line.usage().cost());
    return cost != null && line.usage().unpricedSeconds() > 0 ? cost + "+" : cost;
  }

  @Nullable String idleCost(Line line) {
    return line.state() == State.ALLOCATED ? money(line.usage().idleCost()) : null;
  }

  @Nullable String money(@Nullable BigDecimal amount) {
    return moneyFormat.apply(amount);
  }
}
