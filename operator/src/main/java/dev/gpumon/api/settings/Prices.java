package dev.gpumon.api.settings;

import dev.gpumon.api.monitoring.UsageSpec;
import dev.gpumon.base.input.BadInputException;
import java.math.BigDecimal;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** The ledger's price list: what an hour of one GPU costs, by a part of its model's name. */
public record Prices(Map<String, BigDecimal> perHour) {

  public static final Prices NONE = new Prices(Map.of());

  /** Throws {@link BadInputException} naming {@code field}. */
  public static Prices of(String field, List<UsageSpec.Price> written) {
    Map<String, BigDecimal> prices = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    for (UsageSpec.Price price : written) {
      String model =
          SpecChecks.matching(
              field + ": model",
              price.model(),
              UsageSpec.MODEL,
              "a part of a model's name, such as H100");
      String amount =
          SpecChecks.matching(
              field + ": the price of " + model,
              price.perHour(),
              UsageSpec.AMOUNT,
              "a decimal number like 2.90");
      if (prices.put(model, new BigDecimal(amount)) != null) {
        throw new BadInputException(field + ": " + model + " has two prices");
      }
    }
    return new Prices(prices);
  }

  public List<UsageSpec.Price> written() {
    return perHour.entrySet().stream()
        .map(price -> new UsageSpec.Price(price.getKey(), price.getValue().toPlainString()))
        .toList();
  }

  /** Returns the price of the longest part that the model's name has. */
  public Optional<BigDecimal> forModel(String name) {
    return perHour.entrySet().stream()
        .filter(price -> hasPart(name, price.getKey()))
        .max(Comparator.comparingInt(price -> price.getKey().length()))
        .map(Map.Entry::getValue);
  }

  /**
   * A part must start where a word or a number starts, and must not end inside a number. So the
   * price of H200 is not that of GH200, and the price of L4 is not that of L40.
   */
  private static boolean hasPart(String name, String part) {
    String notInsideWordOrNumber = "(?!(?<=[a-z])[a-z]|(?<=[0-9])[0-9])";
    String notInsideNumber = "(?!(?<=[0-9])[0-9])";
    return Pattern.compile(
            notInsideWordOrNumber + Pattern.quote(part) + notInsideNumber, Pattern.CASE_INSENSITIVE)
        .matcher(name)
        .find();
  }
}
