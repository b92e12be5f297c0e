package dev.gpumon.e2e;

import static dev.gpumon.e2e.RuleCases.OF_NO_NODE;
import static dev.gpumon.e2e.RuleCases.operated;

import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The alerts about Slurm and BeeGFS, under promtool. */
class SlurmRulesTest {
  @TempDir Path dir;

  @ParameterizedTest
  @CsvSource({
    "5, 95, 0, SlurmBacklog",
    "5, 10, 95, SlurmBacklog",
    "5, 85, 85,",
    "0, 95, 95,",
    "0, 20, 20, SlurmOversized",
    "0, 20, 35,",
    "0, 35, 20,",
    "1, 20, 20,"
  })
  void aSlurmClusterIsTooSmallOrTooLarge(int pending, int cpus, int gpus, String alert) {
    operated(730)
        .with("slurm_jobs_pending", pending)
        .with("slurm_jobs_cpus_alloc", cpus)
        .with("slurm_jobs_gpus_alloc", gpus)
        .with("gpumon_slurm_cpus_up", 100)
        .with("gpumon_slurm_gpus_up", 100)
        .fires(Stream.ofNullable(alert).toArray(String[]::new))
        .check(dir, "{}", OF_NO_NODE);
  }

  @Test
  void slurmsFaultsAreReportedOnceTheyLast() {
    String down = "gpumon_slurm_nodes{state='down'}";
    String up = "gpumon_slurm_source_up{source='slurmrestd'}";
    String quota = "gpumon_beegfs_quota_used_ratio{group='a',pool='p'}";
    operated(40)
        .with(down, 1)
        .with(up, 0)
        .with(quota, 0.95)
        .fires("SlurmNodesDown", "SlurmCollectorFailing", "BeeGfsQuotaNearlyFull")
        .check(dir, "{}", OF_NO_NODE);
    operated(40)
        .with("gpumon_beegfs_quota_stale", 1)
        .fires("SlurmCollectorFailing")
        .check(dir, "{}", OF_NO_NODE);
    operated(40)
        .with(down, minute -> minute < 20 ? 1 : 0)
        .with(up, minute -> minute % 5 == 0 ? 1 : 0)
        .with(quota, 0.89)
        .with("gpumon_beegfs_quota_stale", 0)
        .check(dir, "{}", OF_NO_NODE);
  }

  @Test
  void slurmsAllocationsFeedTheIdleDiagnoses() {
    RuleCases cases = operated(150);
    slurm(cases, "runs-nothing", 1, 1)
        .utilization(minute -> 0)
        .fires("GpuWorkNotOnGpu", "GpuLowUtilization")
        .says(
            "Slurm job 7 holds GPUs on runs-nothing, and has left 1 of them idle for half an"
                + " hour.");
    slurm(cases, "free", 0, 0).utilization(minute -> 0).fires("GpuIdleCapacity");
    slurm(cases, "job-not-listed-almost", 1, 0).utilization(minute -> 0);
    slurm(cases, "process-not-placed-almost", 1, 1);
    // Slurm calls the job's GPU 0. The driver calls it 1, and its GPU 0 is the free one.
    String second = "{$N,UUID='GPU-second',gpu='1'";
    slurm(cases, "renumbered", 1, 1)
        .utilization(minute -> 0)
        .with("gpumon_slurm_job_gpu_info{$N,gpu='0',slurm_job='7'}", 1)
        .with("gpumon_gpu_info" + second + "}", 1)
        .with("gpumon_gpu_utilization_ratio" + second + "}", 0.9)
        .with("gpumon_holder_allocated_ratio" + second + ",workload='Slurm job 7'}", 1)
        .with("gpumon_holder_utilization_ratio" + second + ",workload='Slurm job 7'}", 0.9)
        .fires("GpuIdleCapacity")
        .check(dir, "{}", "Gpu(WorkNotOnGpu|LowUtilization|IdleCapacity)");
  }

  private static RuleCases slurm(RuleCases cases, String node, int given, int toTheJob) {
    return cases
        .node(node)
        .unheld()
        .without("gpumon_gpu_allocated_ratio")
        .with("slurm_node_gpus_alloc{$N}", given)
        .with("gpumon_slurm_job_node_gpus{$N,slurm_job='7'}", toTheJob);
  }
}
