package dev.gpumon.observability.rules;

import static dev.gpumon.observability.rules.Alert.GPU;
import static dev.gpumon.observability.rules.Alert.builtIn;
import static dev.gpumon.observability.rules.Alert.ifKnown;

import dev.gpumon.api.monitoring.AlertsSpec.BuiltIn;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.health.Xid;
import dev.gpumon.observability.query.Diagnosis;
import dev.gpumon.observability.query.GpuReading;
import dev.gpumon.observability.query.GpuSignals;
import dev.gpumon.observability.query.Query;
import dev.gpumon.observability.query.Scope;
import dev.gpumon.observability.query.Selector;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * The list of the alerts that gpumon ships, by subject. A new alert needs an entry here, and a name
 * in {@link BuiltIn} so that users can disable it. The runbook in docs/reference/alerts.md is
 * generated from this list.
 */
public final class BuiltInAlerts {
  private static final Scope ALL = Scope.EVERYTHING;
  private static final String WARNING = "warning";
  private static final String CRITICAL = "critical";

  private static final String WORKLOAD = "{workload}" + ifKnown(" in ", "pod_namespace");

  /**
   * A fault may have no UUID: it may be of an NVSwitch, or of a GPU that the driver no longer
   * lists.
   */
  private static final String SUBJECT = "{{ or $labels.UUID \"A device\" }} on {node}";

  private BuiltInAlerts() {}

  public static List<Alert> all() {
    return Stream.of(hardware(), xids(), monitoring(), waste(), OptionalAlerts.all())
        .flatMap(List::stream)
        .toList();
  }

  private static List<Alert> hardware() {
    Query slowedByHardware =
        ALL.select(Metric.GPU_THROTTLED).like("reason", "hw_slowdown|hw_thermal|power_brake").now();
    Query temperature = GpuReading.TEMPERATURE.byCard(ALL).query();
    Query slowdown = GpuReading.SLOWDOWN_TEMPERATURE.byCard(ALL).query();
    Query retired =
        GpuReading.RETIRED_SINGLE
            .byDevice(ALL)
            .query()
            .op("+", GpuReading.RETIRED_DOUBLE.byDevice(ALL).query());
    return List.of(
        builtIn(
            BuiltIn.GpuHighTemperature,
            WARNING,
            5,
            temperature.op(
                ">=", slowdown.op("-", "3").op(">", "0").or(temperature.zero().op("+", "85"))),
            GPU + " is at {value} C, close to where it slows down.",
            "A GPU is within 3 C of its slowdown point, or at 85 C if it has none.",
            "Check the node's fans and inlet temperature. If only this GPU is hot, drain the node"
                + " and have its cooler looked at."),
        builtIn(
            BuiltIn.GpuHardwareThrottling,
            CRITICAL,
            5,
            slowedByHardware.max(Scope.CARD).op(">", "0"),
            GPU + " is being slowed by its hardware, for heat or by a power brake.",
            "The hardware is slowing a GPU, for heat or by a power brake.",
            "See Clock Throttle Reasons on the node's dashboard. For heat, check the cooling; for a"
                + " power brake, the power supplies."),
        builtIn(
            BuiltIn.GpuRetiredPages,
            WARNING,
            0,
            ALL.withGpuLabels(
                grew(GpuReading.RETIRED_DOUBLE)
                    .or(grew(GpuReading.REMAPPED_UNCORRECTABLE))
                    .or(retired.op(">=", "60"))),
            GPU + " has given up bad memory.",
            "A GPU gave up memory after an uncorrectable error within the last hour, or has retired"
                + " 60 pages.",
            "Drain the node and reset the GPU, so that the bad memory goes out of use. At 60 pages,"
                + " plan a replacement: the limit is 63."),
        builtIn(
            BuiltIn.GpuRowRemapFailure,
            CRITICAL,
            0,
            GpuReading.REMAP_FAILURE.byCard(ALL).query().op(">", "0"),
            GPU + " could not remap a bad memory row. Replace it.",
            "A GPU could not remap a bad memory row.",
            "Drain the node and ask for a replacement GPU."),
        builtIn(
            BuiltIn.GpuNodeCheckFailed,
            WARNING,
            5,
            ALL.select(Metric.HEALTH_CHECK)
                .is("result", "fail")
                .not("check", "Xid")
                .now()
                .group("node,check,target"),
            "The check {check} fails on {node}" + ifKnown(", for ", "target") + ".",
            "A health check of a node fails.",
            "gpumon nodes NODE gives the reason. A check that does not suit"
                + " your hardware goes in spec.health.disabledChecks."));
  }

