package dev.gpumon.api.usage;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The pools and labels of a list of {@link StoredRow}s. Many rows have the same ones, so each is
 * stored once, and a row has only its number.
 */
public record RowLookup(
    @JsonPropertyDescription("The values of the nodes' label spec.usage.poolLabel.") @Required
        List<String> pools,
    @JsonPropertyDescription("The values of spec.usage.labels that occur together.") @Required
        List<Map<String, String>> labelSets) {

  public static final RowLookup EMPTY = new RowLookup(List.of(), List.of());

  public static RowLookup of(List<UsageRow> rows) {
    return new RowLookup(
        rows.stream().map(UsageRow::pool).filter(pool -> !pool.isEmpty()).distinct().toList(),
        rows.stream()
            .map(row -> row.key().labels())
            .filter(labels -> !labels.isEmpty())
            .distinct()
            .toList());
  }

  /** The rows must be those that this lookup was made of. */
  public List<StoredRow> encode(List<UsageRow> rows) {
    Map<String, Integer> poolNumbers = numbers(pools);
    Map<Map<String, String>, Integer> labelNumbers = numbers(labelSets);
    return rows.stream()
        .map(
            row ->
                StoredRow.of(
                    row,
                    poolNumbers.getOrDefault(row.pool(), 0),
                    labelNumbers.getOrDefault(row.key().labels(), 0)))
        .toList();
  }

  private static <T> Map<T, Integer> numbers(List<T> values) {
    Map<T, Integer> numbers = new HashMap<>();
    values.forEach(value -> numbers.put(value, numbers.size() + 1));
    return numbers;
  }

  /** Whether this lookup has the pool and the labels that the row refers to. */
  public boolean covers(StoredRow row) {
    boolean hasPool = row.pool() >= 0 && row.pool() <= pools.size();
    return hasPool && row.labels() >= 0 && row.labels() <= labelSets.size();
  }

  public List<UsageRow> decode(List<StoredRow> rows) {
    return rows.stream()
        .map(
            row ->
                row.toRow(
                    row.pool() == 0 ? "" : pools.get(row.pool() - 1),
                    row.labels() == 0 ? Map.of() : labelSets.get(row.labels() - 1)))
        .toList();
  }
}
