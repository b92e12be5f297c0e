package dev.gpumon.observability.query;

import static dev.gpumon.observability.query.Signal.BYTES;
import static dev.gpumon.observability.query.Signal.COUNT;
import static dev.gpumon.observability.query.Signal.RATIO;
import static java.util.stream.Collectors.joining;

import java.util.Locale;
import java.util.stream.Stream;

/** A figure of a node, from node_exporter. */
public enum HostFigure {
  BLOCKED_PROCESSES("blocked", COUNT, "node_procs_blocked"),
  CPU_BUSY_RATIO("busy", RATIO, "1 - " + cpu("idle") + " - " + cpu("iowait")),
  CPU_SYSTEM_RATIO("system", RATIO, cpu("system")),
  CPU_IOWAIT_RATIO("iowait", RATIO, cpu("iowait")),
  MEMORY_TOTAL_BYTES("total", BYTES, memory("MemTotal")),
  MEMORY_USED_BYTES(
      "used",
      BYTES,
      Stream.of("MemTotal", "MemFree", "Buffers", "Cached", "SReclaimable")
          .map(HostFigure::memory)
          .collect(joining(" - "))),
  MEMORY_FREE_BYTES("free", BYTES, memory("MemFree")),
  MEMORY_AVAILABLE_BYTES("available", BYTES, memory("MemAvailable")),
  MEMORY_CACHED_BYTES("cached", BYTES, memory("Cached") + " + " + memory("SReclaimable")),
  MEMORY_SHARED_BYTES("shared", BYTES, memory("Shmem")),
  MEMORY_ACTIVE_BYTES("active", BYTES, memory("Active")),
  MEMORY_INACTIVE_BYTES("inactive", BYTES, memory("Inactive")),
  MEMORY_USED_RATIO(
      "not available", RATIO, "1 - " + memory("MemAvailable") + " / " + memory("MemTotal")),
  MEMORY_CORRUPTED_BYTES("corrupted", BYTES, memory("HardwareCorrupted")),
  NETWORK_RECEIVE_BYTES_RATE(
      "{{device}} received", "Bps", network("receive_bytes", "data_received_bytes")),
  NETWORK_TRANSMIT_BYTES_RATE(
      "{{device}} sent", "Bps", network("transmit_bytes", "data_transmitted_bytes")),
  NETWORK_RECEIVE_ERRORS_RATE(
      "{{device}} received", "ops", network("receive_errs", "errors_received")),
  NETWORK_TRANSMIT_ERRORS_RATE(
      "{{device}} sent", "ops", network("transmit_errs", "discards_transmitted"));

  private final String legend;
  private final String unit;

  /** In it, @ stands for the window of a rate. */
  private final String query;

  HostFigure(String legend, String unit, String query) {
    this.legend = legend;
    this.unit = unit;
    this.query = query;
  }

  /** The name of its recording rule. */
  public String recorded() {
    return "node:gpumon_" + name().toLowerCase(Locale.ROOT);
  }

  /**
   * For each node with an agent. node_exporter is matched by its node label, else by its host name,
   * whole or short.
   */
  public Signal of(Scope scope, String window) {
    String named =
        "label_replace(node_uname_info{node=\"\"}, \"node\", \"$1\", \"nodename\", \"%s\")";
    String hosts =
        "topk by(instance)(1, group by(instance,node)(node_uname_info{node!=\"\"} or "
            + named.replace("%s", "(.+)")
            + " or "
            + named.replace("%s", "([^.]+).*")
            + ") and on(node) "
            + scope.nodeSet()
            + ")";
    return new Signal(
        "{{node}} " + legend,
        unit,
        "max by(node,device)(("
            + query.replace("@", window)
            + ") * on(instance) group_left(node) "
            + hosts
            + ")");
  }

  private static String memory(String part) {
    return "node_memory_" + part + "_bytes";
  }

  private static String cpu(String mode) {
    return "avg by(instance)(rate(node_cpu_seconds_total{mode=\"" + mode + "\"}[@]))";
  }

  /** Pods' own interfaces are left out. */
  private static String network(String ethernet, String infiniband) {
    return "rate(node_network_"
        + ethernet
        + "_total{device!~\"lo|(veth|cali|lxc|azv|gke).*\"}[@]) or sum"
        + " by(instance,device)(rate(node_infiniband_port_"
        + infiniband
        + "_total[@]))";
  }
}
