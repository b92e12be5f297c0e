package dev.gpumon.fleet;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.card.Incident;
import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.nodereport.ExporterScrape;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.HardwareHistory;
import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.NodeStatus.Coverage;
import dev.gpumon.api.nodereport.VisibleDevicesExposure;
import dev.gpumon.api.nodereport.XidRecord;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.kube.ApiJson;
import dev.gpumon.base.kube.Timestamps;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Validates a node's report after it has been bound, so that no other code meets a null, a negative
 * number or a bad time in one. A new field of a report gets its check here.
 *
 * <p>The checks are not in the records' constructors. The agent builds the same records, and a bad
 * value from a driver must not end its poll.
 */
final class NodeStatusChecks {
  private static final int MAX_PLAUSIBLE_PROCESSES = 1 << 20;
  private static final int MAX_PLAUSIBLE_GPUS = 4096;

  private NodeStatusChecks() {}

  /** Throws {@link BadInputException} with a message that starts with the path of the field. */
  static void check(NodeStatus status) {
    inside("status", status, NodeStatusChecks::checkFields);
    inside("status", status, NodeStatusChecks::checkConsistency);
  }

  private static void checkFields(NodeStatus status) {
    present("agentPod", status.agentPod());
    present("coverage", status.coverage());
    present("blindSpots", status.blindSpots());
    present("illegalProcesses", status.illegalProcesses());
    notNegative("gpuCount", status.gpuCount());
    notNegative("illegalProcessCount", status.illegalProcessCount());
    each("blindSpots", status.blindSpots(), NodeStatusChecks::checkBlindSpot);
    each("gpus", status.gpus(), NodeStatusChecks::checkGpu);
    each("illegalProcesses", status.illegalProcesses(), NodeStatusChecks::checkProcess);
    each("endedProcesses", status.endedProcesses(), NodeStatusChecks::checkProcess);
    each("health", status.health(), NodeStatusChecks::checkHealth);
    each("xids", status.xids(), NodeStatusChecks::checkXid);
    each("faults", status.faults(), NodeStatusChecks::checkFault);
    each("holders", status.holders(), NodeStatusChecks::checkHolder);
    inside("exporter", status.exporter(), NodeStatusChecks::checkScrape);
    inside("past", status.past(), NodeStatusChecks::checkHistory);
    inside("exemptProcesses", status.exemptProcesses(), NodeStatusChecks::checkCounts);
    inside("visibleDevices", status.visibleDevices(), NodeStatusChecks::checkExposure);
  }

  private static void checkConsistency(NodeStatus status) {
    require(status.gpuCount() <= MAX_PLAUSIBLE_GPUS, "gpuCount", "is more than a node can have");
    Integer count = status.illegalProcessCount();
    if (count == null) {
      require(status.coverage() == Coverage.NONE, "illegalProcessCount", "is missing");
    } else {
      require(
          count <= MAX_PLAUSIBLE_PROCESSES, "illegalProcessCount", "is more than a node can have");
      require(
          count >= status.illegalProcesses().size(),
          "illegalProcessCount",
          "is less than the number listed");
    }
    require(
        status.coverage() != Coverage.FULL || status.blindSpots().isEmpty(),
        "coverage",
        "is Full, but the report lists a blind spot");
    List<GpuHolder> holders = requireNonNullElse(status.holders(), List.of());
    require(
        holders.stream().allMatch(holder -> holder.share() <= 1),
        "holders",
        "has a share of more than a card");
  }

  private static void checkBlindSpot(NodeStatus.BlindSpot spot) {
    present("source", spot.source());
    present("message", spot.message());
  }

  private static void checkGpu(NodeStatus.GpuSummary gpu) {
    notNegative("index", gpu.index());
    notNegative("memoryBytes", gpu.memoryBytes());
  }

  private static void checkProcess(IllegalProcess process) {
    present("id", process.id());
    present("name", process.name());
    present("gpuUuid", process.gpuUuid());
    present("owner", process.owner());
    present("reason", process.reason());
    present("message", process.message());
    present("fix", process.fix());
    present("firstSeen", process.firstSeen());
    time("firstSeen", process.firstSeen());
    time("lastSeen", process.lastSeen());
    notNegative("pid", process.pid());
    notNegative("gpuIndex", process.gpuIndex());
    notNegative("gpuInstance", process.gpuInstance());
  }

  private static void checkHealth(CheckResult check) {
    present("check", check.check());
    present("result", check.result());
    present("reason", check.reason());
  }

  private static void checkXid(XidRecord xid) {
    present("kind", xid.kind());
    present("pciAddress", xid.pciAddress());
    present("action", xid.action());
    present("pods", xid.pods());
    present("bootId", xid.bootId());
    present("lastSeen", xid.lastSeen());
    time("lastSeen", xid.lastSeen());
    notNegative("code", xid.code());
    notNegative("count", xid.count());
    notNegative("boots", xid.boots());
  }

