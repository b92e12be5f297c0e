package dev.gpumon.ledger;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.ApiJson;
import dev.gpumon.base.kube.Timestamps;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A GpuUsage or a GpuNodeUsage as {@link StoredLedger} lists it, with the checks that its content
 * must pass.
 *
 * @param spec stays a tree until its format version is known, because a newer one may not bind
 */
record LedgerObject(ObjectMetadata metadata, JsonNode spec) {
  private static final long MAX_SECONDS = NodeStatus.MAX_GPUS * Duration.ofDays(1).toSeconds();
  private static final long MAX_JOULES = 10_000 * MAX_SECONDS;
  private static final Pattern NAMESPACE = Pattern.compile("[-a-z0-9]{0,63}");

  /** The part of an object's metadata that the ledger needs. */
  record ObjectMetadata(
      String name,
      String resourceVersion,
      Map<String, String> labels,
      @Nullable Instant creationTimestamp,
      List<ManagedFields> managedFields) {}

  /** The server notes here when each writer last changed the object. */
  record ManagedFields(@Nullable Instant time) {}

  /** An object of which only the name is known. */
  static LedgerObject empty(String name) {
    var metadata = new ObjectMetadata(name, "", Map.of(), /* creationTimestamp= */ null, List.of());
    return new LedgerObject(metadata, MissingNode.getInstance());
  }

  String name() {
    return metadata.name();
  }

  String resourceVersion() {
    return metadata.resourceVersion();
  }

  /** Empty if the object has no such label. */
  String label(String key) {
    return metadata.labels().getOrDefault(key, "");
  }

  /** When the object was last written, by the server's clock. */
  Instant written() {
    return Stream.concat(
            Stream.ofNullable(metadata.creationTimestamp()),
            metadata.managedFields().stream().flatMap(entry -> Stream.ofNullable(entry.time())))
        .max(Comparator.naturalOrder())
        .orElse(Instant.EPOCH);
  }

  /** Throws {@link IllegalStateException} with the reason if this is no day that we can read. */
  UsageDay toDay() {
    JsonNode version = spec.path("version");
    if (version.asInt() != UsageDay.VERSION) {
      throw unreadableDay(
          name(),
          "it has format version " + version + ", and this gpumon knows only " + UsageDay.VERSION);
    }
    UsageDay day;
    try {
      day = Documents.bindKnown("spec", spec, UsageDay.class);
    } catch (BadInputException e) {
      throw unreadableDay(name(), e.getMessage());
    }
    if (!name().equals(day.day()) || !hasValidDates(day.day(), day.from(), day.until())) {
      throw unreadableDay(name(), "its name, day, from and until do not make a day");
    }
    return day;
  }

  static IllegalStateException unreadableDay(String name, @Nullable String reason) {
    return new IllegalStateException("GpuUsage " + name + " cannot be read: " + reason);
  }

  /**
   * Empty if the account is not valid. A broken node may have written it, and that must cost no
   * other node's hours.
   */
  Optional<NodeAccount> toValidAccount() {
    try {
      return Optional.of(ApiJson.bind(spec, NodeAccount.class)).filter(LedgerObject::isValid);
    } catch (IllegalArgumentException e) {
      return Optional.empty();
    }
  }

  private static boolean isValid(NodeAccount account) {
    return account.version() == NodeAccount.VERSION
        && account.gpus() > 0
        && account.gpus() <= NodeStatus.MAX_GPUS
        && account.days().stream().allMatch(LedgerObject::isValidPart);
  }

  private static boolean isValidPart(NodeAccount.Part part) {
    return hasValidDates(part.day(), part.from(), part.until())
        && part.rows().stream().allMatch(row -> hasValidFigures(row) && hasValidNames(row));
  }

  private static boolean hasValidDates(String day, String from, String until) {
    return LedgerTime.parseDay(day).isPresent()
        && Stream.of(from, until)
            .allMatch(time -> time != null && Timestamps.parse(time).isPresent());
  }

  /** Only the operator can say that time is unseen, so an account has none. */
  private static boolean hasValidFigures(UsageRow row) {
    return LongStream.of(row.used(), row.idle(), row.unmeasured(), row.unallocated(), row.illegal())
            .allMatch(seconds -> seconds >= 0 && seconds <= MAX_SECONDS)
        && row.unseen() == 0
        && row.joules() >= 0
        && row.joules() <= MAX_JOULES;
  }

  private static boolean hasValidNames(UsageRow row) {
    return NAMESPACE.matcher(row.namespace()).matches()
        && Stream.of(row.team(), row.workload(), row.model())
            .allMatch(name -> name.length() <= UsageRow.LONGEST_NAME);
  }
}
