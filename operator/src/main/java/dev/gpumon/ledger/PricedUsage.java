package dev.gpumon.ledger;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.api.usage.UsageRow;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A sum of rows, with its cost. Nothing is rounded until it is read.
 *
 * @param seconds the rows' sum; its key means nothing
 * @param priced how many seconds of its capacity had a price
 * @param price the sum of each of those seconds' price for an hour; {@code idlePrice} is that of
 *     the idle ones
 */
public record PricedUsage(UsageRow seconds, long priced, BigDecimal price, BigDecimal idlePrice) {

  public static final PricedUsage ZERO =
      of(new UsageRow.Key("", "", "", "").row(0, 0, 0, 0, 0, 0, 0), null);

  private static final int HOUR_SECONDS = 3600;

  static PricedUsage of(UsageRow row, @Nullable BigDecimal perHour) {
    return perHour == null
        ? new PricedUsage(row, 0, BigDecimal.ZERO, BigDecimal.ZERO)
        : new PricedUsage(
            row,
            row.capacity(),
            perHour.multiply(BigDecimal.valueOf(row.capacity())),
            perHour.multiply(BigDecimal.valueOf(row.idle())));
  }

  public static PricedUsage of(NamespaceStatus.Hours hours) {
    UsageRow row =
        new UsageRow.Key(hours.team(), "", "", hours.model())
            .row(
                seconds(hours.usedHours()),
                seconds(hours.idleHours()),
                seconds(hours.unmeasuredHours()),
                0,
                0,
                seconds(hours.illegalHours()),
                seconds(hours.kilowattHours() * 1000));
    return new PricedUsage(
        row,
        row.capacity() - seconds(hours.unpricedHours()),
        new BigDecimal(requireNonNullElse(hours.cost(), "0"))
            .multiply(BigDecimal.valueOf(HOUR_SECONDS)),
        new BigDecimal(requireNonNullElse(hours.idleCost(), "0"))
            .multiply(BigDecimal.valueOf(HOUR_SECONDS)));
  }

  public NamespaceStatus.Hours forTenant(String team, String model) {
    return new NamespaceStatus.Hours(
        team,
        model,
        hours(seconds.used()).doubleValue(),
        hours(seconds.idle()).doubleValue(),
        hours(seconds.unmeasured()).doubleValue(),
        hours(seconds.illegal()).doubleValue(),
        requireNonNullElse(kilowattHours(), BigDecimal.ZERO).doubleValue(),
        hours(unpriced()).doubleValue(),
        Objects.toString(cost(), null),
        Objects.toString(idleCost(), null));
  }

  public PricedUsage plus(PricedUsage other) {
    return new PricedUsage(
        seconds.plus(other.seconds),
        priced + other.priced,
        price.add(other.price),
        idlePrice.add(other.idlePrice));
  }

  public long unpriced() {
    return seconds.capacity() - priced;
  }

  /** Null where nothing had a price. */
  public @Nullable BigDecimal cost() {
    return money(price);
  }

  public @Nullable BigDecimal idleCost() {
    return money(idlePrice);
  }

  private @Nullable BigDecimal money(BigDecimal amount) {
    return priced == 0
        ? null
        : amount.divide(BigDecimal.valueOf(HOUR_SECONDS), 2, RoundingMode.HALF_EVEN);
  }

  /** Null where no card gave a figure. */
  public @Nullable BigDecimal kilowattHours() {
    return seconds.joules() == 0
        ? null
        : BigDecimal.valueOf(seconds.joules())
            .divide(BigDecimal.valueOf(1000L * HOUR_SECONDS), 4, RoundingMode.HALF_EVEN);
  }

  /** With enough decimals to give the seconds back. */
  public static BigDecimal hours(long seconds) {
    return BigDecimal.valueOf(seconds)
        .divide(BigDecimal.valueOf(HOUR_SECONDS), 4, RoundingMode.HALF_EVEN);
  }

  private static long seconds(double hours) {
    return Math.round(hours * HOUR_SECONDS);
  }
}