  private static List<Alert> xids() {
    return List.of(
        xid(
            BuiltIn.GpuXidRestartJob,
            WARNING,
            Xid.Action.RESTART_JOB,
            "An XID has ended a job, and the GPU needs no repair.",
            "Restart the job. Most of these XIDs come from the job's own code, but 94 is an error"
                + " of the GPU's memory. If other jobs get one on the same GPU, suspect the GPU."),
        xid(
            BuiltIn.GpuXidReset,
            CRITICAL,
            Xid.Action.RESET,
            "An XID calls for a reset of the GPU.",
            "Drain the node, then reset the GPU with nvidia-smi --gpu-reset, or reboot. For a"
                + " reset, pause the agent: see Maintenance in docs/reference/health.md. Afterwards"
                + " run gpumon clear."),
        xid(
            BuiltIn.GpuXidReboot,
            CRITICAL,
            Xid.Action.REBOOT,
            "An XID or a fatal SXid calls for a reboot.",
            "Drain the node and reboot it."),
        xid(
            BuiltIn.GpuXidReplace,
            CRITICAL,
            Xid.Action.REPLACE,
            "An XID points to faulty hardware, or has come back after two reboots.",
            "Drain the node, run nvidia-bug-report.sh and take it to your vendor."),
        xid(
            BuiltIn.GpuXidUnknown,
            WARNING,
            Xid.Action.UNKNOWN,
            "The driver logged an XID for which gpumon knows no action.",
            "Look the code up in NVIDIA's Xid catalog."),
        builtIn(
            BuiltIn.GpuNeedsRepair,
            CRITICAL,
            0,
            fault(
                "node,UUID,kind,action,meaning",
                ALL.select(Metric.GPU_FAULT).is("xid", "").not("action", "Inspect")),
            SUBJECT + " needs repair ({action}): {meaning}",
            "The driver says that a GPU needs a reset, a reboot or replacing. It fires until the"
                + " fault is repaired.",
            "Drain the node, and do what the alert's label action says. See Faults in"
                + " docs/reference/health.md."),
        builtIn(
            BuiltIn.GpuRepeatOffender,
            CRITICAL,
            0,
            fault("node,UUID,meaning", ALL.select(Metric.GPU_FAULT).is("action", "Inspect")),
            "On {node}: {meaning}",
            "A card or a node has had spec.health.repeatLimit incidents in 30 days, 3 by default. A"
                + " reboot does not end it.",
            "gpumon nodes NODE shows its history, and gpumon card writes the page for the vendor."
                + " After an inspection, run gpumon clear NODE."),
        builtIn(
            BuiltIn.GpuCordonCapReached,
            CRITICAL,
            1,
            ALL.select(Metric.CORDONS).is("state", "held_back").now().max("").op(">", "0"),
            "Nodes with a broken GPU still take new work, because too many are cordoned: {value} of"
                + " them.",
            "Nodes with a broken GPU still take new work, because spec.health.maxCordoned is"
                + " reached.",
            "gpumon status names them, under the condition NodeActionsApplied. If many fail at"
                + " once, look for a common cause. Then repair some, or raise the cap."));
  }

