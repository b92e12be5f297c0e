package dev.gpumon.app.agent;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.Names;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.RepairRequest;
import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.LastWrite;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.WatchCache;
import dev.gpumon.fleet.StoredNodeReport;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.OwnerReferenceBuilder;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Kind;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.Version;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Watches and writes this node's GpuNodeReport, for {@link ReportWriter}. Another version of gpumon
 * may have written the stored status, so only {@link StoredNodeReport} interprets it.
 */
final class NodeReportClient implements AutoCloseable {
  /** A GpuNodeReport whose status stays a tree, so that any answer of the server binds. */
  @Group(Names.GROUP)
  @Version(Names.VERSION)
  @Kind("GpuNodeReport")
  @Plural("gpunodereports")
  static final class RawReport extends CustomResource<Void, JsonNode> {
    private static final long serialVersionUID = 1L;
  }

  private record ReportJson(ObjectMeta metadata, JsonNode status) {}

  /** {@code status} is null if the report has none, or one that is not valid. */
  private record CachedReport(ObjectMeta metadata, @Nullable NodeStatus status) {
    static CachedReport of(ReportJson json) {
      return new CachedReport(
          json.metadata(), StoredNodeReport.of(json.metadata().getName(), json.status()).status());
    }
  }

  private final KubernetesClient client;
  private final String node;
  private final WatchCache<CachedReport> cache;
  private final LastWrite<NodeStatus> lastWrite;

  NodeReportClient(KubernetesClient client, String node, Clock clock, Runnable onChange) {
    this.client = client;
    this.node = node;
    this.lastWrite = new LastWrite<>(clock);
    ResourceQuery<CachedReport> query =
        ResourceQuery.of(
                "this node's report",
                ApiPaths.of(RawReport.class, null),
                ReportJson.class,
                CachedReport::of)
            .where("metadata.name=" + node);
    this.cache = new WatchCache<>(client, query, Duration.ofMinutes(5), key -> onChange.run());
  }

  boolean hasSynced() {
    return cache.listed();
  }

  Optional<NodeStatus> status() {
    return cache.get(node).map(CachedReport::status);
  }

  /** The last repair that {@code gpumon clear} has recorded on the report. */
  Optional<RepairRequest> repair() {
    return cache
        .get(node)
        .map(report -> report.metadata().getAnnotations().get(RepairRequest.ANNOTATION))
        .flatMap(RepairRequest::parse);
  }

  /** Whether the stored status is as close to {@code wanted} as a write would bring it. */
  boolean isUpToDate(NodeStatus wanted) {
    return status().filter(stored -> lastWrite.holds(wanted, stored)).isPresent();
  }

  /**
   * Creates the report if there is none. Throws if the server refuses, or if the cached report is
   * stale.
   */
  void write(NodeStatus status, String nodeUid) {
    RawReport report = report(ownedMetadata(nodeUid));
    report.setStatus(Kube.SERIALIZATION.convertValue(status, JsonNode.class));
    JsonNode stored = client.resource(report).updateStatus().getStatus();
    lastWrite.record(status, stored == null ? null : StoredNodeReport.of(node, stored).status());
  }

  /** Makes sure that the report exists and has an owner, and returns its metadata. */
  private ObjectMeta ownedMetadata(String nodeUid) {
    OwnerReference owner =
        new OwnerReferenceBuilder()
            .withApiVersion("v1")
            .withKind("Node")
            .withName(node)
            .withUid(nodeUid)
            .build();
    ObjectMeta cached = cache.get(node).map(CachedReport::metadata).orElse(null);
    if (cached == null) {
      ObjectMeta created =
          new ObjectMetaBuilder().withName(node).withOwnerReferences(owner).build();
      return client.resource(report(created)).create().getMetadata();
    }
    if (cached.getOwnerReferences().isEmpty()) {
      // A restore from a backup drops the owners, and the report would then outlive its Node.
      ObjectMeta owned = cached.edit().withOwnerReferences(owner).build();
      return client.resource(report(owned)).update().getMetadata();
    }
    return cached;
  }

  private static RawReport report(ObjectMeta metadata) {
    var report = new RawReport();
    // The server keeps the managed fields of a request that has none.
    report.setMetadata(metadata.edit().withManagedFields(List.of()).build());
    return report;
  }

  @Override
  public void close() {
    cache.close();
  }
}
