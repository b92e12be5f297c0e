package dev.gpumon.ledger;

import dev.gpumon.api.settings.Prices;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A day of one cluster's ledger, which gives each of its rows a {@link Rate}. Not thread-safe. */
public final class PricedDay {

  private final String cluster;
  private final UsageDay day;
  private final LocalDate date;
  private final Prices stored;
  private final Prices overrides;

  /** By model and pool. */
  private final Map<List<String>, Rate> rates = new HashMap<>();

  /** {@code overrides} are used in place of the prices that the day has stored. */
  public PricedDay(String cluster, UsageDay day, Prices overrides) {
    this.cluster = cluster;
    this.day = day;
    this.overrides = overrides;
    date = LocalDate.parse(day.day());
    stored = Prices.of("the prices of " + day.day(), day.prices());
  }

  public String cluster() {
    return cluster;
  }

  public UsageDay day() {
    return day;
  }

  public LocalDate date() {
    return date;
  }

  Rate rateOf(UsageRow row) {
    return rates.computeIfAbsent(
        List.of(row.model(), row.pool()), unused -> lookUp(row.model(), row.pool()));
  }

  private Rate lookUp(String model, String pool) {
    BigDecimal override = overrides.forCard(model, pool).orElse(null);
    if (override != null) {
      return new Rate(cluster, model, pool, override, "");
    }
    BigDecimal price = stored.forCard(model, pool).orElse(null);
    return new Rate(cluster, model, pool, price, price == null ? "" : day.currency());
  }
}
