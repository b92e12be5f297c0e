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

/** Runs the {@link ExporterCheck} beside the poll loop, which must not wait for a slow exporter. */
public final class ExporterWatch implements AutoCloseable {
  /**
   * What the last poll knew.
   *
   * @param namespace the GPU Operator's, if there is one
   */
  private record Aim(@Nullable String namespace, boolean expected, Set<String> gpus) {}

  private final ExporterCheck check;
  private final PodWatch pods;
  private final Clock clock;
  private final ScheduledExecutorService thread;
  private volatile @Nullable Aim aim;
  private volatile Runnable listener = () -> {};

  public ExporterWatch(PodWatch pods, Clock clock) {
    this(pods, clock, Timings.fromSystemProperties());
  }

  public ExporterWatch(PodWatch pods, Clock clock, Timings timings) {
    this.check = new ExporterCheck(Scraper::scrape, timings);
    this.pods = pods;
    this.clock = clock;
    thread = Threads.repeat("exporter", Duration.ofSeconds(1), this::advance);
  }

  public void onChange(Runnable action) {
    listener = action;
  }

  public void restore(NodeStatus report) {
    check.restore(report.exporter());
  }

  /** Takes what a poll has seen, and returns the latest result. */
  public @Nullable ExporterScrape follow(
      NodeView view, AgentConfig config, Map<String, String> nodeLabels) {
    String namespace = config.policy().stackNamespace();
    aim =
        new Aim(
            namespace,
            namespace != null && "true".equals(nodeLabels.get(ExporterPod.NODE_LABEL)),
            view.gpus().stream()
                .map(GpuState::gpu)
                .filter(gpu -> gpu.vendor().equals("nvidia"))
                .map(Gpu::uuid)
                .collect(toSet()));
    return check.result();
  }

  public Map<Device, Double> activity() {
    return check.activity();
  }

  private void advance() {
    Aim at = aim;
    if (at != null && pods.hasSynced()) {
      ExporterScrape before = check.result();
      check.advance(
          at.namespace() == null ? null : pods.exporter(at.namespace()).orElse(null),
          at.expected(),
          at.gpus(),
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
