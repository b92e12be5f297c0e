package dev.gpumon.ledger;

import java.math.BigDecimal;
import org.jspecify.annotations.Nullable;

/**
 * What an hour of one model cost in one pool of one cluster.
 *
 * @param pool empty for none
 * @param perHour null where there is no price
 * @param currency empty unless the price is one that a day has stored. The hours are then billed in
 *     their cluster's latest currency.
 */
public record Rate(
    String cluster, String model, String pool, @Nullable BigDecimal perHour, String currency) {

  /** Such as "NVIDIA H100 in pool spot". */
  public String card() {
    return pool.isEmpty() ? model : model + " in pool " + pool;
  }

  Rate inCurrency(String other) {
    return new Rate(cluster, model, pool, perHour, other);
  }
}
