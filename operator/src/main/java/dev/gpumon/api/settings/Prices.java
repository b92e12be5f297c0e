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

/** What an hour of one GPU costs, by a part of its model's name. */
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
      if (prices.put(
              model,
              new BigDecimal(
                  SpecChecks.matching(
                      field + ": the price of " + model,
                      price.perHour(),
                      UsageSpec.AMOUNT,
                      "a decimal number like 2.90")))
          != null) {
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

  /**
   * By the longest part that the name has. A part starts where a word does and ends where a number
   * does, so that H200's price is not GH200's, nor L4's L40's.
   */
  public Optional<BigDecimal> forModel(String name) {
    return perHour.entrySet().stream()
        .filter(
            price ->
                Pattern.compile(
                        "(?!(?<=[a-z])[a-z]|(?<=[0-9])[0-9])"
                            + Pattern.quote(price.getKey())
                            + "(?!(?<=[0-9])[0-9])",
                        Pattern.CASE_INSENSITIVE)
                    .matcher(name)
                    .find())
        .max(Comparator.comparingInt(price -> price.getKey().length()))
        .map(Map.Entry::getValue);
  }
}
