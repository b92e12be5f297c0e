package dev.gpumon.health.agent.checks;

import dev.gpumon.api.monitoring.HealthSpec;
import dev.gpumon.api.nodereport.HardwareHistory;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * Holds each InfiniBand or RoCE port to its own past and to its like. One that has never been up is
 * taken to have no cable.
 */
public final class InfiniBandCheck {
  /** A switch restarts within this time. */
  private static final Duration LONGEST_DOWN = Duration.ofMinutes(4);

  private static final Duration WINDOW = Duration.ofHours(1);
  private static final int FLAPS = 3;
  private static final int SYMBOL_ERRORS = 120;

  /** How much a counter has risen within the window. It may be reset at any time. */
  private static final class Rises {
    private final NavigableMap<Instant, Double> steps = new TreeMap<>();
    private double last = Double.NaN;

    double add(double value, Instant now) {
      if (value > last) {
        steps.merge(now, value - last, Double::sum);
      }
      last = Double.isNaN(value) ? last : value;
      steps.headMap(now.minus(WINDOW)).clear();
      return steps.values().stream().mapToDouble(Double::doubleValue).sum();
    }
  }

  private final RdmaPorts ports;
  private final Map<String, HardwareHistory.Port> past = new TreeMap<>();
  private final Map<String, Instant> downSince = new HashMap<>();
  private final Map<String, Rises> rises = new HashMap<>();
  private volatile List<HardwareHistory.Port> listed = List.of();

  public InfiniBandCheck(RdmaPorts ports) {
    this.ports = ports;
  }

  public NodeCheck check() {
    return NodeCheck.quick(HealthSpec.Check.InfiniBand, input -> judge(ports.read(), input));
  }

  public List<HardwareHistory.Port> listed() {
    return listed;
  }

  public synchronized void restore(List<HardwareHistory.Port> stored) {
    stored.forEach(this::remember);
  }

  /** What the ports are now becomes their best. */
  public synchronized void forget() {
    past.clear();
    downSince.clear();
    rises.clear();
    listed = List.of();
  }

  private synchronized List<CheckOutcome> judge(List<RdmaPorts.Port> seen, NodeCheck.Input input) {
    Map<String, RdmaPorts.Port> now = new HashMap<>();
    for (RdmaPorts.Port port : seen) {
      now.put(key(port.pciAddress(), port.number()), port);
      if (port.up()) {
        remember(
            new HardwareHistory.Port(
                port.pciAddress(), port.number(), port.name(), port.gigabits()));
      }
    }
    List<CheckOutcome> outcomes = new ArrayList<>();
    past.forEach(
        (key, was) -> {
          RdmaPorts.Port port = now.get(key);
          outcomes.add(
              port != null && port.up()
                  ? up(key, was, port, seen, input.view().time())
                  : port == null && ports.isOnTheBus(was.pciAddress())
                      ? CheckOutcome.unknown(
                          was.name(),
                          "it is out of sight, as when a pod or a virtual machine has it")
                      : down(
                          key,
                          was.name(),
                          port == null
                              ? "its card has left the PCI bus"
                              : "it is down, and used to be up",
                          input));
        });
    return outcomes.isEmpty()
        ? List.of(CheckOutcome.unknown("", "no InfiniBand or RoCE port has been up"))
        : outcomes;
  }

  private CheckOutcome down(String key, String name, String what, NodeCheck.Input input) {
    Instant now = input.view().time();
    return input.settling()
            || now.isBefore(downSince.computeIfAbsent(key, unused -> now).plus(LONGEST_DOWN))
        ? CheckOutcome.unknown(name, "it is down, as it may be while a switch or the node starts")
        : CheckOutcome.fail(name, what);
  }

  private CheckOutcome up(
      String key,
      HardwareHistory.Port was,
      RdmaPorts.Port port,
      List<RdmaPorts.Port> all,
      Instant now) {
    downSince.remove(key);
    int others =
        Majority.of(
            all.stream()
                .filter(other -> other.up() && other.kind().equals(port.kind()))
                .map(RdmaPorts.Port::gigabits)
                .toList());
    double flaps =
        rises.computeIfAbsent(key + " down", unused -> new Rises()).add(port.timesDown(), now);
    double errors =
        rises.computeIfAbsent(key + " errors", unused -> new Rises()).add(port.symbolErrors(), now);
    if (port.gigabits() > 0 && port.gigabits() < Math.max(was.gigabits(), others)) {
      return CheckOutcome.fail(
          port.name(),
          "it runs at "
              + port.gigabits()
              + " Gb/s, and "
              + (port.gigabits() < was.gigabits()
                  ? "it had " + was.gigabits()
                  : "the others of its model have " + others));
    }
    if (flaps >= FLAPS) {
      return CheckOutcome.fail(
          port.name(),
          "it has gone down " + FLAPS + " times or more within an hour; check its cable");
    }
    return errors > SYMBOL_ERRORS
        ? CheckOutcome.fail(
            port.name(),
            "it has had over " + SYMBOL_ERRORS + " symbol errors within an hour; check its cable")
        : CheckOutcome.pass(port.name(), "it is up at its usual rate");
  }

  private void remember(HardwareHistory.Port port) {
    past.merge(
        key(port.pciAddress(), port.port()),
        port,
        (old, fresh) ->
            new HardwareHistory.Port(
                fresh.pciAddress(),
                fresh.port(),
                fresh.name(),
                Math.max(old.gigabits(), fresh.gigabits())));
    listed = past.values().stream().limit(HardwareHistory.MAX_DEVICES).toList();
  }

  /** A device's name may change with a boot. */
  private static String key(String pciAddress, String number) {
    return pciAddress + "/" + number;
  }
}
