package dev.gpumon.health.operator;

import dev.gpumon.api.settings.NodeActions;
import dev.gpumon.base.Text;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.reconcile.Cleanup;
import dev.gpumon.reconcile.Part;
import dev.gpumon.reconcile.PartReport;
import dev.gpumon.reconcile.Snapshot;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Writes the plans of the {@link NodeActionsPart} to the Nodes. A new plan replaces one that still
 * waits, and each pass writes only the most urgent batch, so a fault never waits behind thousands
 * of healthy nodes. When the GpuMonitoring is deleted, it takes our marks off the Nodes.
 */
public final class NodeWriteWorker implements Part {
  /** The UID keeps a plan from being written for a later GpuMonitoring, when it would be old. */
  private record Pending(String resourceUid, NodePlan plan) {}

  private final NodeWriter writer;
  private final Runnable onChange;
  private final AtomicReference<@Nullable Pending> pending = new AtomicReference<>();
  private volatile @Nullable String failure;

  /** {@code onChange} asks for a reconcile, which brings the plan for the next batch. */
  public NodeWriteWorker(NodeWriter writer, Runnable onChange) {
    this.writer = writer;
    this.onChange = onChange;
  }

  @Override
  public String name() {
    return "node-writes";
  }

  @Override
  public Schedule schedule() {
    return Schedule.WORKER;
  }

  void submit(StoredGpuMonitoring resource, NodePlan plan) {
    pending.set(new Pending(resource.uid(), plan));
  }

  /** Says that nothing needs writing any more, so an earlier failure no longer matters. */
  void cancel() {
    pending.set(null);
    failure = null;
  }

  /** Why the last writes failed; null if they did not. */
  @Nullable String failure() {
    return failure;
  }

  @Override
  public PartReport run(Snapshot snapshot) {
    Pending next = pending.getAndSet(null);
    if (next != null && next.resourceUid().equals(snapshot.resource().uid())) {
      write(next.plan());
    }
    return PartReport.EMPTY;
  }

  private void write(NodePlan plan) {
    boolean failedBefore = failure != null;
    try {
      boolean wrote = writer.apply(plan);
      failure = null;
      if (wrote || failedBefore) {
        onChange.run();
      }
    } catch (RuntimeException e) {
      failure = Text.cause(e);
      // A repeated failure waits for the reconciler's retry.
      if (!failedBefore) {
        onChange.run();
      }
    }
  }

  @Override
  public Cleanup cleanUp(StoredGpuMonitoring resource) {
    pending.set(null);
    if (!blocksDeletion()) {
      return Cleanup.DONE;
    }
    try {
      return writer.release(NodeActions.Disabled) ? Cleanup.BUSY : Cleanup.DONE;
    } catch (RuntimeException e) {
      return Cleanup.blocked(Text.cause(e));
    }
  }

  @Override
  public boolean blocksDeletion() {
    return writer.rights() != NodeActions.Disabled;
  }
}
