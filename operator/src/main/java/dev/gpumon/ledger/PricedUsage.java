package dev.gpumon.ledger;

import dev.gpumon.api.usage.UsageRow;
import java.math.BigDecimal;
import java.math.RoundingMode;
import org.jspecify.annotations.Nullable;

/**
 * A sum of rows with its cost, as a line of a {@link Statement} has it. Nothing is rounded until it
 * is read.
 *
 * @param seconds the sum of the rows; its key means nothing
 * @param pricedSeconds how many seconds of its capacity had a price
 * @param price those seconds, each multiplied by its price for an hour: 3,600 times the cost
 * @param idlePrice the part of {@code price} that is for idle seconds
 * @param underusedPrice the part that is for underused seconds
 */
public record PricedUsage(
    UsageRow seconds,
    long pricedSeconds,
    BigDecimal price,
    BigDecimal idlePrice,
    BigDecimal underusedPrice) {

  public static final PricedUsage ZERO = withoutPrice(new RowBuilder("", "", "", "").build());

  /** The decimals of an amount on a bill. */
  public static final int CENTS = 2;

  static final int SECONDS_PER_HOUR = 3600;

  public static PricedUsage withoutPrice(UsageRow row) {
    return new PricedUsage(row, 0, BigDecimal.ZERO, BigDecimal.ZERO, BigDecimal.ZERO);
  }

  static PricedUsage of(UsageRow row, @Nullable BigDecimal perHour) {
    return perHour == null
        ? withoutPrice(row)
        : new PricedUsage(
            row,
            row.capacity(),
            perHour.multiply(BigDecimal.valueOf(row.capacity())),
            perHour.multiply(BigDecimal.valueOf(row.idle())),
            perHour.multiply(BigDecimal.valueOf(row.underused())));
  }

  public PricedUsage plus(PricedUsage other) {
    return new PricedUsage(
        seconds.plus(other.seconds),
        pricedSeconds + other.pricedSeconds,
        price.add(other.price),
        idlePrice.add(other.idlePrice),
        underusedPrice.add(other.underusedPrice));
  }

  public long unpricedSeconds() {
    return seconds.capacity() - pricedSeconds;
  }

  /** Null if nothing had a price. */
  public @Nullable BigDecimal cost() {
    return toCost(price);
  }

  /** Null if nothing had a price. */
  public @Nullable BigDecimal idleCost() {
    return toCost(idlePrice);
  }

  /** Null if nothing had a price. */
  public @Nullable BigDecimal underusedCost() {
    return toCost(underusedPrice);
  }

  /** Null if no card gave a figure for its energy. */
  public @Nullable BigDecimal kilowattHours() {
    return seconds.joules() == 0
        ? null
        : BigDecimal.valueOf(seconds.joules())
            .divide(BigDecimal.valueOf(1000L * SECONDS_PER_HOUR), 4, RoundingMode.HALF_EVEN);
  }

  /** Converts to hours, with enough decimals that the seconds can be worked out again. */
  public static BigDecimal hours(long seconds) {
    return BigDecimal.valueOf(seconds)
        .divide(BigDecimal.valueOf(SECONDS_PER_HOUR), 4, RoundingMode.HALF_EVEN);
  }

  private @Nullable BigDecimal toCost(BigDecimal amount) {
    return pricedSeconds == 0 ? null : toMoney(amount, CENTS);
  }

  public static BigDecimal toMoney(BigDecimal price, int decimals) {
    return price.divide(BigDecimal.valueOf(SECONDS_PER_HOUR), decimals, RoundingMode.HALF_EVEN);
  }
}
