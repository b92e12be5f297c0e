package dev.gpumon.api.monitoring;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.gpumon.api.settings.SpecChecks;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Required;
import org.jspecify.annotations.Nullable;

/** A spec's reference to one key of a ConfigMap or Secret in the operator's namespace. */
public record KeyRef(
    @JsonPropertyDescription("The ConfigMap or Secret, in the operator's namespace.")
        @Required
        @Pattern(OBJECT)
        @Nullable String name,
    @JsonPropertyDescription("The key within it.") @Pattern(KEY) @Nullable String key) {
  public static final String OBJECT = "^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$";
  static final String KEY = "^[-._A-Za-z0-9]{1,253}$";

  /** A reference after its checks, with its key filled in. */
  public record Resolved(String name, String key) {}

  public static @Nullable Resolved resolve(String field, @Nullable KeyRef ref, String defaultKey) {
    return ref == null ? null : require(field, ref, defaultKey);
  }

  public static Resolved require(String field, @Nullable KeyRef written, String defaultKey) {
    KeyRef ref = SpecChecks.required(field, written);
    return new Resolved(
        SpecChecks.matching(field + ".name", ref.name(), OBJECT, "an object's name"),
        SpecChecks.matching(
            field + ".key", requireNonNullElse(ref.key(), defaultKey), KEY, "a valid key"));
  }
}
