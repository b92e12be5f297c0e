package dev.gpumon.health.operator;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.Names;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeJson;
import dev.gpumon.api.node.NodeMarks;
import dev.gpumon.api.node.NodeMarks.Cordon;
import dev.gpumon.api.node.NodeMarks.Health;
import dev.gpumon.api.settings.NodeActions;
import dev.gpumon.base.Text;
import dev.gpumon.base.Threads;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.ApiWrites;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.Timestamps;
import dev.gpumon.fleet.FleetSnapshot;
import dev.gpumon.reconcile.ConditionUpdate;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.Resource;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.time.InstantSource;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.jspecify.annotations.Nullable;

/**
 * The only writer of Nodes, for the operator and for the commands {@code hold} and {@code
 * release-nodes}. It reads each Node again before it writes. Each patch names nothing but what is
 * ours, so the conditions and taints of other writers stay.
 */
public final class NodeWriter {
  /** A fault that is found meanwhile waits for at most this many writes. */
  private static final int MAX_WRITES_PER_PASS = 250;

  private static final int PARALLEL_WRITES = 4;

  /** Is called after each write, on any thread. */
  public interface Listener {
    void wrote(String node, NodeMarks before, NodeMarks after);
  }

  private record VersionedNode(NodeFacts facts, String version) {}

  private static final ResourceQuery<VersionedNode> NODES =
      ResourceQuery.of(
          FleetSnapshot.NODES.what(),
          FleetSnapshot.NODES.path(),
          NodeJson.class,
          node -> new VersionedNode(NodeFacts.of(node), node.metadata().resourceVersion()));

  private final KubernetesClient client;
  private final NodeActions rights;
  private final InstantSource clock;
  private final Listener listener;
  private final ExecutorService threads =
      Executors.newFixedThreadPool(PARALLEL_WRITES, Threads.named("node-write"));

  /** {@code rights} says what the client is allowed to do to a Node. */
  public NodeWriter(
      KubernetesClient client, NodeActions rights, InstantSource clock, Listener listener) {
    this.client = client;
    this.rights = rights;
    this.clock = clock;
    this.listener = listener;
  }

  NodeActions rights() {
    return rights;
  }

  /** Makes the most urgent changes. Returns whether there were any; throws if one failed. */
  boolean apply(NodePlan plan) {
    Set<String> toCordon = toCordon(plan);
    List<NodeChange> changes =
        plan.changes().stream()
            .filter(change -> change.needsWrite(rights, toCordon.contains(change.node().name())))
            .limit(MAX_WRITES_PER_PASS)
            .toList();
    writeAll(changes, toCordon);
    return !changes.isEmpty();
  }

  /** The watch may be behind our own cordons, or a predecessor's, so the server's count decides. */
  private Set<String> toCordon(NodePlan plan) {
    if (plan.toCordon(plan.cordoned()).isEmpty()) {
      return Set.of();
    }
    return plan.toCordon(
        NodePlan.countOurCordons(
            FleetSnapshot.NODES.where("spec.unschedulable=true").list(client)));
  }

  /**
   * Takes from every Node the marks that {@code nodeActions} does not allow. Returns whether there
   * were any; throws if a write failed.
   */
  public boolean release(NodeActions nodeActions) {
    NodePlan plan =
        NodePlan.of(nodeActions, 0, FleetSnapshot.NODES.list(client), node -> NodeGpuHealth.NONE);
    List<NodeChange> changes =
        plan.changes().stream().filter(change -> change.needsWrite(rights, false)).toList();
    writeAll(changes, Set.of());
    return !changes.isEmpty();
  }

  /**
   * Cordons a Node in a person's name. A cordon of ours gains a second owner, so the node is never
   * open in between. Returns the Node's new version.
   *
   * @param version the version that the Node must still have; empty for any
   */
  public static String hold(KubernetesClient client, String name, String version) {
    Map<String, Object> patch =
        Map.ofEntries(
            Map.entry("apiVersion", "v1"),
            Map.entry("kind", "Node"),
            Map.entry("metadata", Map.of("name", name, "resourceVersion", version)),
            Map.entry("spec", Map.of("unschedulable", true)));
    return node(client, name)
        .patch(ApiWrites.apply(NodeMarks.HOLDER, true), Kube.SERIALIZATION.asJson(patch))
        .getMetadata()
        .getResourceVersion();
  }

  private void writeAll(List<NodeChange> changes, Set<String> toCordon) {
    CompletableFuture<?>[] writes =
        changes.stream()
            .map(
                change ->
                    CompletableFuture.runAsync(
                        () -> write(change, toCordon.contains(change.node().name())), threads))
            .toArray(CompletableFuture[]::new);
    CompletableFuture.allOf(writes).join();
  }

