package dev.gpumon.health.cards;

import dev.gpumon.api.card.CardRecord;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The little of a GpuCard that the rules need, so that the operator can keep 10,000 in memory.
 *
 * @param entries newest first
 * @param characters about its size as it is stored
 */
public record CardDigest(
    String name,
    @Nullable String uuid,
    @Nullable String heldFor,
    List<Entry> entries,
    int characters) {

  /** What the API server adds to a spec. */
  private static final int METADATA_CHARACTERS = 800;

  /**
   * One incident.
   *
   * @param start in seconds since 1970
   * @param boot a hash of its boot's id
   * @param symptom the cause and the code of its first one
   * @param link the name of its check; null for a fault
   */
  public record Entry(
      String id,
      String node,
      long start,
      int boot,
      String symptom,
      @Nullable String link,
      boolean open,
      boolean shared,
      boolean inspected) {}

  public static CardDigest of(String name, CardRecord record) {
    List<Entry> entries =
        record.incidents().stream()
            .map(
                each ->
                    new Entry(
                        each.id(),
                        each.node().intern(),
                        each.started().getEpochSecond(),
                        each.bootId().hashCode(),
                        (each.first().cause() + each.first().code()).intern(),
                        each.link().map(String::intern).orElse(null),
                        each.end() == null,
                        record.shared().contains(each.id()),
                        record.inspections().stream()
                            .anyMatch(done -> done.incident().equals(each.id()))))
            .toList();
    return new CardDigest(
        name,
        record.uuid(),
        record.heldFor(),
        entries,
        METADATA_CHARACTERS + record.toString().length());
  }

  /** Where its last incident was. */
  public String node() {
    return entries.get(0).node();
  }

  public boolean has(String incident) {
    return entries.stream().anyMatch(each -> each.id().equals(incident));
  }
}
