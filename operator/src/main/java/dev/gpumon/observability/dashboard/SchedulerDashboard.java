package dev.gpumon.observability.dashboard;

import dev.gpumon.base.metrics.Metric;
import dev.gpumon.observability.dashboard.Dashboard.Section;
import dev.gpumon.observability.query.Signal;
import dev.gpumon.observability.query.SlurmSignals;
import java.util.List;

/** Defines the dashboard that shows how busy a Slurm cluster is, and which groups use it. */
final class SchedulerDashboard {
  private static final SlurmSignals SLURM = new SlurmSignals(Variable.CLUSTER_SCOPE);
  private static final Signal RUNNING = SLURM.count("Running", Metric.SLURM_RUNNING);
  private static final Signal PENDING = SLURM.count("Pending", Metric.SLURM_PENDING);
  private static final Signal CPUS = SLURM.count("Allocated", Metric.SLURM_CPUS);
  private static final String JOBS = "Running Jobs by Node";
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
        List.of(gpus(), summary(), groups()));
  }

  private static Section gpus() {
    Signal allocated = SLURM.count("Allocated", Metric.SLURM_GPUS);
    Signal capacity = SLURM.count("Capacity", Metric.SLURM_GPUS_UP);
    var account = Column.growing("account", "Group (account)", 110);
    return new Section(
        "GPUs",
        stat(
            "GPUs",
            "Those that running jobs hold, and those of the nodes that are up.",
            allocated,
            capacity),
        Panel.count(
                "Idle Jobs",
                "Jobs with a GPU that has been near zero for half an hour. From gpumon's recording"
                    + " rules.",
                "orange",
                Link.toTable("scheduler", JOBS),
                SLURM.idleJobCount())
            .ifEmpty("No poll, agent or rules")
            .withWidth(6),
        stat("Running Jobs", "Jobs and array tasks that run now.", RUNNING),
        stat("Pending Jobs", "Jobs that wait, with each task of an array counted.", PENDING),
        Panel.table(
                "GPUs by Group",
                "GPUs held by each account's running jobs.",
                List.of(account),
                SLURM.count("GPUs", Metric.SLURM_ACCOUNT_GPUS))
            .largestFirst("GPUs")
            .ifEmpty("None, or no poll")
            .withWidth(8)
            .withHeight(6),
        Panel.lines(
                "GPU Allocation",
                "In all and by partition, against the GPUs of nodes that are up.",
                allocated,
                capacity,
                SLURM.count("in {{partition}}", Metric.SLURM_PARTITION_GPUS))
            .ifEmpty(NO_POLL)
            .withWidth(16)
            .withHeight(6),
        Panel.table(
                JOBS,
                "Up to 2,000 rows, idle jobs first. Utilization needs an agent on the node. A node"
                    + " links to its GPUs.",
                List.of(Column.fixed("slurm_job", "Job", 110), account, Column.NODE),
                SLURM.count("GPUs", Metric.SLURM_JOB_NODE),
                SLURM.jobUtilization(),
                SLURM.idleGpus())
            .largestFirst("Idle GPUs")
            .ifEmpty("None, or no poll")
            .withHeight(8));
  }

  private static Section summary() {
    return new Section(
        "Jobs, CPUs and Nodes",
        stat(
                "Completed Jobs",
                "Jobs that ended well within the selected range.",
                SLURM.ended("in this range", "completed"))
            .withCaption()
            .withWidth(4),
        stat(
                "Failed Jobs",
                "Jobs that ended with an error within the selected range. Timeouts and"
                    + " cancellations are not counted.",
                SLURM.ended("in this range", "failed"))
            .withCaption()
            .withWidth(4),
        stat("Allocated CPUs", "CPUs held by running jobs.", CPUS).withWidth(4),
        Panel.count(
                "Nodes",
                "Down includes drained, draining, powered down and not responding. sinfo -R gives"
                    + " the Slurm reasons, and the link those that our agents see.",
                "orange",
                Link.toTable("cluster", GpuPanels.PROBLEMS),
                SLURM.count("Total", Metric.SLURM_NODES),
                SLURM.count("Up", Metric.SLURM_NODE_STATES, "up"),
                SLURM.count("Down", Metric.SLURM_NODE_STATES, "down"))
            .ifEmpty(NO_POLL)
            .withWidth(6),
        stat(
            "Free Nodes",
            "Nodes that are up, idle and not reserved.",
            SLURM.count("CPU nodes", Metric.SLURM_FREE_NODES, "cpu"),
            SLURM.count("GPU nodes", Metric.SLURM_FREE_NODES, "gpu")),
        Panel.lines(
                "Job Count",
                "A lasting gap between the two means that demand exceeds capacity.",
                RUNNING,
                PENDING)
            .ifEmpty(NO_POLL),
        Panel.lines(
                "CPU Allocation",
                "In all and by partition, against the CPUs of nodes that are up.",
                CPUS,
                SLURM.count("Capacity", Metric.SLURM_CPUS_UP),
                SLURM.count("in {{partition}}", Metric.SLURM_PARTITION_CPUS))
            .ifEmpty(NO_POLL));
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
