package dev.gpumon.health.operator;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.node.NodeMarks;
import dev.gpumon.api.node.NodeMarks.Cordon;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.settings.NodeActions;
import dev.gpumon.base.Text;
import dev.gpumon.base.Threads;
import dev.gpumon.base.Timings;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.fleet.FleetSnapshot;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.reconcile.Events;
import dev.gpumon.reconcile.OperatorMetrics;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * The Nodes' conditions and cordons: it plans from memory, and writes on a thread of its own. For
 * one thread.
 */
public final class NodeActionsPart {
  /** An agent's restart or a slow poll is no reason to write to its Node twice. */
  private static final Duration LONGEST_DOUBT = Duration.ofMinutes(1);

  private final NodeActions mode;
  private final Clock clock;
  private final Runnable onChange;
  private final NodeWriter writer;
  private final ExecutorService thread =
      Executors.newSingleThreadExecutor(Threads.named("actions"));
  private final AtomicReference<@Nullable NodePlan> latest = new AtomicReference<>();
  private final CordonTimers timers;
  private Map<String, Instant> doubtedSince = Map.of();
  private @Nullable CompletableFuture<Boolean> releasing;
  private volatile @Nullable String failure;

  public NodeActionsPart(
      KubernetesClient client,
      NodeActions mode,
      Events events,
      OperatorMetrics metrics,
      Clock clock,
      Timings timings,
      Runnable onChange) {
    this.mode = mode;
    this.timers = new CordonTimers(timings.cordonInterval());
    this.clock = clock;
    this.onChange = onChange;
    this.writer =
        new NodeWriter(
            client,
            mode,
            clock,
            (node, before, after) -> {
              metrics.wrote();
              if (before.cordon() == Cordon.NONE && after.cordon() == Cordon.OURS) {
                timers.cordoned(node, clock.instant());
              }
              announce(events, node, before, after);
            });
  }

  /** Throws while the last writes have failed. */
  public NodePlan run(StoredGpuMonitoring resource, FleetSnapshot census, Fleet fleet) {
    Map<String, NodeStatus> reports = census.statuses();
    Set<String> believed =
        fleet.nodes().stream()
            .filter(node -> node.report() != null)
            .map(Fleet.Member::name)
            .collect(toSet());
    Instant now = clock.instant();
    Map<String, Instant> doubted = new HashMap<>();
    Duration uncordonAfter = resource.uncordonAfter();
    timers.forgetAllBut(census.nodes());
    NodePlan plan =
        NodePlan.of(
                mode,
                resource.cordonCap().among(fleet.nodes().size()),
                census.nodes(),
                node -> {
                  NodeMarks.Health health = node.marks().health();
                  NodeGpuHealth word =
                      NodeGpuHealth.of(
                          health, reports.get(node.name()), believed.contains(node.name()));
                  if (word.doubts() && (health == null || health.is(true))) {
                    Instant since =
                        doubted.computeIfAbsent(
                            node.name(), name -> doubtedSince.getOrDefault(name, now));
                    word =
                        now.isBefore(since.plus(LONGEST_DOUBT))
                            ? new NodeGpuHealth(word.faults(), null)
                            : word;
                  }
                  return timers.pace(node, word, uncordonAfter, now);
                },
                resource.suspended())
            .withOutdated(
                fleet.nodes().stream()
                    .filter(node -> node.report() != null && node.report().faults() == null)
                    .map(Fleet.Member::name)
                    .toList());
    doubtedSince = doubted;
    releasing = null;
    if (plan.changes().isEmpty() || plan.suspended()) {
      latest.set(null);
      failure = null;
    } else if (latest.getAndSet(plan) == null) {
      thread.execute(this::write);
    }
    String cause = failure;
    if (cause != null) {
      throw new IllegalStateException(cause);
    }
    return plan;
  }

  /** For a deletion: whether nothing is left that we may remove. Throws if a write failed. */
  public boolean released() {
    latest.set(null);
    if (mode == NodeActions.Disabled) {
      return true;
    }
    CompletableFuture<Boolean> pass =
        releasing != null
            ? releasing
            : CompletableFuture.supplyAsync(() -> !writer.release(NodeActions.Disabled), thread);
    boolean done = pass.isDone();
    boolean clean = done && !pass.isCompletedExceptionally() && pass.join();
    releasing = done && !clean ? null : pass;
    return done && pass.join();
  }

  private void write() {
    NodePlan plan = latest.getAndSet(null);
    try {
      boolean wrote = plan != null && writer.apply(plan);
      if (wrote || failure != null) {
        failure = null;
        onChange.run();
      }
    } catch (RuntimeException e) {
      boolean first = failure == null;
      failure = Text.cause(e);
      if (first) {
        onChange.run();
      }
    }
  }

  private static void announce(Events events, String node, NodeMarks before, NodeMarks after) {
    if (before.cordon() != after.cordon()) {
      if (after.cordon() == Cordon.OURS) {
        events.warn(
            Events.aboutNode(node),
            "GpuNodeCordoned",
            "Node "
                + node
                + (before.cordonedFor().isEmpty()
                    ? " takes no new pods until its GPUs are repaired. Its running pods are left"
                        + " alone."
                    : " was uncordoned while a GPU is still broken, and is cordoned again.")
                + " After a repair, run: gpumon clear "
                + node
                + ". To let it take work as it is, label it "
                + NodeActions.LABEL
                + "=Condition.");
      } else if (after.cordon() == Cordon.THEIRS) {
        events.warn(
            Events.aboutNode(node),
            "GpuNodeHandedOver",
            "gpumon no longer looks after node "
                + node
                + ", which stays cordoned because it is not known to be repaired. After the repair,"
                + " run: kubectl uncordon "
                + node);
      } else {
        events.note(
            Events.aboutNode(node), "GpuNodeUncordoned", "Node " + node + " takes new pods again.");
      }
    } else if (before.health() != null
        && before.health().is(false)
        && after.health() != null
        && !after.health().is(false)) {
      events.note(
          Events.aboutNode(node),
          "GpuFaultCleared",
          "No GPU of node " + node + " is known to need a repair any more.");
    }
  }
}
