package dev.gpumon.observability.rules;

import static dev.gpumon.observability.rules.Alert.builtIn;

import dev.gpumon.api.AlertsSpec.BuiltIn;
import dev.gpumon.observability.Metric;
import dev.gpumon.observability.Xid;
import dev.gpumon.observability.query.Diagnosis;
import dev.gpumon.observability.query.Reading;
import dev.gpumon.observability.query.Scope;
import dev.gpumon.observability.query.Usage;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** The alerts that we ship. docs/alerts.md is generated from here. */
public final class BuiltInAlerts {
  private static final Scope ALL = Scope.EVERYTHING;
  private static final String WARNING = "warning";
  private static final String CRITICAL = "critical";

  private BuiltInAlerts() {}

  public static List<Alert> all() {
    return Stream.of(hardware(), xids(), monitoring(), waste(), OptionalAlerts.all())
        .flatMap(List::stream)
        .toList();
  }

  private static List<Alert> hardware() {
    String mask = Reading.THROTTLE_MASK.byUuid(ALL).query();
    String temperature = Usage.RECORDED.temperature();
    return List.of(
        builtIn(
            BuiltIn.GpuHighTemperature,
            WARNING,
            5,
            ALL.located(
                temperature
                    + " >= ("
                    + Reading.SLOWDOWN_TEMPERATURE.byUuid(ALL).query()
                    + " - 3 > 0 or "
                    + temperature
                    + " * 0 + 85)"),
            "A GPU is within 3 C of its slowdown point, or at 85 C where it gives none.",
            "Check the node's fans and inlet temperature. If only this GPU is hot, drain the node"
                + " and have its cooler looked at."),
        builtIn(
            BuiltIn.GpuHardwareThrottling,
            CRITICAL,
            5,
            ALL.located("floor(" + mask + " / 8) % 2 > 0 or floor(" + mask + " / 64) % 4 > 0"),
            "The hardware is slowing a GPU, for heat or by a power brake.",
            "See Clock Throttle Reasons on the node's dashboard. For heat, check the cooling; for a"
                + " power brake, the power supplies."),
        builtIn(
            BuiltIn.GpuRetiredPages,
            WARNING,
            0,
            ALL.located(
                grew("DEV_RETIRED_DBE")
                    + " or "
                    + grew("DEV_UNCORRECTABLE_REMAPPED_ROWS")
                    + " or "
                    + Reading.RETIRED_SINGLE.byUuid(ALL).query()
                    + " + "
                    + Reading.RETIRED_DOUBLE.byUuid(ALL).query()
                    + " >= 60"),
            "A GPU gave up memory after an uncorrectable error within the last hour, or has retired"
                + " 60 pages.",
            "Drain the node and reset the GPU, so that the bad memory goes out of use. At 60 pages,"
                + " ask for a replacement."),
        builtIn(
            BuiltIn.GpuRowRemapFailure,
            CRITICAL,
            0,
            ALL.located(Reading.REMAP_FAILURE.byUuid(ALL).query() + " > 0"),
            "A GPU could not remap a bad memory row.",
            "Drain the node and ask for a replacement GPU."),
        builtIn(
            BuiltIn.GpuNodeCheckFailed,
            WARNING,
            5,
            ALL.present(Metric.HEALTH_CHECK, "node,check,target", "result=\"fail\",check!=\"Xid\""),
            "A health check of a node fails.",
            "kubectl get gpunodereport NODE -o yaml gives the reason. A check that does not suit"
                + " your hardware goes in spec.health.disabledChecks."));
  }

