package dev.gpumon.ledger;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gpumon.api.usage.StoredRow;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.kube.Kube;
import java.util.Collection;
import java.util.Map;

/** Works out how much room a value takes in etcd, which refuses an object of over 1.5 MiB. */
public final class StoredSize {
  /** The API server writes each of these as a backslash and five more characters. */
  private static final String ESCAPED = "<>&\u2028\u2029";

  private static final int LARGE_INDEX = 99_999;

  private StoredSize() {}

  /** In bytes, with the comma that follows the value. */
  public static int of(Object value) {
    String json = Kube.SERIALIZATION.asJson(value);
    int escaped = (int) json.chars().filter(c -> ESCAPED.indexOf(c) >= 0).count();
    return json.getBytes(UTF_8).length + 5 * escaped + 1;
  }

  /** The most that a row can take: as if no other row had its pool or its labels. */
  public static int ofRow(UsageRow row) {
    Map<String, String> labels = row.key().labels();
    int pool = row.pool().isEmpty() ? 0 : LARGE_INDEX;
    int size = of(StoredRow.of(row, pool, labels.isEmpty() ? 0 : LARGE_INDEX));
    return size + (pool == 0 ? 0 : of(row.pool())) + (labels.isEmpty() ? 0 : of(labels));
  }

  public static long ofAll(Collection<UsageRow> rows) {
    return rows.stream().mapToLong(StoredSize::ofRow).sum();
  }
}
