package dev.gpumon.api.nodereport;

import com.fasterxml.jackson.annotation.JsonEnumDefaultValue;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import org.jspecify.annotations.Nullable;

/**
 * The part of a node's report that says which containers can get a GPU there just by setting
 * NVIDIA_VISIBLE_DEVICES.
 */
public record VisibleDevicesExposure(
    @JsonPropertyDescription(
            "AnyPod, RuntimeClass (a pod that names NVIDIA's), Privileged, Never or Unknown.")
        @Required
        Level grantsTo,
    @JsonPropertyDescription("The file of the node that says so.") @Nullable String file,
    @JsonPropertyDescription("The same in words.") @Required String message) {

  /** The most exposed level comes first. Unknown comes second, since it may be open to any pod. */
  public enum Level {
    AnyPod("to any pod"),
    @JsonEnumDefaultValue
    Unknown("not known"),
    RuntimeClass("with the runtime class"),
    Privileged("to privileged pods only"),
    Never("never");

    private final String words;

    Level(String words) {
      this.words = words;
    }

    public String words() {
      return words;
    }
  }

  public static VisibleDevicesExposure unknown(@Nullable String file, String why) {
    return new VisibleDevicesExposure(Level.Unknown, file, why);
  }
}
