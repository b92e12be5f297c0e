package dev.gpumon.observability.rules;

import static dev.gpumon.observability.rules.Alert.builtIn;

import dev.gpumon.api.AlertsSpec.BuiltIn;
import dev.gpumon.observability.Metric;
import dev.gpumon.observability.query.Signal;
import dev.gpumon.observability.query.SlurmSignals;
import java.util.List;

/**
 * Alerts about forwarding and Slurm. They are silent where those do not run, and always delivered,
 * since a collector may run outside the cluster.
 */
final class OptionalAlerts {
  private static final SlurmSignals SLURM = new SlurmSignals("");
  private static final String OURS = "job=~\".*gpumon.*\"";

  private OptionalAlerts() {}

  static List<Alert> all() {
    String pending = SLURM.count("", Metric.SLURM_PENDING).query();
    return List.of(
        builtIn(
            BuiltIn.GpuForwardingBacklog,
            "warning",
            15,
            "max by(instance)(vmagent_remotewrite_pending_data_bytes{" + OURS + "}) > 100000",
            "A forwarder's data is piling up on disk.",
            "Read the forwarder pod's log. The receiver is down, cannot be reached or refuses the"
                + " credentials. Nothing is lost until the buffer is full."),
        builtIn(
            BuiltIn.GpuForwardingRejected,
            "warning",
            5,
            "sum by(instance)(rate(vmagent_remotewrite_requests_total{"
                + OURS
                + ",status_code=~\"4..\"}[5m])) > 0",
            "The receiver rejects a forwarder's data.",
            "The forwarder pod's log has the receiver's answer. Data rejected with 400 or 409 is"
                + " lost; with other codes it is sent again."),
        builtIn(
            BuiltIn.SlurmBacklog,
            "info",
            240,
            pending
                + " > 0 and ("
                + full(Metric.SLURM_CPUS, Metric.SLURM_CPUS_UP)
                + " > 0.9 or "
                + full(Metric.SLURM_GPUS, Metric.SLURM_GPUS_UP)
                + " > 0.9)",
            "Jobs have been waiting while over 90% of the CPUs or GPUs are allocated.",
            "Demand exceeds capacity. Look for idle allocations on the efficiency dashboard before"
                + " you add nodes."),
        builtIn(
            BuiltIn.SlurmOversized,
            "info",
            720,
            pending
                + " == 0 and "
                + full(Metric.SLURM_CPUS, Metric.SLURM_CPUS_UP)
                + " < 0.3 unless "
                + full(Metric.SLURM_GPUS, Metric.SLURM_GPUS_UP)
                + " >= 0.3",
            "The queue is empty, and under 30% of the CPUs and GPUs are allocated.",
            "The cluster is larger than its work. Power nodes down, or invite more users."),
        builtIn(
            BuiltIn.SlurmNodesDown,
            "warning",
            30,
            SLURM.of("", "", Metric.SLURM_NODE_STATES, "state=\"down\"").query() + " > 0",
            "Slurm nodes are down, drained or not responding.",
            "sinfo -R gives each one's reason. Powered-down nodes count too: where power saving is"
                + " on, disable this alert."),
        builtIn(
            BuiltIn.SlurmCollectorFailing,
            "warning",
            10,
            SLURM.count("", Metric.SLURM_SOURCE_UP).query()
                + " == 0 or label_replace("
                + SLURM.count("", Metric.QUOTA_STALE).query()
                + " == 1, \"source\", \"beegfs\", \"\", \"\")",
            "The collector cannot poll a source, or its quotas are stale.",
            "The collector's log gives the cause. Most often the token has expired."),
        builtIn(
            BuiltIn.BeeGfsQuotaNearlyFull,
            "warning",
            15,
            SLURM.count("", Metric.QUOTA_RATIO).query() + " > 0.9",
            "A group has used over 90% of its BeeGFS quota.",
            "Its jobs will fail to write when it is full. Have it clear space, or raise the"
                + " limit."));
  }

  private static String full(Metric allocated, Metric capacity) {
    return "("
        + Signal.share("", SLURM.count("", allocated), SLURM.count("", capacity)).query()
        + ")";
  }
}
