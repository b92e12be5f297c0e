package dev.gpumon.ledger;

import dev.gpumon.api.usage.UsageRow;
import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The sums of whole clusters, which a {@link Statement} needs whatever it selects: the fleet's
 * availability, and each hour's share of the unallocated cost. Not thread-safe.
 */
final class FleetSums {

  private final Map<Rate, Long> allocatedSeconds = new HashMap<>();
  private final Map<Rate, Long> unallocatedSeconds = new HashMap<>();
  private long seenSeconds;
  private long unavailableSeconds;

  void add(PricedDay day, UsageRow row, Rate rate) {
    allocatedSeconds.merge(rate, row.allocated(), Long::sum);
    unallocatedSeconds.merge(rate, row.unallocated(), Long::sum);
    if (day.day().allInFormat2()) {
      seenSeconds += row.capacity() - row.unseen();
      unavailableSeconds += row.unavailable();
    }
  }

  /**
   * The part of the time that was seen in which the cards were available. Format 1 does not know
   * that, so its days are left out. Null if no time is left.
   */
  @Nullable BigDecimal availability() {
    return seenSeconds == 0
        ? null
        : BigDecimal.valueOf(seenSeconds - unavailableSeconds)
            .divide(BigDecimal.valueOf(seenSeconds), 4, RoundingMode.DOWN);
  }

  /**
   * Returns the unallocated price that each allocated second bears. There is no entry where nobody
   * held a GPU, or where no unallocated hour has a price.
   *
   * @param accountOf says which rates share their cost
   */
  <A> Map<A, BigDecimal> spreadPerSecond(Function<Rate, A> accountOf) {
    Map<A, Long> held = new HashMap<>();
    allocatedSeconds.forEach(
        (rate, seconds) -> held.merge(accountOf.apply(rate), seconds, Long::sum));
    Map<A, BigDecimal> prices = new HashMap<>();
    unallocatedSeconds.forEach(
        (rate, seconds) -> {
          A account = accountOf.apply(rate);
          if (rate.perHour() != null && held.getOrDefault(account, 0L) > 0) {
            prices.merge(
                account, rate.perHour().multiply(BigDecimal.valueOf(seconds)), BigDecimal::add);
          }
        });
    prices.replaceAll(
        (account, price) ->
            price.divide(
                BigDecimal.valueOf(held.getOrDefault(account, 1L)), MathContext.DECIMAL128));
    return prices;
  }
}