  private static void checkFault(GpuFault fault) {
    present("id", fault.id());
    present("cause", fault.cause());
    present("action", fault.action());
    present("pciAddress", fault.pciAddress());
    present("message", fault.message());
    present("bootId", fault.bootId());
    present("hitPods", fault.hitPods());
    present("firstSeen", fault.firstSeen());
    time("firstSeen", fault.firstSeen());
    notNegative("code", fault.code());
    notNegative("gpuIndex", fault.gpuIndex());
    each("hitPods", fault.hitPods(), NodeStatusChecks::checkHitPod);
  }

  private static void checkHitPod(GpuFault.AffectedPod pod) {
    present("namespace", pod.namespace());
    present("name", pod.name());
    present("uid", pod.uid());
  }

  private static void checkHolder(GpuHolder holder) {
    present("gpuUuid", holder.gpuUuid());
    present("model", holder.model());
    present("workload", holder.workload());
    present("since", holder.since());
    time("since", holder.since());
    time("idleSince", holder.idleSince());
    notNegative("gpuIndex", holder.gpuIndex());
    notNegative("gpuInstance", holder.gpuInstance());
    notNegative("share", holder.share());
    notNegative("memoryBytes", holder.memoryBytes());
    notNegative("intruders", holder.intruders());
  }

  private static void checkScrape(ExporterScrape scrape) {
    present("result", scrape.result());
    present("message", scrape.message());
    inside("lastServed", scrape.lastServed(), NodeStatusChecks::checkServed);
  }

  private static void checkServed(ExporterScrape.Served served) {
    present("configMap", served.configMap());
    present("podCreated", served.podCreated());
    time("podCreated", served.podCreated());
  }

  private static void checkHistory(HardwareHistory history) {
    present("cards", history.cards());
    present("ports", history.ports());
    present("repairs", history.repairs());
    each("cards", history.cards(), NodeStatusChecks::checkCard);
    each("ports", history.ports(), NodeStatusChecks::checkPort);
    each("repairs", history.repairs(), NodeStatusChecks::checkRepair);
    each("incidents", history.incidents(), NodeStatusChecks::checkIncident);
    each("drivers", history.drivers(), NodeStatusChecks::checkDriver);
  }

  private static void checkIncident(Incident incident) {
    // That binding fills in what is missing, so the two are equal only if nothing is.
    require(
        incident.equals(ApiJson.convert(incident, Incident.class)) && incident.wellFormed(),
        "id",
        "is of an incident that is not valid");
  }

  private static void checkDriver(HardwareHistory.Driver driver) {
    present("version", driver.version());
    present("model", driver.model());
    present("since", driver.since());
    time("since", driver.since());
  }

  private static void checkCard(HardwareHistory.Card card) {
    present("uuid", card.uuid());
    present("pciAddress", card.pciAddress());
    present("bootId", card.bootId());
    notNegative("index", card.index());
    notNegative("pcieWidth", card.pcieWidth());
    notNegative("nvLinks", card.nvLinks());
  }

  private static void checkPort(HardwareHistory.Port port) {
    present("pciAddress", port.pciAddress());
    present("port", port.port());
    present("name", port.name());
    notNegative("gigabits", port.gigabits());
  }

  private static void checkRepair(HardwareHistory.Repair repair) {
    present("id", repair.id());
    present("note", repair.note());
    present("cleared", repair.cleared());
    present("time", repair.time());
    time("time", repair.time());
  }

  private static void checkExposure(VisibleDevicesExposure exposure) {
    present("grantsTo", exposure.grantsTo());
    present("message", exposure.message());
  }

  private static void checkCounts(Map<String, Integer> counts) {
    counts.forEach(NodeStatusChecks::notNegative);
  }

  private static <T> void each(String field, @Nullable List<T> items, Consumer<T> check) {
    for (int i = 0; items != null && i < items.size(); i++) {
      inside(field + "[" + i + "]", items.get(i), check);
    }
  }

  /** Checks a nested value, if it is there, and puts its field's name before any error. */
  private static <T> void inside(String field, @Nullable T value, Consumer<T> check) {
    try {
      if (value != null) {
        check.accept(value);
      }
    } catch (BadInputException e) {
      throw new BadInputException(field + "." + e.getMessage());
    }
  }

  private static void present(String field, @Nullable Object value) {
    require(value != null, field, "is missing");
  }

  private static void notNegative(String field, @Nullable Number value) {
    require(value == null || value.doubleValue() >= 0, field, "is negative");
  }

  private static void time(String field, @Nullable String value) {
    require(value == null || Timestamps.parse(value).isPresent(), field, "is not a time");
  }

  private static void require(boolean valid, String field, String error) {
    if (!valid) {
      throw new BadInputException(field + " " + error);
    }
  }
}
