package dev.gpumon.api.nodereport;

import com.fasterxml.jackson.annotation.JsonEnumDefaultValue;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * The part of a node's report that says whether its dcgm-exporter serves metrics. The agent scrapes
 * it, and the operator judges a rollout by the results.
 */
public record ExporterScrape(
    @JsonPropertyDescription(
            "The exporter's pod. Absent where the node should have one and has none.")
        @Nullable String pod,
    @JsonPropertyDescription("Serving, Starting, Failing, Down or NotVerified.") @Required
        Result result,
    @JsonPropertyDescription("The same in words.") @Required String message,
    @JsonPropertyDescription("The last pod that served on this node.")
        @Nullable Served lastServed) {

  public enum Result {
    /** Its /metrics parses, and has the node's GPUs. */
    @JsonProperty("Serving")
    SERVING,
    /** It is too early to say. */
    @JsonProperty("Starting")
    STARTING,
    /** It keeps answering with an error, with text that does not parse, or without the GPUs. */
    @JsonProperty("Failing")
    FAILING,
    /** It has no Ready pod. */
    @JsonProperty("Down")
    DOWN,
    /** The agent cannot reach it, so its state is not known. */
    @JsonEnumDefaultValue
    @JsonProperty("NotVerified")
    NOT_VERIFIED;

    public String id() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  /** Identifies the list of metrics that a pod served, by its ConfigMap and its age. */
  public record Served(
      @JsonPropertyDescription("The metrics ConfigMap that it mounted; empty for none.") @Required
          String configMap,
      @JsonPropertyDescription("When that pod was created.") @Required String podCreated) {}
}
