package dev.gpumon.fleet;

import com.fasterxml.jackson.annotation.JsonIncludeProperties;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.Names;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.ApiJson;
import dev.gpumon.base.kube.Metadata;
import dev.gpumon.base.kube.ResourceQuery;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Kind;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.Version;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A GpuNodeReport as it was read from the API server. A broken node or another version may have
 * written it, so all code that acts on a report reads it through this class. Whatever is wrong with
 * one then costs that node's coverage and no more.
 *
 * @param status null if the report has none, or one that is not valid
 * @param error why the status is not valid
 */
public record StoredNodeReport(String node, @Nullable NodeStatus status, @Nullable String error) {
  public static final String PATH =
      "/apis/" + Names.GROUP + "/" + Names.VERSION + "/gpunodereports";

  public static final ResourceQuery<StoredNodeReport> WHOLE =
      query(Whole.class, report -> of(report.metadata().name(), report.status()));

  /**
   * Reads only enough to tell whose report is current, and which release wrote it. It has no GPUs.
   */
  public static final ResourceQuery<StoredNodeReport> VERSIONS =
      query(Versions.class, report -> ofFields(report.metadata(), report.status()));

  /** Reads only the cards, their faults and their history. */
  public static final ResourceQuery<StoredNodeReport> HARDWARE =
      query(Hardware.class, report -> ofFields(report.metadata(), report.status()));

  /** Reads only what the operator needs. The whole reports of a large fleet would fill its heap. */
  static final ResourceQuery<StoredNodeReport> ESSENTIALS =
      query(Essentials.class, report -> ofFields(report.metadata(), report.status()).compact());

  // Each status stays a tree until NodeStatusReader has adapted it, since versions differ in it.

  private record Whole(Metadata.Basic metadata, JsonNode status) {}

  private record Versions(
      Metadata.Basic metadata,
      @JsonIncludeProperties({
            "agentPod",
            "agentVersion",
            "blindSpots",
            "coverage",
            "gpuCount",
            "illegalProcessCount",
            "illegalProcesses"
          })
          Map<String, JsonNode> status) {}

  private record Hardware(
      Metadata.Basic metadata,
      @JsonIncludeProperties({
            "agentPod",
            "blindSpots",
            "coverage",
            "faults",
            "gpuCount",
            "gpus",
            "illegalProcessCount",
            "illegalProcesses",
            "past"
          })
          Map<String, JsonNode> status) {}

  private record Essentials(
      Metadata.Basic metadata,
      @JsonIncludeProperties({
            "agentPod",
            "blindSpots",
            "coverage",
            "exporter",
            "faults",
            "gpuCount",
            "gpus",
            "health",
            "holders",
            "illegalProcessCount",
            "illegalProcesses",
            "mode",
            "past",
            "xids"
          })
          Map<String, JsonNode> status) {}

  /** Names a report for the client's patches and deletions, and binds nothing of its content. */
  @Group(Names.GROUP)
  @Version(Names.VERSION)
  @Kind("GpuNodeReport")
  @Plural("gpunodereports")
  public static final class Key extends CustomResource<Void, Void> {
    private static final long serialVersionUID = 1L;
  }

  private static <R> ResourceQuery<StoredNodeReport> query(
      Class<R> type, Function<R, @Nullable StoredNodeReport> read) {
    return ResourceQuery.of("the GpuNodeReports", PATH, type, read)
        .ifUnreadable(report -> invalid(report.name(), report.error()));
  }

  /** Reads a whole GpuNodeReport object. */
  public static StoredNodeReport read(JsonNode object) {
    Whole report = ApiJson.bind(object, Whole.class);
    return of(report.metadata().name(), report.status());
  }

  /** Reads the status of this node's report. It may change the tree. */
  public static StoredNodeReport of(String node, JsonNode status) {
    if (!(status instanceof ObjectNode fields) || fields.isEmpty()) {
      return new StoredNodeReport(node, /* status= */ null, /* error= */ null);
    }
    try {
      return new StoredNodeReport(node, NodeStatusReader.read(fields), null);
    } catch (BadInputException e) {
      return invalid(node, e.getMessage());
    }
  }

  private static StoredNodeReport ofFields(Metadata.Basic metadata, Map<String, JsonNode> status) {
    return of(metadata.name(), Documents.JSON.createObjectNode().setAll(status));
  }

  private static StoredNodeReport invalid(String node, @Nullable String error) {
    return new StoredNodeReport(node, null, error);
  }

  private StoredNodeReport compact() {
    return status == null ? this : new StoredNodeReport(node, CompactStatus.of(status), null);
  }
}
