package dev.gpumon.health.operator;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.Names;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeMarks;
import dev.gpumon.api.node.NodeMarks.Cordon;
import dev.gpumon.api.node.NodeMarks.Health;
import dev.gpumon.api.settings.NodeActions;
import dev.gpumon.base.Text;
import dev.gpumon.base.Threads;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.fleet.FleetSnapshot;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.time.Clock;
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
 * The only writer of Nodes. Each patch names nothing but what is ours, so other writers' conditions
 * and taints stay.
 */
public final class NodeWriter {
  /** A fault that comes meanwhile waits for one batch. */
  private static final int BATCH = 250;

  private static final int AT_ONCE = 4;

  /** Is told of each write. */
  public interface Listener {
    void wrote(String node, NodeMarks before, NodeMarks after);
  }

  private record Versioned(NodeFacts node, String version) {}

  private static final ResourceQuery<Versioned> NODES =
      new ResourceQuery<>(
          FleetSnapshot.NODES.what(),
          FleetSnapshot.NODES.path(),
          FleetSnapshot.NODES.fields(),
          node -> new Versioned(NodeFacts.of(node), node.at("/metadata/resourceVersion").asText()));

  private final KubernetesClient client;
  private final NodeActions rights;
  private final Clock clock;
  private final Listener listener;
  private final ExecutorService threads =
      Executors.newFixedThreadPool(AT_ONCE, Threads.named("node-writes"));

  public NodeWriter(KubernetesClient client, NodeActions rights, Clock clock, Listener listener) {
    this.client = client;
    this.rights = rights;
    this.clock = clock;
    this.listener = listener;
  }

  /** Makes the most urgent changes. Returns whether there were any; throws if one failed. */
  public boolean apply(NodePlan plan) {
    // The watch may be behind our own cordons, or a predecessor's, so the cap goes by the server.
    Set<String> toCordon =
        plan.toCordon(plan.cordoned()).isEmpty()
            ? Set.of()
            : plan.toCordon(
                (int)
                    FleetSnapshot.NODES.where("spec.unschedulable=true").list(client).stream()
                        .filter(node -> node.marks().cordon() == Cordon.OURS)
                        .count());
    List<NodeChange> due =
        plan.changes().stream()
            .filter(
                change ->
                    !change
                        .next(rights, toCordon.contains(change.node().name()))
                        .equals(change.node().marks()))
            .limit(BATCH)
            .toList();
    write(due, toCordon);
    return !due.isEmpty();
  }

  /**
   * Takes from every Node what {@code keep} does not allow. Returns whether there was any; throws
   * if a write failed.
   */
  public boolean release(NodeActions keep) {
    List<NodeChange> due =
        NodePlan.of(keep, 0, FleetSnapshot.NODES.list(client), node -> NodeGpuHealth.NONE, false)
            .changes()
            .stream()
            .filter(change -> !change.next(rights, false).equals(change.node().marks()))
            .toList();
    write(due, Set.of());
    return !due.isEmpty();
  }

  private void write(List<NodeChange> changes, Set<String> toCordon) {
    CompletableFuture.allOf(
            changes.stream()
                .map(
                    change ->
                        CompletableFuture.runAsync(
                            () -> write(change, toCordon.contains(change.node().name())), threads))
                .toArray(CompletableFuture[]::new))
        .join();
  }

  private void write(NodeChange change, boolean mayCordon) {
    String name = change.node().name();
    try {
      for (Versioned fresh : NODES.where("metadata.name=" + name).list(client)) {
        String version = fresh.version();
        NodeMarks before = fresh.node().marks();
        NodeMarks after = change.on(fresh.node()).next(rights, mayCordon);
        var node =
            client.resource(
                new NodeBuilder().withNewMetadata().withName(name).endMetadata().build());
        var middle = new NodeMarks(before.health(), after.cordon(), after.cordonedFor());
        if (before.cordon() == Cordon.OURS && after.cordon() == Cordon.THEIRS) {
          version = hold(client, name, version);
        }
        if (!middle.equals(before)) {
          // The server remembers for good who applied a field, but only the last ten who patched
          // one.
          node.patch(
              before.cordon() == Cordon.NONE && after.cordon() == Cordon.OURS
                  ? Kube.apply(Names.OPERATOR, true)
                  : as(PatchType.JSON_MERGE),
              cordon(name, before, after, version));
          listener.wrote(name, before, middle);
        }
        if (!after.equals(middle)) {
          // A merge patch would replace the whole list, Ready too.
          node.subresource("status")
              .patch(as(PatchType.STRATEGIC_MERGE), condition(before.health(), after.health()));
          listener.wrote(name, middle, after);
        }
      }
    } catch (KubernetesClientException e) {
      // It has changed or gone since we read it; the next pass sees how.
      if (e.getCode() != 404
          && (e.getStatus() == null || !"Conflict".equals(e.getStatus().getReason()))) {
        throw new IllegalStateException("cannot change Node " + name + ": " + Text.cause(e));
      }
    }
  }

  /**
   * Cordons a Node in a person's name. A cordon of ours gains a second owner, so the node is never
   * open in between. Returns the Node's new version.
   */
  public static String hold(KubernetesClient client, String name, String version) {
    return client
        .resource(new NodeBuilder().withNewMetadata().withName(name).endMetadata().build())
        .patch(
            Kube.apply(NodeMarks.HOLDER, true),
            Kube.SERIALIZATION.asJson(
                Map.of(
                    "apiVersion",
                    "v1",
                    "kind",
                    "Node",
                    "metadata",
                    Map.of("name", name, "resourceVersion", version),
                    "spec",
                    Map.of("unschedulable", true))))
        .getMetadata()
        .getResourceVersion();
  }

  /** With the version, so that it never undoes what a person has just done. */
  private static String cordon(String name, NodeMarks before, NodeMarks after, String version) {
    ObjectNode patch =
        Documents.JSON.createObjectNode().put("apiVersion", "v1").put("kind", "Node");
    patch
        .putObject("metadata")
        .put("name", name)
        .put("resourceVersion", version)
        .putObject("annotations")
        .put(
            NodeMarks.ANNOTATION,
            after.cordonedFor().isEmpty()
                ? null
                : String.join(",", new TreeSet<>(after.cordonedFor())));
    if (before.cordon() != after.cordon() && after.cordon() != Cordon.THEIRS) {
      patch.putObject("spec").put("unschedulable", after.cordon() == Cordon.OURS);
    }
    return patch.toString();
  }

  private String condition(@Nullable Health before, @Nullable Health after) {
    ObjectNode patch = Documents.JSON.createObjectNode();
    ObjectNode condition =
        patch
            .putObject("status")
            .putArray("conditions")
            .addObject()
            .put("type", NodeMarks.CONDITION);
    if (after == null) {
      condition.put("$patch", "delete");
    } else {
      String now = Kube.timestamp(clock.instant());
      condition
          .put("status", after.is(true) ? "True" : after.is(false) ? "False" : "Unknown")
          .put("reason", after.reason())
          .put("message", after.message())
          .put("lastHeartbeatTime", now);
      if (before == null || !Objects.equals(before.holds(), after.holds())) {
        condition.put("lastTransitionTime", now);
      }
    }
    return patch.toString();
  }

  private static PatchContext as(PatchType type) {
    return new PatchContext.Builder().withPatchType(type).withFieldManager(Names.OPERATOR).build();
  }
}
