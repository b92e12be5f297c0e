package dev.gpumon.exporter.agent;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.nodereport.ExporterScrape;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.base.Threads;
import dev.gpumon.base.Timings;
import dev.gpumon.fleet.ExporterPod;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.pods.PodWatch;
import dev.gpumon.verdict.Device;
import java.time.Clock;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ScheduledExecutorService;
import org.jspecify.annotations.Nullable;

/**
 * Runs the {@link ExporterCheck} on a thread of its own, since the agent's poll loop must not wait
 * for a slow exporter. Each poll hands in what it has seen, and takes the latest result.
 */
public final class ExporterWatch implements AutoCloseable {
  /**
   * What the last poll has seen.
   *
   * @param namespace the GPU Operator's namespace; null if there is no GPU Operator
   * @param expected whether this node should have an exporter
   * @param gpus the UUIDs of the node's NVIDIA GPUs
   */
  private record Target(@Nullable String namespace, boolean expected, Set<String> gpus) {}

  private final ExporterCheck check;
  private final PodWatch pods;
  private final Clock clock;
  private final ScheduledExecutorService thread;
  private volatile @Nullable Target target;
  private volatile Runnable listener = () -> {};

  public ExporterWatch(PodWatch pods, Clock clock, Timings timings) {
    this.check = new ExporterCheck(Scraper::scrape, timings);
    this.pods = pods;
    this.clock = clock;
    thread = Threads.repeat("exporter", Duration.ofSeconds(1), this::advance);
  }

  /** Sets what to call, on this watch's thread, when the result changes. */
  public void onChange(Runnable action) {
    listener = action;
  }

  /** Continues from the report that the agent wrote before its restart. */
  public void restore(NodeStatus report) {
    check.restore(report.exporter());
  }

  /** Takes what a poll has seen, and returns the latest result. */
  public @Nullable ExporterScrape follow(
      NodeView view, AgentConfig config, Map<String, String> nodeLabels) {
    String namespace = config.policy().stackNamespace();
    target =
        new Target(
            namespace,
            namespace != null && "true".equals(nodeLabels.get(ExporterPod.NODE_LABEL)),
            view.gpus().stream()
                .map(GpuState::gpu)
                .filter(gpu -> gpu.vendor().equals("nvidia"))
                .map(Gpu::uuid)
                .collect(toSet()));
    return check.result();
  }

  /** How busy each MIG instance was at the last scrape, from 0 to 1. */
  public Map<Device, Double> activity() {
    return check.activity();
  }

  private void advance() {
    Target current = target;
    if (current != null && pods.hasSynced()) {
      ExporterScrape before = check.result();
      check.advance(
          current.namespace() == null ? null : pods.exporter(current.namespace()).orElse(null),
          current.expected(),
          current.gpus(),
          clock.instant());
      if (!Objects.equals(before, check.result())) {
        listener.run();
      }
    }
  }

  @Override
  public void close() {
    thread.shutdownNow();
  }
}
