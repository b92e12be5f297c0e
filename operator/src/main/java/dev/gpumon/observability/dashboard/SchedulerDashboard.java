package dev.gpumon.observability.dashboard;

import dev.gpumon.base.metrics.Metric;
import dev.gpumon.observability.dashboard.Dashboard.Section;
import dev.gpumon.observability.dashboard.Panel.Column;
import dev.gpumon.observability.query.Signal;
import dev.gpumon.observability.query.SlurmSignals;
import java.util.List;

/** Defines the dashboard that shows how busy a Slurm cluster is, and which groups use it. */
final class SchedulerDashboard {
  private static final SlurmSignals SLURM = new SlurmSignals(Variable.CLUSTER_SCOPE);
  private static final Signal RUNNING = SLURM.count("Running", Metric.SLURM_RUNNING);
  private static final Signal PENDING = SLURM.count("Pending", Metric.SLURM_PENDING);
  private static final Signal CPUS = SLURM.count("Allocated", Metric.SLURM_CPUS);
  private static final String NO_POLL = "No collector, or its poll failed";
  private static final String NO_SHARES = "Needs Slurm 23.11 or newer, with accounting";

  private SchedulerDashboard() {}

  static Dashboard build() {
    return new Dashboard(
        "gpumon-scheduler",
        "GPUs - Scheduler",
        "12h",
        List.of(Variable.SLURM_CLUSTER),
        List.of(),
        List.of(summary(), demand(), groups()));
  }

  private static Section summary() {
    return new Section(
        "Summary",
        stat("Running Jobs", "Jobs and array tasks that run now.", RUNNING),
        stat("Pending Jobs", "Jobs that wait, with each task of an array counted.", PENDING),
        stat(
            "Completed Jobs",
            "Jobs that ended well within the selected range.",
            SLURM.ended("Completed", "completed")),
        stat(
            "Failed Jobs",
            "Jobs that ended with an error within the selected range. Timeouts and"
                + " cancellations are not counted.",
            SLURM.ended("Failed", "failed")),
        stat("Allocated CPUs", "CPUs held by running jobs.", CPUS).withWidth(8),
        stat(
                "Nodes",
                "Down includes drained, draining, powered down and not responding.",
                SLURM.count("Total", Metric.SLURM_NODES),
                SLURM.count("Up", Metric.SLURM_NODE_STATES, "up"),
                SLURM.count("Down", Metric.SLURM_NODE_STATES, "down"))
            .withWidth(8),
        stat(
                "Free Nodes",
                "Nodes that are up, idle and not reserved.",
                SLURM.count("CPU nodes", Metric.SLURM_FREE_NODES, "cpu"),
                SLURM.count("GPU nodes", Metric.SLURM_FREE_NODES, "gpu"))
            .withWidth(8));
  }

  private static Section demand() {
    return new Section(
        "Demand",
        Panel.lines(
                "Job Count",
                "A lasting gap between the two means that demand exceeds capacity.",
                RUNNING,
                PENDING)
            .ifEmpty(NO_POLL)
            .withWidth(8),
        Panel.lines(
                "CPU Allocation",
                "In all and by partition, against the CPUs of nodes that are up.",
                CPUS,
                SLURM.count("Capacity", Metric.SLURM_CPUS_UP),
                SLURM.count("in {{partition}}", Metric.SLURM_PARTITION_CPUS))
            .ifEmpty(NO_POLL)
            .withWidth(8),
        Panel.lines(
                "GPU Allocation",
                "In all and by partition, against the GPUs of nodes that are up.",
                SLURM.count("Allocated", Metric.SLURM_GPUS),
                SLURM.count("Capacity", Metric.SLURM_GPUS_UP),
                SLURM.count("in {{partition}}", Metric.SLURM_PARTITION_GPUS))
            .ifEmpty(NO_POLL)
            .withWidth(8),
        Panel.table(
                "Running Jobs by Node",
                "Up to 2,000 rows, GPU jobs first. A node links to its GPUs' charts.",
                List.of(
                    new Column("slurm_job", "Job"), new Column("account", "Account"), Column.NODE),
                SLURM.count("GPUs", Metric.SLURM_JOB_NODE))
            .ifEmpty("None, or no poll"));
  }

  private static Section groups() {
    return new Section(
        "Groups",
        Panel.lines(
                "Allocated Cores by Group",
                "CPUs held by each account's running jobs.",
                SLURM.count("{{account}}", Metric.SLURM_ACCOUNT_CPUS))
            .ifEmpty("None, or no poll")
            .withWidth(8),
        Panel.lines(
                "Effective CPU Share by Group",
                "Slurm's effective usage of each account.",
                SLURM.of("{{account}}", Signal.RATIO, Metric.SLURM_CPU_SHARE))
            .ifEmpty(NO_SHARES)
            .withWidth(8),
        Panel.lines(
                "Effective GPU Share by Group",
                "Each account's part of all recorded GPU use.",
                SLURM.of("{{account}}", Signal.RATIO, Metric.SLURM_GPU_SHARE))
            .ifEmpty(NO_SHARES + " of gres/gpu")
            .withWidth(8),
        Panel.lines(
                "BeeGFS Quota Used Percentage",
                "A group with no limit has no line.",
                SLURM.quota("", Signal.RATIO, Metric.QUOTA_RATIO))
            .ifEmpty("No quotas are collected, or none has a limit"),
        Panel.lines(
                "BeeGFS Quota Used",
                "Each group's use, beside its limit.",
                SLURM.quota("", Signal.BYTES, Metric.QUOTA_USED),
                SLURM.quota(" limit", Signal.BYTES, Metric.QUOTA_LIMIT))
            .ifEmpty("No quotas are collected"));
  }

  private static Panel stat(String title, String description, Signal... signals) {
    return Panel.stat(title, description, signals).ifEmpty(NO_POLL).withWidth(6);
  }
}
