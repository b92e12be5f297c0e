package dev.gpumon.observability.rules;

import static dev.gpumon.observability.rules.Alert.builtIn;

import dev.gpumon.api.monitoring.AlertsSpec.BuiltIn;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.observability.query.Query;
import dev.gpumon.observability.query.Scope;
import dev.gpumon.observability.query.Selector;
import dev.gpumon.observability.query.Signal;
import dev.gpumon.observability.query.SlurmSignals;
import java.util.List;

/**
 * The built-in alerts about forwarding and Slurm, which are optional components. They never fire
 * where those do not run. They are installed in any case, because a collector may run outside the
 * cluster.
 */
final class OptionalAlerts {
  private static final SlurmSignals SLURM = new SlurmSignals(Scope.EVERYTHING);
  private static final String OUR_SCRAPE_JOBS = "job=~\".*gpumon.*\"";

  private OptionalAlerts() {}

  static List<Alert> all() {
    Query pending = SLURM.count("", Metric.SLURM_PENDING).query();
    Query cpus = allocatedShare(Metric.SLURM_CPUS, Metric.SLURM_CPUS_UP);
    Query gpus = allocatedShare(Metric.SLURM_GPUS, Metric.SLURM_GPUS_UP);
    return List.of(
        builtIn(
            BuiltIn.GpuForwardingBacklog,
            "warning",
            15,
            Selector.of("vmagent_remotewrite_pending_data_bytes")
                .where(OUR_SCRAPE_JOBS)
                .now()
                .max("instance")
                .op(">", "100000"),
            "Data is piling up on the forwarder at {instance}.",
            "A forwarder has over 100 kB of unsent data on disk.",
            "Read the forwarder pod's log. The receiver is down, cannot be reached or refuses the"
                + " credentials. Nothing is lost until the buffer is full."),
        builtIn(
            BuiltIn.GpuForwardingRejected,
            "warning",
            5,
            Selector.of("vmagent_remotewrite_requests_total")
                .where(OUR_SCRAPE_JOBS)
                .like("status_code", "4..")
                .last("5m")
                .call("rate")
                .sum("instance")
                .op(">", "0"),
            "The receiver rejects the data of the forwarder at {instance}.",
            "The receiver answers a forwarder with a 4xx status.",
            "The forwarder pod's log has the receiver's answer. Data rejected with 400 or 409 is"
                + " lost; with other codes it is sent again."),
        builtIn(
            BuiltIn.SlurmBacklog,
            "info",
            240,
            pending.op(">", "0").and(cpus.op(">", "0.9").or(gpus.op(">", "0.9"))),
            "Slurm has been full for four hours, and jobs wait: {value} of them.",
            "Jobs have been waiting while over 90% of the CPUs or GPUs are allocated.",
            "Demand exceeds capacity. Look for idle allocations on the efficiency dashboard before"
                + " you add nodes."),
        builtIn(
            BuiltIn.SlurmOversized,
            "info",
            720,
            pending.op("==", "0").and(cpus.op("<", "0.3")).unless(gpus.op(">=", "0.3")),
            "Slurm's queue has been empty for twelve hours, with under 30% of the cluster in use.",
            "The queue is empty, and under 30% of the CPUs and GPUs are allocated.",
            "The cluster is larger than its work. Power nodes down, or invite more users."),
        builtIn(
            BuiltIn.SlurmNodesDown,
            "warning",
            30,
            SLURM.count("", Metric.SLURM_NODE_STATES, "down").query().op(">", "0"),
            "Slurm nodes are down, drained or not responding: {value} of them.",
            "Slurm nodes are down, drained or not responding.",
            "sinfo -R gives each one's reason. Powered-down nodes count too: where power saving is"
                + " on, disable this alert."),
        builtIn(
            BuiltIn.SlurmCollectorFailing,
            "warning",
            10,
            SLURM
                .count("", Metric.SLURM_SOURCE_UP)
                .query()
                .op("==", "0")
                .or(
                    SLURM
                        .count("", Metric.QUOTA_STALE)
                        .query()
                        .op("==", "1")
                        .labelled("source", "beegfs")),
            "The Slurm collector has no fresh figures from {source}.",
            "The collector cannot poll a source, or its quotas are stale.",
            "The collector's log gives the cause. Most often the token has expired."),
        builtIn(
            BuiltIn.BeeGfsQuotaNearlyFull,
            "warning",
            15,
            SLURM.count("", Metric.QUOTA_RATIO).query().op(">", "0.9"),
            "Group {group} has used over 90% of its BeeGFS quota in pool {pool}.",
            "A group has used over 90% of its BeeGFS quota.",
            "Its jobs will fail to write when it is full. Have it clear space, or raise the"
                + " limit."));
  }

  private static Query allocatedShare(Metric allocated, Metric capacity) {
    return Signal.share("", SLURM.count("", allocated), SLURM.count("", capacity)).query();
  }
}
