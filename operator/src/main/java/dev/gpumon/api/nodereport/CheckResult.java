package dev.gpumon.api.nodereport;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import java.util.Locale;

/** How a health check came out. Its reason holds no moving figure. */
public record CheckResult(
    @JsonPropertyDescription("The check's name.") @Required String check,
    @JsonPropertyDescription("How it came out.") @Required Result result,
    @JsonPropertyDescription("Why, in words.") @Required String reason) {
  /** From best to worst. */
  public enum Result {
    @JsonProperty("pass")
    PASS,
    @JsonProperty("unknown")
    UNKNOWN,
    @JsonProperty("fail")
    FAIL;

    public String id() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  /** For a check that has not run since this process started. */
  public static CheckResult pending(String check) {
    return new CheckResult(check, Result.UNKNOWN, "not checked yet");
  }
}
