package dev.gpumon.health.agent.checks;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonProperty;
import dev.gpumon.base.Text;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What {@code smartctl --json} says about one disk, as far as {@link SmartCheck} reads it. Any part
 * may be absent, depending on the kind of disk.
 */
@JsonIgnoreProperties(ignoreUnknown = true)
record SmartReport(
    @JsonProperty("smart_status") @Nullable Status status,
    @JsonProperty("nvme_smart_health_information_log") @Nullable NvmeLog nvme,
    @Nullable Temperature temperature,
    @Nullable Program smartctl) {
  @JsonIgnoreProperties(ignoreUnknown = true)
  record Status(@Nullable Boolean passed) {}

  /** An NVMe counter has 128 bits, so it may not fit in a long. */
  @JsonIgnoreProperties(ignoreUnknown = true)
  record NvmeLog(
      @JsonProperty("critical_warning") long criticalWarning,
      @JsonProperty("media_errors") double mediaErrors) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  record Temperature(double current) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  record Program(@Nullable List<Message> messages) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  record Message(@JsonProperty("string") @Nullable String text) {}

  /** Returns the disk's health, with its temperature as the figure. */
  CheckOutcome outcome(String target) {
    double celsius = temperature == null ? 0 : temperature.current();
    // A RAID volume has no sensor, and reports zero degrees.
    return health(target).withFigure(celsius > 0 ? celsius : Double.NaN);
  }

  private CheckOutcome health(String target) {
    Boolean passed = status == null ? null : status.passed();
    if (passed != null && !passed) {
      return CheckOutcome.fail(target, "the disk says that it is failing");
    }
    if (nvme != null && (nvme.criticalWarning() > 0 || nvme.mediaErrors() > 0)) {
      return CheckOutcome.fail(target, "the disk has media errors or a critical warning");
    }
    if (passed == null) {
      String why = firstMessage().orElse("the disk gives no SMART status");
      return CheckOutcome.unknown(target, Text.printable(why, 200));
    }
    return CheckOutcome.pass(target, "the disk says that it is healthy");
  }

  private Optional<String> firstMessage() {
    return Optional.ofNullable(smartctl)
        .map(Program::messages)
        .flatMap(messages -> messages.stream().findFirst())
        .map(Message::text);
  }
}
