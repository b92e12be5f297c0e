package dev.gpumon.ledger;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gpumon.base.kube.Kube;
import java.util.Collection;

/** Works out how much room a value takes in etcd, which refuses an object of over 1.5 MiB. */
public final class StoredSize {
  /** The API server writes each of these as a backslash and five more characters. */
  private static final String ESCAPED = "<>&\u2028\u2029";

  private StoredSize() {}

  /** In bytes, with the comma that follows the value. */
  public static int of(Object value) {
    String json = Kube.SERIALIZATION.asJson(value);
    int escaped = (int) json.chars().filter(c -> ESCAPED.indexOf(c) >= 0).count();
    return json.getBytes(UTF_8).length + 5 * escaped + 1;
  }

  public static long ofAll(Collection<?> values) {
    return values.stream().mapToLong(StoredSize::of).sum();
  }
}
