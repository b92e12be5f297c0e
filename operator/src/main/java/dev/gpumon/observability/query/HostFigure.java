package dev.gpumon.observability.query;

import static dev.gpumon.observability.query.Signal.BYTES;
import static dev.gpumon.observability.query.Signal.COUNT;
import static dev.gpumon.observability.query.Signal.RATIO;

import java.util.Locale;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * The table of a node's figures from node_exporter. Each becomes a recording rule, and the host
 * dashboard and users' alerts query them.
 */
public enum HostFigure {
  BLOCKED_PROCESSES("blocked", COUNT, window -> Query.of("node_procs_blocked")),
  CPU_BUSY_RATIO(
      "busy",
      RATIO,
      window -> Query.of("1").op("-", cpu("idle", window)).op("-", cpu("iowait", window))),
  CPU_SYSTEM_RATIO("system", RATIO, window -> cpu("system", window)),
  CPU_IOWAIT_RATIO("iowait", RATIO, window -> cpu("iowait", window)),
  MEMORY_TOTAL_BYTES("total", memory("MemTotal")),
  MEMORY_USED_BYTES(
      "used",
      Stream.of("MemFree", "Buffers", "Cached", "SReclaimable")
          .map(HostFigure::memory)
          .reduce(memory("MemTotal"), (left, part) -> left.op("-", part))),
  MEMORY_FREE_BYTES("free", memory("MemFree")),
  MEMORY_AVAILABLE_BYTES("available", memory("MemAvailable")),
  MEMORY_CACHED_BYTES("cached", memory("Cached").op("+", memory("SReclaimable"))),
  MEMORY_SHARED_BYTES("shared", memory("Shmem")),
  MEMORY_ACTIVE_BYTES("active", memory("Active")),
  MEMORY_INACTIVE_BYTES("inactive", memory("Inactive")),
  MEMORY_USED_RATIO(
      "in use",
      RATIO,
      window -> Query.of("1").op("-", memory("MemAvailable").op("/", memory("MemTotal")))),
  MEMORY_CORRUPTED_BYTES("corrupted", memory("HardwareCorrupted")),
  NETWORK_RECEIVE_BYTES_RATE(
      "{{device}} received", "Bps", network("receive_bytes", "data_received_bytes")),
  NETWORK_TRANSMIT_BYTES_RATE(
      "{{device}} sent", "Bps", network("transmit_bytes", "data_transmitted_bytes")),
  NETWORK_RECEIVE_ERRORS_RATE(
      "{{device}} received", Signal.PER_SECOND, network("receive_errs", "errors_received")),
  NETWORK_TRANSMIT_ERRORS_RATE(
      "{{device}} sent", Signal.PER_SECOND, network("transmit_errs", "discards_transmitted"));

  private final String legend;
  private final String unit;

  @SuppressWarnings("Immutable") // It is pure.
  private final Function<String, Query> byWindow;

  HostFigure(String legend, Query bytes) {
    this(legend, BYTES, window -> bytes);
  }

  HostFigure(String legend, String unit, Function<String, Query> byWindow) {
    this.legend = legend;
    this.unit = unit;
    this.byWindow = byWindow;
  }

  /** Returns the name of its recording rule. */
  public String recorded() {
    return "node:gpumon_" + name().toLowerCase(Locale.ROOT);
  }

  /** {@code window} is the period over which a rate is computed, such as "5m". */
  public Signal of(Scope scope, String window) {
    return new Signal(
        "{{node}} " + legend, unit, onNodes(scope, byWindow.apply(window)).max("node,device"));
  }

  /** Gives a line for each of these fields of /proc/meminfo, summed over the nodes. */
  public static Signal meminfo(Scope scope, String... fields) {
    String name = memory("(" + String.join("|", fields) + ")").text();
    Query all =
        Selector.of("").like("__name__", name).now().relabel("field", "$1", "__name__", name);
    return new Signal("{{field}}", BYTES, onNodes(scope, all).max("node,field").sum("field"));
  }

  /**
   * Adds the label node, and keeps the nodes that have an agent. A node_exporter is matched by its
   * own label node, or else by its host name, with or without the domain.
   */
  private static Query onNodes(Scope scope, Query byInstance) {
    Selector uname = Selector.of("node_uname_info");
    Query unnamed = uname.is("node", "").now();
    Query hosts =
        uname
            .not("node", "")
            .now()
            .or(unnamed.relabel("node", "$1", "nodename", "(.+)"))
            .or(unnamed.relabel("node", "$1", "nodename", "([^.]+).*"))
            .group("instance,node");
    return byInstance
        .on("instance")
        .groupLeft("*", scope.onNodes(hosts).topOne("instance"), "node");
  }

  private static Query memory(String part) {
    return Query.of("node_memory_" + part + "_bytes");
  }

  private static Query cpu(String mode, String window) {
    return Selector.of("node_cpu_seconds_total")
        .is("mode", mode)
        .last(window)
        .call("rate")
        .by("avg", "instance");
  }

  /** Leaves out the loopback interface and the interfaces of pods. */
  private static Function<String, Query> network(String ethernet, String infiniband) {
    Selector cards =
        Selector.of("node_network_" + ethernet + "_total")
            .where("device!~\"lo|(veth|cali|lxc|azv|gke).*\"");
    Selector ports = Selector.of("node_infiniband_port_" + infiniband + "_total");
    return window ->
        cards.last(window).call("rate").or(ports.last(window).call("rate").sum("instance,device"));
  }
}
