package dev.gpumon.fleet;

import static java.util.Map.entry;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.gpumon.api.Names;
import dev.gpumon.api.monitoring.HealthSpec;
import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.NodeStatus.Coverage;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.Fields;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.ResourceQuery;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.Version;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A GpuNodeReport as it is stored. A broken node or another version may have written it, so nothing
 * else binds one: whatever is wrong with it must cost that node's coverage and no more.
 *
 * @param status null if it has none, or one that cannot be believed
 * @param flaw why it cannot be believed
 */
public record StoredNodeReport(String node, @Nullable NodeStatus status, @Nullable String flaw) {
  public static final String PATH =
      "/apis/" + Names.GROUP + "/" + Names.VERSION + "/gpunodereports";
  public static final ResourceQuery<StoredNodeReport> WHOLE =
      new ResourceQuery<>("the GpuNodeReports", PATH, Fields.of("status"), StoredNodeReport::read);

  /** Less its history and its checks. */
  public static final ResourceQuery<StoredNodeReport> PRESENT =
      new ResourceQuery<>(
          WHOLE.what(),
          PATH,
          PresentStatus.FIELDS,
          object ->
              read(
                  object,
                  status -> Documents.bindKnown("status", status, PresentStatus.class).whole()));

  /** Enough to tell whose report counts, and which release wrote it. */
  public static final ResourceQuery<StoredNodeReport> VERSIONS =
      new ResourceQuery<>(
          WHOLE.what(),
          PATH,
          Fields.of(
              "status/agentPod,coverage,blindSpots,gpuCount,illegalProcessCount,illegalProcesses,agentVersion"),
          StoredNodeReport::read);

  /** Only what the operator needs: whole reports of a large fleet would fill its heap. */
  public static final ResourceQuery<StoredNodeReport> ESSENTIALS =
      new ResourceQuery<>(
          WHOLE.what(),
          PATH,
          Fields.of(
              "status/agentPod,coverage,blindSpots,gpuCount,illegalProcessCount,illegalProcesses,health,exporter,faults,mode,holders"),
          object -> read(object).compact());

  /** Names a report for the client's patches and deletions, and binds nothing of its content. */
  @Group(Names.GROUP)
  @Version(Names.VERSION)
  @io.fabric8.kubernetes.model.annotation.Kind("GpuNodeReport")
  @Plural("gpunodereports")
  public static final class Key extends CustomResource<Void, Void> {
    private static final long serialVersionUID = 1L;
  }

  private static final int LONGEST_TEXT = 1000;
  private static final long MOST_PROCESSES = 1 << 20;
  private static final long MOST_GPUS = 4096;
  private static final Set<String> TIMES =
      Set.of("firstSeen", "lastSeen", "podCreated", "time", "since", "idleSince");
  private static final Set<String> NEVER_NEGATIVE =
      Set.of(
          "gpuCount",
          "illegalProcessCount",
          "index",
          "memoryBytes",
          "pid",
          "gpuIndex",
          "gpuInstance",
          "code",
          "count",
          "boots",
          "pcieWidth",
          "nvLinks",
          "gigabits",
          "share",
          "intruders");
  private static final List<String> OF_PROCESS =
      List.of(
          "id",
          "pid",
          "name",
          "gpuUuid",
          "gpuIndex",
          "owner",
          "reason",
          "message",
          "fix",
          "firstSeen");
  private static final Map<String, List<String>> REQUIRED =
      Map.ofEntries(
          entry(
              "status",
              List.of("agentPod", "coverage", "gpuCount", "blindSpots", "illegalProcesses")),
          entry("blindSpots", List.of("source", "message")),
          entry("illegalProcesses", OF_PROCESS),
          entry("endedProcesses", OF_PROCESS),
          entry("health", List.of("check", "result", "reason")),
          entry(
              "xids",
              List.of("kind", "code", "pciAddress", "action", "lastSeen", "pods", "bootId")),
          entry("exporter", List.of("result", "message")),
          entry("visibleDevices", List.of("grantsTo", "message")),
          entry("lastServed", List.of("configMap", "podCreated")),
          entry(
              "faults",
              List.of(
                  "id",
                  "cause",
                  "action",
                  "pciAddress",
                  "message",
                  "firstSeen",
                  "bootId",
                  "hitPods")),
          entry("holders", List.of("gpuUuid", "model", "workload", "since")),
          entry("hitPods", List.of("namespace", "name", "uid")),
          entry("past", List.of("cards", "ports", "repairs")),
          entry("cards", List.of("uuid", "pciAddress", "bootId")),
          entry("ports", List.of("pciAddress", "port", "name")),
          entry("repairs", List.of("id", "time", "note", "cleared")));

  public static StoredNodeReport read(JsonNode object) {
    return read(object, status -> Documents.bindKnown("status", status, NodeStatus.class));
  }

  private static StoredNodeReport read(JsonNode object, Function<JsonNode, NodeStatus> bind) {
    String node = object.at("/metadata/name").asText();
    if (!(object.path("status") instanceof ObjectNode status) || status.isEmpty()) {
      return new StoredNodeReport(node, null, null);
    }
    String flaw = flaw("status", status);
    if (flaw != null) {
      return new StoredNodeReport(node, null, "status" + flaw);
    }
    try {
      replaceUnknownValues(status);
      Stream.of("gpus", "endedProcesses")
          .filter(list -> !status.has(list))
          .forEach(status::putArray);
      return new StoredNodeReport(node, consistent(bind.apply(status)), null);
    } catch (BadInputException e) {
      return new StoredNodeReport(node, null, e.getMessage());
    }
  }

