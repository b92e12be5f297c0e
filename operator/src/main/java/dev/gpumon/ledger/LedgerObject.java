package dev.gpumon.ledger;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.monitoring.UsageSpec;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.usage.RowLookup;
import dev.gpumon.api.usage.StoredRow;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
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
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * A GpuUsage or a GpuNodeUsage as {@link StoredLedger} lists it or a backup has it, with the checks
 * that its content must pass.
 *
 * @param spec stays a tree until its format version is known, because a newer one may not bind
 */
public record LedgerObject(ObjectMetadata metadata, JsonNode spec) {
  private static final long MAX_SECONDS = NodeStatus.MAX_GPUS * Duration.ofDays(1).toSeconds();
  private static final long MAX_JOULES = 10_000 * MAX_SECONDS;
  private static final Pattern NAMESPACE = Pattern.compile("[-a-z0-9]{0,63}");
  private static final Pattern LABEL_KEY = Pattern.compile("[!-~]{1,317}");
  private static final Pattern LABEL_VALUE = Pattern.compile("[!-~]{1,63}");

  /** The part of an object's metadata that the ledger needs. */
  public record ObjectMetadata(
      String name,
      String uid,
      String resourceVersion,
      Map<String, String> labels,
      @Nullable Instant creationTimestamp,
      List<ManagedFields> managedFields) {}

  /** The server notes here when each writer last changed the object. */
  public record ManagedFields(@Nullable Instant time) {}

  /** An object of which only the name is known. */
  static LedgerObject empty(String name) {
    var metadata =
        new ObjectMetadata(name, "", "", Map.of(), /* creationTimestamp= */ null, List.of());
    return new LedgerObject(metadata, MissingNode.getInstance());
  }

  public String name() {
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
  public UsageDay toDay() {
    JsonNode version = spec.path("version");
    if (version.asInt() < 1 || isNewer()) {
      throw unreadableDay(
          name(),
          "it has format version "
              + version
              + ", and this gpumon knows only 1 to "
              + UsageDay.FORMAT);
    }
    UsageDay day;
    try {
      day = ApiJson.bind(spec, UsageDay.class);
    } catch (IllegalArgumentException e) {
      throw unreadableDay(name(), e.getMessage());
    }
    if (!name().equals(day.day()) || !hasValidDates(day.day(), day.from(), day.until())) {
      throw unreadableDay(name(), "its name, day, from and until do not make a day");
    }
    if (!spec.path("rows").isArray()
        || !day.rows().stream().allMatch(row -> isSound(row, day.lookup()))) {
      throw unreadableDay(name(), "its rows are missing, or one has an impossible figure");
    }
    return day;
  }

  /** Whether only a later release can read it rightly. */
  public boolean isNewer() {
    return spec.path("version").asInt() > UsageDay.FORMAT;
  }

  private static boolean isSound(StoredRow row, RowLookup lookup) {
    return lookup.covers(row)
        && LongStream.of(
                row.used(),
                row.longIdle(),
                row.idle() - row.longIdle(),
                row.unmeasured(),
                row.unallocated(),
                row.unseen(),
                row.illegal(),
                row.joules())
            .allMatch(figure -> figure >= 0);
  }

  public LedgerStore.Account toAccount() {
    return new LedgerStore.Account(
        name(),
        StringUtils.substringBefore(name(), '.'),
        toValidAccount().orElse(null),
        label(StoredLedger.LAST_DAY),
        written(),
        LedgerTime.parseDay(label(StoredLedger.UNCOUNTED)).orElse(null));
  }

  static IllegalStateException unreadableDay(String name, @Nullable String reason) {
    return new IllegalStateException("GpuUsage " + name + " cannot be read: " + reason);
  }

  /**
   * Empty if the account is not valid. A broken node may have written it, and that must cost no
   * other node's hours.
   */
  private Optional<NodeAccount> toValidAccount() {
    try {
      // What is wrong with a pod's record must cost no hour.
      ObjectNode hours = Documents.JSON.createObjectNode();
      spec.forEachEntry(hours::set);
      return Optional.of(ApiJson.bind(hours.without("pods"), NodeAccount.class))
          .filter(LedgerObject::isValid);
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
        && hasValidNames(part.lookup())
        && part.rows().stream()
            .allMatch(
                row -> isSound(row, part.lookup()) && hasValidFigures(row) && hasValidNames(row));
  }

  private static boolean hasValidNames(RowLookup lookup) {
    return lookup.pools().stream().allMatch(LABEL_VALUE.asMatchPredicate())
        && lookup.labelSets().stream().allMatch(LedgerObject::areValidLabels);
  }

  private static boolean areValidLabels(Map<String, String> labels) {
    return labels.size() <= UsageSpec.MAX_LABELS
        && labels.keySet().stream().allMatch(LABEL_KEY.asMatchPredicate())
        && labels.values().stream().allMatch(LABEL_VALUE.asMatchPredicate());
  }

  private static boolean hasValidDates(String day, String from, String until) {
    return LedgerTime.parseDay(day).isPresent()
        && Stream.of(from, until)
            .allMatch(time -> time != null && Timestamps.parse(time).isPresent());
  }

  /** Only the operator can say that time is unseen, so an account has none. */
  private static boolean hasValidFigures(StoredRow row) {
    return LongStream.of(row.used(), row.idle(), row.unmeasured(), row.unallocated(), row.illegal())
            .allMatch(seconds -> seconds <= MAX_SECONDS)
        && row.unseen() == 0
        && row.joules() <= MAX_JOULES;
  }

  private static boolean hasValidNames(StoredRow row) {
    return NAMESPACE.matcher(row.namespace()).matches()
        && Stream.of(row.team(), row.workload(), row.model())
            .allMatch(name -> name.length() <= UsageRow.LONGEST_NAME);
  }
}