  private static List<Alert> monitoring() {
    return List.of(
        builtIn(
            BuiltIn.GpuIllegalProcess,
            WARNING,
            0,
            ALL.select(Metric.PROCESS_INFO)
                .is("verdict", "illegal")
                .now()
                .group("node,pod_namespace,owner,reason"),
            "On {node}, {owner} uses a GPU that it was not given ({reason}).",
            "A process uses a GPU that the scheduler did not give it.",
            "gpumon ps shows it with its fix. If it is meant to be there, add an exemption."),
        builtIn(
            BuiltIn.GpuCoverageLost,
            WARNING,
            10,
            ALL.now(Metric.SOURCE_UP).max("node,source").op("==", "0"),
            "The agent on {node} cannot read its source {source}, so it may miss findings.",
            "An agent has a blind spot, so findings may be missed.",
            "gpumon status says what it cannot see, and why."),
        builtIn(
            BuiltIn.GpuMaintenanceStuck,
            WARNING,
            60,
            ALL.now(Metric.MAINTENANCE).max("node").op(">", "0"),
            "Node {node} has been paused for maintenance for over an hour, and its GPUs are not"
                + " watched.",
            "A node has been paused for maintenance for over an hour. Its GPUs are not watched, and"
                + " its other alerts are held back.",
            "Look for an nvidia.com/gpu.deploy label of the node that says paused. Mend the driver"
                + " upgrade or MIG change, or remove a label that was left behind."),
        builtIn(
            BuiltIn.GpuNodesSilent,
            WARNING,
            15,
            ALL.now(Metric.SILENT_NODES).max("").op(">", "0").or(unscraped().op(">", "0")),
            "GPU nodes have no working agent, or one that is not scraped: {value} of them.",
            "Some GPU nodes have no Ready agent, or one that Prometheus does not scrape.",
            "gpumon status names the nodes with no agent. If there are none, look at"
                + " Prometheus's targets."),
        builtIn(
            BuiltIn.GpuOperatorNotScraped,
            WARNING,
            15,
            ALL.now(Metric.NODES).call("absent").and(ALL.now(Metric.PART_UP).call("absent")),
            "Prometheus has had nothing from gpumon's operator for 15 minutes.",
            "gpumon's operator is down or is not scraped.",
            "Check Deployment gpumon-operator, and the condition MonitorsSelected."),
        builtIn(
            BuiltIn.GpuOperatorFailing,
            WARNING,
            5,
            ALL.now(Metric.PART_UP).by("min", "part").op("==", "0"),
            "The part {part} of gpumon's operator cannot do its work.",
            "A part of gpumon's operator cannot do its work, so some of its conditions are not"
                + " known.",
            "gpumon status shows the cause beside each Unknown condition. For the part status, read"
                + " the operator's log."),
        builtIn(
            BuiltIn.GpuExporterNotServing,
            WARNING,
            10,
            exporterNotServing(),
            "The dcgm-exporter on {node} serves nothing for its GPUs.",
            "A node has GPUs, and its dcgm-exporter serves nothing for them.",
            "gpumon status gives the cause, under the condition ExporterServing. Then read the log"
                + " of that node's exporter pod."),
        builtIn(
            BuiltIn.GpuRolloutFailed,
            WARNING,
            5,
            ALL.now(Metric.STALLED).max("reason").op(">", "0"),
            "A change to gpumon's resource did not go through ({reason}).",
            "A change was rolled back, reverted or refused.",
            "gpumon status shows the condition Stalled, which says what to do."),
        builtIn(
            BuiltIn.GpuClusterCheckFailed,
            WARNING,
            15,
            ALL.select(Metric.CLUSTER_CHECK).is("result", "fail").now().group("check"),
            "The cluster's check {check} fails.",
            "Pods are not running, nodes are not Ready, or the API server's health check fails.",
            "gpumon status names them, under the condition ClusterHealthy."));
  }

  /**
   * If the agent cannot reach the exporter, the query looks for the exporter's series in
   * Prometheus.
   */
  private static Query exporterNotServing() {
    Function<String, Query> state =
        name -> ALL.select(Metric.EXPORTER_STATE).is("state", name).now().group("node");
    Query gpus = ALL.select(Metric.GPU_INFO).is("vendor", "nvidia").now();
    Query wanted = ALL.select(Metric.EXPORTER_PODS).is("state", "desired").now().op(">", "0");
    Query served =
        gpus.on("UUID").and(Query.of("DCGM_FI_DEV_FB_USED").or(Query.of("DCGM_FI_DEV_GPU_TEMP")));
    return state
        .apply("failing")
        .or(state.apply("down").on("").and(wanted))
        .or(state.apply("not_verified").on("node").unless(served))
        .on("node")
        .and(gpus);
  }

  /** Counts the working agents that Prometheus does not scrape. */
  private static Query unscraped() {
    Query ready = ALL.select(Metric.NODES).not("coverage", "none").now().max("coverage").sum("");
    return ready.op("-", new GpuSignals(ALL).nodeCount().query().or(Query.of("vector(0)")));
  }