  /** What is wrong, after the way to it from {@code value}; null if nothing is. */
  private static @Nullable String flaw(String name, JsonNode value) {
    if (value.isArray()) {
      for (int i = 0; i < value.size(); i++) {
        String flaw = flaw(name, value.get(i));
        if (flaw != null) {
          return "[" + i + "]" + flaw;
        }
      }
    } else if (value instanceof ObjectNode object) {
      for (String field : REQUIRED.getOrDefault(name, List.of())) {
        if (!object.hasNonNull(field)) {
          return "." + field + " is missing";
        }
      }
      for (Map.Entry<String, JsonNode> field : object.properties()) {
        if (field.getValue().isTextual() && field.getValue().asText().length() > LONGEST_TEXT) {
          field.setValue(TextNode.valueOf(Text.printable(field.getValue().asText(), LONGEST_TEXT)));
        }
        // An exemption's name is the user's, and may be that of any field.
        String flaw =
            flaw(name.equals("exemptProcesses") ? "count" : field.getKey(), field.getValue());
        if (flaw != null) {
          return "." + field.getKey() + flaw;
        }
      }
    } else if (NEVER_NEGATIVE.contains(name)) {
      return value.asDouble() >= 0 ? null : " is negative";
    } else if (TIMES.contains(name) && !value.isNull() && Kube.time(value).isEmpty()) {
      return " is not a time";
    }
    return null;
  }

  /**
   * What a newer agent found still stands, but its node is not fully seen by a reader who cannot
   * follow it.
   */
  private static void replaceUnknownValues(ObjectNode status) {
    List<String> unknown = new ArrayList<>();
    if (!isKnown(status.path("coverage"), Coverage.class)) {
      unknown.add("the coverage " + status.path("coverage").asText());
    }
    for (JsonNode each : status.path("health")) {
      if (each instanceof ObjectNode check
          && !isKnown(check.path("result"), CheckResult.Result.class)) {
        unknown.add("the result " + check.path("result").asText());
        check.put("result", CheckResult.Result.UNKNOWN.id());
      }
    }
    if (!unknown.isEmpty() && status.path("blindSpots") instanceof ArrayNode blindSpots) {
      blindSpots
          .addObject()
          .put("source", "report")
          .put(
              "message",
              "its report has "
                  + Text.printable(unknown.get(0), 80)
                  + ", which this version of gpumon does not know");
      status.put("coverage", status.hasNonNull("illegalProcessCount") ? "Partial" : "None");
    }
  }

  private static boolean isKnown(JsonNode value, Class<? extends Enum<?>> type) {
    return Stream.of(type.getEnumConstants())
        .anyMatch(constant -> constant.name().equalsIgnoreCase(value.asText()));
  }

  private static NodeStatus consistent(NodeStatus status) {
    Integer count = status.illegalProcessCount();
    require(status.gpuCount() <= MOST_GPUS, "status.gpuCount", "is more than a node can have");
    if (count == null) {
      require(status.coverage() == Coverage.NONE, "status.illegalProcessCount", "is missing");
    } else {
      require(
          count <= MOST_PROCESSES, "status.illegalProcessCount", "is more than a node can have");
      require(
          count >= status.illegalProcesses().size(),
          "status.illegalProcessCount",
          "is less than the number listed");
    }
    require(
        status.coverage() != Coverage.FULL || status.blindSpots().isEmpty(),
        "status.coverage",
        "is Full beside a blind spot");
    require(
        Stream.ofNullable(status.holders())
            .flatMap(List::stream)
            .allMatch(holder -> holder.share() <= 1),
        "status.holders",
        "has a share of more than a card");
    return status;
  }

  private static void require(boolean holds, String field, String otherwise) {
    if (!holds) {
      throw new BadInputException(field + " " + otherwise);
    }
  }

  /** A fleet's reports say mostly the same, so they share their texts. */
  private StoredNodeReport compact() {
    return status == null
        ? this
        : new StoredNodeReport(
            node,
            new NodeStatus(
                status.agentPod(),
                status.coverage(),
                List.copyOf(status.blindSpots()),
                status.gpuCount(),
                status.mode() == null ? null : status.mode().intern(),
                List.of(),
                status.illegalProcessCount(),
                status.illegalProcesses().stream().map(IllegalProcess::shared).toList(),
                List.of(),
                Stream.ofNullable(status.health())
                    .flatMap(List::stream)
                    .map(
                        check ->
                            check.result() == CheckResult.Result.FAIL
                                    || (check.result() == CheckResult.Result.UNKNOWN
                                        && check.check().equals(HealthSpec.Check.Xid.name()))
                                ? check
                                : new CheckResult("", check.result(), ""))
                    .distinct()
                    .toList(),
                null,
                status.exporter(),
                status.faults() == null ? null : List.copyOf(status.faults()),
                null,
                status.holders() == null
                    ? null
                    : status.holders().stream().map(GpuHolder::shared).toList(),
                null,
                null,
                null,
                null),
            null);
  }
}