  private static List<Alert> xids() {
    return List.of(
        xid(
            BuiltIn.GpuXidRestartJob,
            WARNING,
            Xid.Action.RESTART_JOB,
            "A job caused an XID.",
            "Restart the job. If other jobs get it on the same GPU, suspect the GPU."),
        xid(
            BuiltIn.GpuXidReset,
            CRITICAL,
            Xid.Action.RESET,
            "An XID calls for a reset of the GPU.",
            "Drain the node, then reset the GPU with nvidia-smi --gpu-reset, or reboot. For a"
                + " reset, our agent must let go: see Maintenance in docs/health.md. Afterwards run"
                + " gpumon clear."),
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
            "There was an XID for which we have no action.",
            "Look the code up in NVIDIA's Xid catalog."),
        builtIn(
            BuiltIn.GpuNeedsRepair,
            CRITICAL,
            0,
            fault("node,UUID,kind,action,meaning", "xid=\"\""),
            "The driver says that a GPU needs a reset, a reboot or replacing. It fires until the"
                + " fault is repaired.",
            "Drain the node, and do what the label action says. See Faults in docs/health.md."),
        builtIn(
            BuiltIn.GpuCordonCapReached,
            CRITICAL,
            1,
            "max(" + Metric.CORDONS.id() + "{state=\"held_back\"}) > 0",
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
            ALL.present(
                Metric.PROCESS_INFO, "node,pod_namespace,owner,reason", "verdict=\"illegal\""),
            "A process uses a GPU that the scheduler did not give it.",
            "gpumon ps shows it with its fix. If it is meant to be there, add an exemption."),
        builtIn(
            BuiltIn.GpuCoverageLost,
            WARNING,
            10,
            ALL.agent(Metric.SOURCE_UP, "node,source") + " == 0",
            "An agent has a blind spot, so findings may be missed.",
            "gpumon status says what it cannot see, and why."),
        builtIn(
            BuiltIn.GpuMaintenanceStuck,
            WARNING,
            60,
            "max by(node)(" + Metric.MAINTENANCE.id() + ") > 0",
            "A node has been paused for maintenance for over an hour. Its GPUs are not watched, and"
                + " its other alerts are held back.",
            "Look for an nvidia.com/gpu.deploy label of the node that says paused. Mend the driver"
                + " upgrade or MIG change, or remove a label that was left behind."),
        builtIn(
            BuiltIn.GpuNodesSilent,
            WARNING,
            15,
            "max("
                + Metric.SILENT_NODES.id()
                + ") > 0 or (sum(max by(coverage)("
                + Metric.NODES.id()
                + "{coverage!=\"none\"})) - (count("
                + ALL.nodeSet()
                + ") or vector(0))) > 0",
            "Some GPU nodes have no Ready agent, or one that Prometheus does not scrape.",
            "gpumon status names those with no agent: look at their agent pods. Otherwise look at"
                + " Prometheus's targets."),
        builtIn(
            BuiltIn.GpuOperatorNotScraped,
            WARNING,
            15,
            "absent(" + Metric.NODES.id() + ") and absent(" + Metric.PART_UP.id() + ")",
            "gpumon's operator is down or is not scraped.",
            "Check Deployment gpumon-operator, and the condition MonitorsSelected."),
        builtIn(
            BuiltIn.GpuOperatorFailing,
            WARNING,
            5,
            "min by(part)(" + Metric.PART_UP.id() + ") == 0",
            "A part of gpumon's operator cannot do its work, so some of its conditions are not"
                + " known.",
            "gpumon status shows the cause beside each Unknown condition. For the part status, read"
                + " the operator's log."),
        builtIn(
            BuiltIn.GpuExporterNotServing,
            WARNING,
            10,
            exporterNotServing(),
            "A node has GPUs, and its dcgm-exporter serves nothing for them.",
            "gpumon status gives the cause, under the condition ExporterServing. Then read the log"
                + " of that node's exporter pod."),
        builtIn(
            BuiltIn.GpuRolloutFailed,
            WARNING,
            5,
            "max by(reason)(" + Metric.STALLED.id() + ") > 0",
            "A change was rolled back, reverted or refused.",
            "gpumon status shows the condition Stalled, which says what to do."),
        builtIn(
            BuiltIn.GpuClusterCheckFailed,
            WARNING,
            15,
            "group by(check)(" + Metric.CLUSTER_CHECK.id() + "{result=\"fail\"})",
            "Pods are not running, nodes are not Ready, or the control plane is unwell.",
            "gpumon status names them, under the condition ClusterHealthy."));
  }

  /** Where the agent cannot reach the exporter, the lack of its series in Prometheus tells. */
  private static String exporterNotServing() {
    UnaryOperator<String> state =
        name -> "group by(node)(" + Metric.EXPORTER_STATE.id() + "{state=\"" + name + "\"})";
    String gpus = Metric.GPU_INFO.id() + "{vendor=\"nvidia\"}";
    return "("
        + state.apply("failing")
        + " or ("
        + state.apply("down")
        + " and on() "
        + Metric.EXPORTER_PODS.id()
        + "{state=\"desired\"} > 0)"
        + " or ("
        + state.apply("not_verified")
        + " unless on(node) ("
        + gpus
        + " and on(UUID) (DCGM_FI_DEV_FB_USED or DCGM_FI_DEV_GPU_TEMP)))"
        + ") and on(node) "
        + gpus;
  }

  private static List<Alert> waste() {
    return List.of(
        builtIn(
            BuiltIn.GpuLowUtilization,
            WARNING,
            30,
            Diagnosis.lowUtilization(Usage.RECORDED),
            "A workload has used under 30% of its GPUs over the last hour.",
            "See Current Diagnoses on the efficiency dashboard. If the work is that small, give it"
                + " a MIG instance or a share of a GPU."),
        diagnosis(BuiltIn.GpuStarvedOfData, WARNING, 30, Diagnosis.STARVED),
        diagnosis(BuiltIn.GpuWorkNotOnGpu, WARNING, 15, Diagnosis.NOT_ON_GPU),
        diagnosis(BuiltIn.GpuIdleCapacity, "info", 90, Diagnosis.IDLE),
        diagnosis(BuiltIn.GpuStraggler, WARNING, 15, Diagnosis.STRAGGLER),
        diagnosis(BuiltIn.GpuCooling, WARNING, 10, Diagnosis.COOLING),
        diagnosis(BuiltIn.GpuNotRealLoad, WARNING, 15, Diagnosis.NOT_REAL_LOAD));
  }

  private static Alert diagnosis(BuiltIn name, String severity, int minutes, Diagnosis diagnosis) {
    return builtIn(
        name,
        severity,
        minutes,
        diagnosis.query(Usage.RECORDED),
        diagnosis.pattern() + ".",
        diagnosis.advice());
  }

  /** While its agent restarts, a fault still stands. After that time GpuNodesSilent speaks. */
  private static String fault(String labels, String filter) {
    String series = Metric.GPU_FAULT.id() + "{" + filter + "}";
    return "group by("
        + labels
        + ")("
        + series
        + " or (last_over_time("
        + series
        + "[20m]) unless on(node) "
        + Metric.LAST_POLL.id()
        + "))";
  }

  /**
   * One that needs no repair goes by the time of the last: a counter's first step is invisible to
   * increase().
   */
  private static Alert xid(
      BuiltIn name, String severity, Xid.Action action, String meaning, String advice) {
    if (action.needsRepair()) {
      return builtIn(
          name,
          severity,
          0,
          fault("node,UUID,kind,xid,meaning", "action=\"" + action.id() + "\",xid!=\"\""),
          meaning + " It fires until the fault is repaired.",
          advice);
    }
    String labels =
        "node,UUID,kind,xid,meaning"
            + (action == Xid.Action.RESTART_JOB ? ",pod_namespace,pod_name" : "");
    return builtIn(
        name,
        severity,
        0,
        "time() - max by("
            + labels
            + ")("
            + ALL.raw(Metric.LAST_XID, "action=\"" + action.id() + "\"")
            + ") < 3600",
        meaning + " It resolves an hour after the last.",
        advice);
  }

  private static String grew(String field) {
    return "max by(UUID)("
        + ALL.field(field, "")
        + ") > max by(UUID)(min_over_time("
        + ALL.field(field, "")
        + "[1h]))";
  }
}
