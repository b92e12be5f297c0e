package dev.gpumon.ledger;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.api.usage.UsageRow;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * Turns sums of the ledger into the rows and prices of a GpuNamespaceReport for the operator, and
 * back for {@code gpumon usage}.
 */
public final class TenantHours {

  private TenantHours() {}

  /** {@code decimals} is for the costs. */
  public static NamespaceStatus.Hours write(UsageRow.Key key, PricedUsage usage, int decimals) {
    UsageRow seconds = usage.seconds();
    Function<BigDecimal, @Nullable String> cost =
        price ->
            usage.pricedSeconds() == 0
                ? null
                : PricedUsage.toMoney(price, decimals).toPlainString();
    return new NamespaceStatus.Hours(
        key.team(),
        key.model(),
        StringUtils.defaultIfEmpty(key.workload(), null),
        StringUtils.defaultIfEmpty(key.pool(), null),
        key.labels().isEmpty() ? null : new TreeMap<>(key.labels()),
        hours(seconds.used()),
        hours(seconds.underused()),
        hours(seconds.idle()),
        hours(seconds.unmeasured()),
        hours(seconds.illegal()),
        requireNonNullElse(usage.kilowattHours(), BigDecimal.ZERO).doubleValue(),
        hours(usage.unpricedSeconds()),
        cost.apply(usage.price()),
        cost.apply(usage.idlePrice()),
        cost.apply(usage.underusedPrice()));
  }

  public static NamespaceStatus.Price write(Statement.PriceInForce price) {
    Rate rate = price.rate();
    return new NamespaceStatus.Price(
        rate.model(),
        StringUtils.defaultIfEmpty(rate.pool(), null),
        requireNonNull(rate.perHour()).toPlainString(),
        price.from().toString(),
        price.to().toString());
  }

  static PricedUsage read(String namespace, NamespaceStatus.Hours hours) {
    var key =
        new UsageRow.Key(
            hours.team(),
            namespace,
            requireNonNullElse(hours.workload(), UsageRow.OTHER),
            hours.model(),
            requireNonNullElse(hours.pool(), ""),
            requireNonNullElse(hours.labels(), Map.of()));
    UsageRow row =
        new RowBuilder(key)
            .used(toSeconds(hours.usedHours()))
            .underused(toSeconds(requireNonNullElse(hours.underusedHours(), 0.0)))
            .idle(toSeconds(hours.idleHours()))
            .unmeasured(toSeconds(hours.unmeasuredHours()))
            .illegal(toSeconds(hours.illegalHours()))
            .joules(toSeconds(hours.kilowattHours() * 1000)) // A joule is a watt for a second.
            .build();
    return new PricedUsage(
        row,
        row.capacity() - toSeconds(hours.unpricedHours()),
        toPrice(hours.cost()),
        toPrice(hours.idleCost()),
        toPrice(hours.underusedCost()));
  }

  static List<Statement.PriceInForce> readPrices(String cluster, NamespaceStatus.Month month) {
    return Stream.ofNullable(month.prices())
        .flatMap(List::stream)
        .map(
            price ->
                new Statement.PriceInForce(
                    new Rate(
                        cluster,
                        price.model(),
                        requireNonNullElse(price.pool(), ""),
                        new BigDecimal(price.perHour()),
                        month.currency()),
                    LocalDate.parse(price.from()),
                    LocalDate.parse(price.to())))
        .toList();
  }

  private static double hours(long seconds) {
    return PricedUsage.hours(seconds).doubleValue();
  }

  private static long toSeconds(double hours) {
    return Math.round(hours * PricedUsage.SECONDS_PER_HOUR);
  }

  private static BigDecimal toPrice(@Nullable String cost) {
    return new BigDecimal(requireNonNullElse(cost, "0"))
        .multiply(BigDecimal.valueOf(PricedUsage.SECONDS_PER_HOUR));
  }
}
