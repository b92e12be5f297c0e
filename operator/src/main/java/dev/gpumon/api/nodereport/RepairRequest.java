package dev.gpumon.api.nodereport;

import com.fasterxml.jackson.core.JsonProcessingException;
import dev.gpumon.api.Names;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.ApiJson;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What gpumon clear asks of a node's agent, as an annotation on its report. It names the faults
 * that the person saw, so no clock is compared and none that comes later is cleared.
 *
 * @param gpuUuid the one card that was repaired; null for the whole node
 * @param by the user name of the person; null where the server does not tell it
 */
public record RepairRequest(
    String id, @Nullable String gpuUuid, List<String> faults, String note, @Nullable String by) {
  public static final String ANNOTATION = Names.GROUP + "/repair";
  public static final int LONGEST_NOTE = 200;

  private record Json(
      @Nullable String id,
      @Nullable String gpuUuid,
      List<String> faults,
      String note,
      @Nullable String by) {}

  /** Reads the annotation's value. Returns empty unless it is a valid request. */
  public static Optional<RepairRequest> parse(String text) {
    try {
      Json json = ApiJson.bind(Documents.JSON.readTree(text), Json.class);
      String note = Text.printable(json.note(), LONGEST_NOTE);
      String by = json.by() == null ? null : Text.printable(json.by(), LONGEST_NOTE);
      return Optional.ofNullable(json.id())
          .map(
              id ->
                  new RepairRequest(
                      Text.printable(id, 64), json.gpuUuid(), json.faults(), note, by));
    } catch (JsonProcessingException | IllegalArgumentException e) {
      return Optional.empty();
    }
  }
}
