package dev.gpumon.app.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.health.agent.Health;
import dev.gpumon.holders.agent.Holders;
import dev.gpumon.holders.agent.HoldersFixture;
import dev.gpumon.illegal.agent.Findings;
import dev.gpumon.node.DriverMaintenance;
import dev.gpumon.node.Inspector;
import dev.gpumon.node.gpu.GpuSample;
import dev.gpumon.node.gpu.GpuSource;
import dev.gpumon.node.gpu.GuardedSource;
import dev.gpumon.node.proc.HostUsers;
import dev.gpumon.node.proc.ProcFs;
import dev.gpumon.node.proc.ProcessTable;
import dev.gpumon.node.workloads.SavedWorkloads;
import dev.gpumon.testing.Scene;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The driver remembers only seconds of a process's work, and agent.interval may be minutes. */
class LongIntervalTest {
  private final AtomicInteger samples = new AtomicInteger();

  /** One Slurm job that works until the driver is asked for the fifth time. */
  private final class Job implements GpuSource {
    @Override
    public String name() {
      return "nvml";
    }

    @Override
    public GpuSample sample() {
      double work = samples.incrementAndGet() < 5 ? 1 : 0;
      return GpuSample.of(
          new HoldersFixture().run(HoldersFixture.pod("", ""), null, work).view(0).gpus(), null);
    }

    @Override
    public boolean needsRestart() {
      return samples.get() >= 5;
    }
  }

  @Test
  void theTimeBetweenTwoPollsIsNotBilledByItsLastSeconds(@TempDir Path dir)
      throws InterruptedException {
    var host = new Scene(dir);
    host.write("proc/1/stat", "1 (sim) S 0 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 100 0 0\n");
    host.write("proc/1/status", "Uid:\t7\t7\t7\t7\n");
    host.write("proc/1/cgroup", "0::/system.slice/slurmstepd.scope/job_42/step_0\n");
    // The meter's clock goes on by five seconds with each sample.
    var metrics = new AgentMetrics("node", () -> samples.get() * 5_000_000_000L);
    AgentConfig config = AgentConfig.of(GpuMonitoring.of(null)).withInterval(Duration.ofSeconds(2));
    try (var inspector =
        new Inspector(
            List.of(new GuardedSource(new Job(), Duration.ofMinutes(1))),
            new ProcessTable(new ProcFs(dir.resolve("proc")), new HostUsers(dir.resolve("passwd"))),
            SavedWorkloads.NONE,
            /* live= */ false,
            process -> true)) {
      var features =
          new Agent.Features(
              inspector,
              new DriverMaintenance(dir),
              new Findings(inspector::exists),
              new Holders(true),
              Health.of(dir, dir.resolve("proc"), null, false));
      new Agent(features, null, () -> config, metrics, Clock.systemUTC(), Duration.ofMillis(10))
          .run();
    }

    // A counter's first scrape is zero.
    var unused = metrics.collect();
    assertThat(metrics.collect().stream().flatMap(family -> family.samples.stream()))
        .filteredOn(
            sample ->
                sample.name.equals("gpumon_gpu_seconds_total")
                    && sample.labelValues.contains("used"))
        .extracting(sample -> sample.value)
        .containsExactly(15.0);
  }
}
