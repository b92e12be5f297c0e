package dev.gpumon.api.settings;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.monitoring.UsageSpec;
import dev.gpumon.base.input.BadInputException;
import java.math.BigDecimal;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;

/**
 * The ledger's price list: what an hour of one GPU costs, by a part of its model's name and by its
 * node's pool.
 *
 * @param written checked, and sorted by model and pool
 */
public record Prices(List<UsageSpec.Price> written) {

  public static final Prices NONE = new Prices(List.of());

  private static final Comparator<UsageSpec.Price> BY_MODEL_AND_POOL =
      Comparator.comparing(Prices::modelOf, String.CASE_INSENSITIVE_ORDER)
          .thenComparing(price -> requireNonNullElse(price.pool(), ""));

  /** Throws {@link BadInputException} naming {@code field}. */
  public static Prices of(String field, List<UsageSpec.Price> written) {
    Set<UsageSpec.Price> prices = new TreeSet<>(BY_MODEL_AND_POOL);
    for (UsageSpec.Price price : written) {
      String model =
          SpecChecks.matching(
              field + ": model",
              price.model(),
              UsageSpec.MODEL,
              "a part of a model's name, such as H100");
      String pool = price.pool();
      if (pool != null) {
        SpecChecks.matching(
            field + ": pool", pool, UsageSpec.LABEL_VALUE, "the value of a node's label");
      }
      String name = pool == null ? model : model + " in pool " + pool;
      String amount =
          SpecChecks.matching(
              field + ": the price of " + name,
              price.perHour(),
              UsageSpec.AMOUNT,
              "a decimal number like 2.90");
      if (!prices.add(new UsageSpec.Price(model, new BigDecimal(amount).toPlainString(), pool))) {
        throw new BadInputException(field + ": " + name + " has two prices");
      }
    }
    return new Prices(List.copyOf(prices));
  }

  /**
   * Returns the price of a card. One for its pool comes before one for every pool, and then the
   * longest part of the model's name counts.
   */
  public Optional<BigDecimal> forCard(String model, String pool) {
    return written.stream()
        .filter(price -> price.pool() == null || price.pool().equals(pool))
        .filter(price -> hasPart(model, modelOf(price)))
        .max(
            Comparator.comparing((UsageSpec.Price price) -> price.pool() != null)
                .thenComparingInt(price -> modelOf(price).length()))
        .map(price -> new BigDecimal(requireNonNull(price.perHour())));
  }

  private static String modelOf(UsageSpec.Price price) {
    return requireNonNull(price.model());
  }

  /**
   * A part must start where a word or a number starts, and must not end inside a number. So the
   * price of H200 is not that of GH200, and the price of L4 is not that of L40.
   */
  public static boolean hasPart(String name, String part) {
    String notInsideWordOrNumber = "(?!(?<=[a-z])[a-z]|(?<=[0-9])[0-9])";
    String notInsideNumber = "(?!(?<=[0-9])[0-9])";
    return Pattern.compile(
            notInsideWordOrNumber + Pattern.quote(part) + notInsideNumber, Pattern.CASE_INSENSITIVE)
        .matcher(name)
        .find();
  }
}
