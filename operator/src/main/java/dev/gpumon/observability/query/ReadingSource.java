package dev.gpumon.observability.query;

import dev.gpumon.base.metrics.Metric;
import dev.gpumon.observability.query.Signal.Needs;

/**
 * Where a {@link GpuReading} comes from, and how to query it. The agent is the source of all that
 * NVML gives on every card. Only activity and traffic have dcgm-exporter as a second source.
 */
sealed interface ReadingSource {
  String ONLY_INSTANCES = "GPU_I_ID!=\"\"";

  /**
   * Gives series with only the label UUID, and GPU_I_ID if {@link #perInstance}. It need not narrow
   * them to the scope's GPUs.
   */
  Query byDevice(Scope scope);

  /** Gives the same for the scope's GPUs alone, with the node and index of each. */
  default Query labelled(Scope scope) {
    return scope.withGpuLabels(byDevice(scope));
  }

  /** Whether each MIG instance has its own value. */
  default boolean perInstance() {
    return false;
  }

  default Needs needs() {
    return Needs.NOTHING;
  }

  /** A source that has a value for each MIG instance. */
  sealed interface OfInstances {
    Query ofInstances(Scope scope);
  }

  /** A series of the agent for each card. A counter is shown as its rate if {@code asRate}. */
  record Card(Metric metric, String matchers, boolean asRate) implements ReadingSource {
    Query series(Scope scope) {
      Selector selector = scope.select(metric).where(matchers);
      // The agent reads its counters only every 15 s, so a shorter window would jitter.
      return asRate ? selector.last("4m").call("rate") : selector.now();
    }

    @Override
    public Query byDevice(Scope scope) {
      return series(scope).max("UUID");
    }

    @Override
    public Query labelled(Scope scope) {
      return series(scope).max(Scope.CARD);
    }
  }

  /** A series of the agent for each MIG instance. */
  record Instances(Metric metric) implements OfInstances {
    @Override
    public Query ofInstances(Scope scope) {
      return scope.onAllNodes().now(metric).max(Scope.DEVICE);
    }
  }

  /** A figure of the card, which a card under MIG has for each instance too, or only for those. */
  record CardOrInstances(Card card, OfInstances instances) implements ReadingSource {
    @Override
    public Query byDevice(Scope scope) {
      return instances.ofInstances(scope).or(card.byDevice(scope));
    }

    @Override
    public Query labelled(Scope scope) {
      return scope.withGpuLabels(instances.ofInstances(scope)).on("UUID").or(card.labelled(scope));
    }

    @Override
    public boolean perInstance() {
      return true;
    }
  }

  /** The activity of a card or MIG instance: the agent's through GPM, else the exporter's. */
  record Activity(Metric metric, DcgmField field) implements ReadingSource, OfInstances {
    @Override
    public Query byDevice(Scope scope) {
      return scope.now(metric).max(Scope.DEVICE).or(field.by(Scope.DEVICE, scope, ""));
    }

    @Override
    public Query ofInstances(Scope scope) {
      Query own = scope.onAllNodes().select(metric).where(ONLY_INSTANCES).now().max(Scope.DEVICE);
      return own.or(field.by(Scope.DEVICE, scope, ONLY_INSTANCES).call("clamp_max", "1"));
    }

    @Override
    public boolean perInstance() {
      return true;
    }

    @Override
    public Needs needs() {
      return Needs.GPM_OR_EXPORTER;
    }
  }

  /**
   * A card's traffic. The exporter's mean is better than the agent's snapshot of a card without
   * GPM.
   */
  record Traffic(Metric metric, DcgmField field) implements ReadingSource {
    @Override
    public Query byDevice(Scope scope) {
      Query exporter = field.by("UUID", scope, "");
      if (!metric.labels().contains("method")) {
        return scope.now(metric).max("UUID").or(exporter);
      }
      Query mean = scope.select(metric).is("method", "mean").now().max("UUID");
      return mean.or(exporter).or(scope.onAllNodes().now(metric).max("UUID"));
    }
  }

  /** A figure that the agent does not read. */
  record Exporter(DcgmField field) implements ReadingSource {
    @Override
    public Query byDevice(Scope scope) {
      return field.by("UUID", scope, "");
    }

    @Override
    public Needs needs() {
      return Needs.EXPORTER;
    }
  }
}