  private void write(NodeChange change, boolean underCap) {
    String name = change.node().name();
    try {
      for (VersionedNode fresh : NODES.where("metadata.name=" + name).list(client)) {
        NodeMarks before = fresh.facts().marks();
        NodeMarks after = change.withNode(fresh.facts()).allowedMarks(rights, underCap);
        var between =
            new NodeMarks(before.health(), after.cordon(), after.cordonedFor(), before.degraded());
        if (!between.equals(before)) {
          writeCordon(name, before, between, fresh.version());
        }
        if (!after.equals(between)) {
          writeCondition(name, between, after);
        }
      }
    } catch (KubernetesClientException e) {
      // If the Node has changed or gone since we read it, the next pass sees how.
      boolean conflict = e.getStatus() != null && "Conflict".equals(e.getStatus().getReason());
      if (e.getCode() != 404 && !conflict) {
        throw new IllegalStateException("cannot change Node " + name + ": " + Text.cause(e));
      }
    }
  }

  private void writeCordon(String name, NodeMarks before, NodeMarks after, String readVersion) {
    boolean handsOver = before.cordon() == Cordon.OURS && after.cordon() == Cordon.THEIRS;
    String version = handsOver ? hold(client, name, readVersion) : readVersion;
    // The server remembers for good who applied a field, but only the last ten who patched one.
    boolean cordons = before.cordon() == Cordon.NONE && after.cordon() == Cordon.OURS;
    PatchContext type =
        cordons ? ApiWrites.apply(Names.OPERATOR, true) : patchOf(PatchType.JSON_MERGE);
    node(client, name).patch(type, cordonPatch(name, before, after, version));
    listener.wrote(name, before, after);
  }

  /** A merge patch would replace the whole list of conditions, Ready too. */
  private void writeCondition(String name, NodeMarks before, NodeMarks after) {
    node(client, name)
        .subresource("status")
        .patch(patchOf(PatchType.STRATEGIC_MERGE), conditionsPatch(before, after));
    listener.wrote(name, before, after);
  }

  /** The patch holds the version, so that it never undoes what a person has just done. */
  private static String cordonPatch(
      String name, NodeMarks before, NodeMarks after, String version) {
    String faultIds =
        after.cordonedFor().isEmpty() ? null : String.join(",", new TreeSet<>(after.cordonedFor()));
    ObjectNode patch =
        Documents.JSON.createObjectNode().put("apiVersion", "v1").put("kind", "Node");
    patch
        .putObject("metadata")
        .put("name", name)
        .put("resourceVersion", version)
        .putObject("annotations")
        .put(NodeMarks.ANNOTATION, faultIds);
    if (before.cordon() != after.cordon() && after.cordon() != Cordon.THEIRS) {
      patch.putObject("spec").put("unschedulable", after.cordon() == Cordon.OURS);
    }
    return patch.toString();
  }

  private String conditionsPatch(NodeMarks before, NodeMarks after) {
    ObjectNode patch = Documents.JSON.createObjectNode();
    ArrayNode conditions = patch.putObject("status").putArray("conditions");
    addChange(conditions, NodeMarks.CONDITION, before.health(), after.health());
    addChange(conditions, NodeMarks.DEGRADED, before.degraded(), after.degraded());
    return patch.toString();
  }

  private void addChange(
      ArrayNode conditions, String type, @Nullable Health before, @Nullable Health after) {
    if (Objects.equals(before, after)) {
      return;
    }
    ObjectNode condition = conditions.addObject().put("type", type);
    if (after == null) {
      condition.put("$patch", "delete");
      return;
    }
    String now = Timestamps.format(clock.instant());
    condition
        .put("status", ConditionUpdate.statusText(after.status()))
        .put("reason", after.reason())
        .put("message", after.message())
        .put("lastHeartbeatTime", now);
    if (before == null || !Objects.equals(before.status(), after.status())) {
      condition.put("lastTransitionTime", now);
    }
  }

  /** Given an object, and not only a name, the client patches without reading the Node first. */
  private static Resource<Node> node(KubernetesClient client, String name) {
    return client.resource(
        new NodeBuilder().withNewMetadata().withName(name).endMetadata().build());
  }

  private static PatchContext patchOf(PatchType type) {
    return new PatchContext.Builder().withPatchType(type).withFieldManager(Names.OPERATOR).build();
  }

  /** Returns what to tell the person who is left with these nodes' cordons. */
  public static String describeHandOver(Collection<String> nodes) {
    return "These nodes are not known to be repaired, so they stay cordoned until you run kubectl"
        + " uncordon: "
        + String.join(", ", nodes)
        + ".";
  }
}
