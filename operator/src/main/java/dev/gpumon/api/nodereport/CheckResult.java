package dev.gpumon.api.nodereport;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import java.util.Locale;

/**
 * The outcome of one health check, in a node's report. Its reason holds no figure that keeps
 * changing, since each change would cost a write.
 */
public record CheckResult(
    @JsonPropertyDescription("The check's name.") @Required String check,
    @JsonPropertyDescription("How it came out.") @Required Result result,
    @JsonPropertyDescription("Why, in words.") @Required String reason) {
  /** The constants go from best to worst. */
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

  /** The outcome of a check that has not run since the agent started. */
  public static CheckResult pending(String check) {
    return new CheckResult(check, Result.UNKNOWN, "not checked yet");
  }
}