  private static List<Alert> waste() {
    return List.of(
        builtIn(
            BuiltIn.GpuLowUtilization,
            WARNING,
            30,
            Diagnosis.lowUtilization(),
            WORKLOAD + " has used under 30% of its GPUs on {node} for an hour.",
            "A workload has used under 30% of its GPUs over the last hour.",
            "See Current Diagnoses on the efficiency dashboard. If the work is that small, give it"
                + " a MIG instance or a share of a GPU."),
        builtIn(
            BuiltIn.GpuWaitingBehindIdle,
            WARNING,
            30,
            ALL.now(Metric.WAITING_BEHIND_IDLE).max("model").op(">", "0"),
            "Pods wait for GPUs (model {model}) that other pods hold idle: {value} of them.",
            "A pod waits for GPUs, and would fit on a node if the idle pods there released theirs.",
            "gpumon why lists the pods, and gpumon why NAME names the idle ones. Ask their owners"
                + " to release the GPUs."),
        diagnosis(
            BuiltIn.GpuStarvedOfData,
            WARNING,
            30,
            Diagnosis.STARVED,
            WORKLOAD + " keeps its GPUs on {node} waiting for data."),
        diagnosis(
            BuiltIn.GpuWorkNotOnGpu,
            WARNING,
            15,
            Diagnosis.NOT_ON_GPU,
            WORKLOAD
                + " holds GPUs on {node}, and has left {value} of them idle for half an hour."),
        diagnosis(
            BuiltIn.GpuIdleCapacity,
            "info",
            90,
            Diagnosis.IDLE,
            "GPUs on {node} have been free and idle for two hours: {value} of them."),
        diagnosis(
            BuiltIn.GpuStraggler,
            WARNING,
            15,
            Diagnosis.STRAGGLER,
            WORKLOAD + " runs at under half the pace on {node} that it does on its other nodes."),
        diagnosis(
            BuiltIn.GpuCooling,
            WARNING,
            10,
            Diagnosis.COOLING,
            "GPUs on {node} are getting hotter under the same load: {value} of them."),
        diagnosis(
            BuiltIn.GpuNotRealLoad,
            WARNING,
            15,
            Diagnosis.NOT_REAL_LOAD,
            WORKLOAD + " keeps its GPUs on {node} busy at very low power, and may be hung."));
  }

  private static Alert diagnosis(
      BuiltIn name, String severity, int minutes, Diagnosis diagnosis, String summary) {
    return builtIn(
        name,
        severity,
        minutes,
        Diagnosis.RECORDED.is("diagnosis", diagnosis.id()).now().max(Diagnosis.WORKLOAD),
        summary,
        diagnosis.thresholds(),
        diagnosis.advice());
  }

  /**
   * Keeps a fault's alert firing for 20 minutes while its agent is away, as in a restart. By then
   * GpuNodesSilent has fired.
   */
  private static Query fault(String labels, Selector faults) {
    return faults
        .now()
        .or(faults.last("20m").over("last").on("node").unless(ALL.now(Metric.LAST_POLL)))
        .group(labels);
  }

  /**
   * An XID that needs a repair fires for as long as its fault lasts. Any other goes by the time of
   * its last occurrence, because increase() does not see the first step of a new counter.
   */
  private static Alert xid(
      BuiltIn name, String severity, Xid.Action action, String meaning, String advice) {
    String summary =
        SUBJECT
            + " had {kind} {xid}: {meaning}. "
            + switch (action) {
              case RESET -> "Reset the GPU.";
              case REBOOT -> "Reboot the node.";
              case REPLACE -> "Have it replaced.";
              case RESTART_JOB ->
                  "Restart the job"
                      + ifKnown(" of pod ", "pod_name")
                      + ifKnown(" in ", "pod_namespace")
                      + ".";
              default -> "Look the code up.";
            };
    String labels = "node,UUID,kind,xid,meaning";
    if (action.needsRepair()) {
      Selector faults = ALL.select(Metric.GPU_FAULT).is("action", action.id()).not("xid", "");
      return builtIn(
          name,
          severity,
          0,
          fault(labels, faults),
          summary,
          meaning + " It fires until the fault is repaired.",
          advice);
    }
    Query last =
        ALL.select(Metric.LAST_XID)
            .is("action", action.id())
            .now()
            .max(labels + (action == Xid.Action.RESTART_JOB ? ",pod_namespace,pod_name" : ""));
    return builtIn(
        name,
        severity,
        0,
        Query.of("time()").op("-", last).op("<", "3600"),
        summary,
        meaning + " The alert ends an hour after the last such XID.",
        advice);
  }

  /** Keeps the GPUs whose count has grown within the last hour. */
  private static Query grew(GpuReading reading) {
    Query count = reading.byDevice(ALL).query();
    return count.op(">", count.subquery("1h", "5m").over("min"));
  }
}
