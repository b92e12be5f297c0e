package dev.gpumon.app.agent;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.Names;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.RepairRequest;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.Fields;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.LastWrite;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.WatchCache;
import dev.gpumon.fleet.StoredNodeReport;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** This node's GpuNodeReport in the API server. */
final class NodeReportClient implements AutoCloseable {
  /** {@code status} is null if it has none, or one that cannot be believed. */
  private record Kept(
      JsonNode metadata, @Nullable NodeStatus status, Optional<RepairRequest> repair) {}

  private final KubernetesClient client;
  private final String node;
  private final WatchCache<Kept> mirror;
  private final LastWrite<NodeStatus> last;
  private volatile List<NodeStatus> equalPair = List.of();

  NodeReportClient(KubernetesClient client, String node, Clock clock, Runnable onChange) {
    this.client = client;
    this.last = new LastWrite<>(clock);
    this.node = node;
    var source =
        new ResourceQuery<Kept>(
            "this node's report",
            StoredNodeReport.PATH,
            Fields.of("metadata/uid,annotations,labels,ownerReferences", "status"),
            report ->
                new Kept(
                    report.path("metadata"),
                    StoredNodeReport.read(report).status(),
                    RepairRequest.parse(
                        report
                            .at("/metadata/annotations")
                            .path(RepairRequest.ANNOTATION)
                            .asText())));
    mirror =
        new WatchCache<>(
            client,
            source.where("metadata.name=" + node),
            Duration.ofMinutes(5),
            key -> onChange.run());
  }

  Optional<RepairRequest> repair() {
    return mirror.get(node).flatMap(Kept::repair);
  }

  boolean hasSynced() {
    return mirror.listed();
  }

  Optional<NodeStatus> status() {
    return mirror.get(node).map(Kept::status);
  }

  boolean holds(NodeStatus wanted) {
    NodeStatus stored = status().orElse(null);
    if (stored == null) {
      return false;
    }
    // Each poll asks. What it wants shares its parts with the last poll's, and compares at once.
    List<NodeStatus> pair = List.of(wanted, stored);
    if (pair.equals(equalPair) || wanted.equals(stored)) {
      equalPair = pair;
      return true;
    }
    return last.holds(wanted, stored);
  }

  void write(NodeStatus status, String nodeUid) {
    ObjectNode report =
        Documents.JSON
            .createObjectNode()
            .put("apiVersion", Names.GROUP + "/" + Names.VERSION)
            .put("kind", "GpuNodeReport");
    report
        .putObject("metadata")
        .put("name", node)
        .putArray("ownerReferences")
        .addObject()
        .put("apiVersion", "v1")
        .put("kind", "Node")
        .put("name", node)
        .put("uid", nodeUid);
    JsonNode owners = report.at("/metadata/ownerReferences");
    JsonNode metadata =
        mirror
            .get(node)
            .map(Kept::metadata)
            .orElseGet(() -> send("POST", StoredNodeReport.PATH, report).path("metadata"));
    if (metadata.path("ownerReferences").isEmpty()) {
      // A restore drops owners, and the report would outlive its Node.
      ObjectNode owned = metadata.deepCopy();
      report.set("metadata", owned.set("ownerReferences", owners));
      metadata = send("PUT", StoredNodeReport.PATH + "/" + node, report).path("metadata");
    }
    report.set("metadata", metadata);
    report.set("status", Kube.SERIALIZATION.convertValue(status, JsonNode.class));
    last.record(
        status,
        StoredNodeReport.read(send("PUT", StoredNodeReport.PATH + "/" + node + "/status", report))
            .status());
  }

  private JsonNode send(String method, String path, JsonNode body) {
    String answer = client.raw(path, method, body.toString());
    if (answer == null) {
      throw new KubernetesClientException("the report, or its CRD, is gone");
    }
    return Kube.SERIALIZATION.unmarshal(answer, JsonNode.class);
  }

  @Override
  public void close() {
    mirror.close();
  }
}
