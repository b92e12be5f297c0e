package dev.gpumon.ledger;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.api.usage.UsageRow;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A sum of rows with its cost, as a line of a {@link Statement} has it. Nothing is rounded until it
 * is read.
 *
 * @param seconds the sum of the rows; its key means nothing
 * @param pricedSeconds how many seconds of its capacity had a price
 * @param price those seconds, each multiplied by its price for an hour: 3,600 times the cost
 * @param idlePrice the part of {@code price} that is for idle seconds
 */
public record PricedUsage(
    UsageRow seconds, long pricedSeconds, BigDecimal price, BigDecimal idlePrice) {

  public static final PricedUsage ZERO = withoutPrice(new RowBuilder("", "", "", "").build());

  private static final int SECONDS_PER_HOUR = 3600;

  static PricedUsage withoutPrice(UsageRow row) {
    return new PricedUsage(row, 0, BigDecimal.ZERO, BigDecimal.ZERO);
  }

  static PricedUsage of(UsageRow row, @Nullable BigDecimal perHour) {
    return perHour == null
        ? withoutPrice(row)
        : new PricedUsage(
            row,
            row.capacity(),
            perHour.multiply(BigDecimal.valueOf(row.capacity())),
            perHour.multiply(BigDecimal.valueOf(row.idle())));
  }

  /** Reads back a row of a namespace's report, which {@link #forTenant} has made. */
  static PricedUsage of(NamespaceStatus.Hours hours) {
    UsageRow row =
        new RowBuilder(hours.team(), "", "", hours.model())
            .used(toSeconds(hours.usedHours()))
            .idle(toSeconds(hours.idleHours()))
            .unmeasured(toSeconds(hours.unmeasuredHours()))
            .illegal(toSeconds(hours.illegalHours()))
            .joules(toSeconds(hours.kilowattHours() * 1000)) // A joule is a watt for a second.
            .build();
    return new PricedUsage(
        row,
        row.capacity() - toSeconds(hours.unpricedHours()),
        toPrice(hours.cost()),
        toPrice(hours.idleCost()));
  }

  /** As a row of a namespace's report. */
  public NamespaceStatus.Hours forTenant(String team, String model) {
    return new NamespaceStatus.Hours(
        team,
        model,
        hours(seconds.used()).doubleValue(),
        hours(seconds.idle()).doubleValue(),
        hours(seconds.unmeasured()).doubleValue(),
        hours(seconds.illegal()).doubleValue(),
        requireNonNullElse(kilowattHours(), BigDecimal.ZERO).doubleValue(),
        hours(unpricedSeconds()).doubleValue(),
        Objects.toString(cost(), null),
        Objects.toString(idleCost(), null));
  }

  PricedUsage plus(PricedUsage other) {
    return new PricedUsage(
        seconds.plus(other.seconds),
        pricedSeconds + other.pricedSeconds,
        price.add(other.price),
        idlePrice.add(other.idlePrice));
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

  private static long toSeconds(double hours) {
    return Math.round(hours * SECONDS_PER_HOUR);
  }

  private @Nullable BigDecimal toCost(BigDecimal amount) {
    return pricedSeconds == 0
        ? null
        : amount.divide(BigDecimal.valueOf(SECONDS_PER_HOUR), 2, RoundingMode.HALF_EVEN);
  }

  private static BigDecimal toPrice(@Nullable String cost) {
    return new BigDecimal(requireNonNullElse(cost, "0"))
        .multiply(BigDecimal.valueOf(SECONDS_PER_HOUR));
  }
}
