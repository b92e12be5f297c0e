package dev.gpumon.health.agent.checks;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.nodereport.HardwareHistory;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Fails an InfiniBand, RoCE or EFA port that is down, unstable, or slower than it was before or
 * than the other ports of its model. A port that has never been up is taken to have no cable.
 *
 * <p>The check runs on its own thread, while the poll loop restores, reads and resets its history.
 */
public final class InfiniBandCheck implements NodeCheck {
  /** A switch restarts within this time, so a port may be down for so long. */
  private static final Duration MAX_DOWN_TIME = Duration.ofMinutes(4);

  private static final Duration WINDOW = Duration.ofHours(1);
  private static final int TIMES_DOWN_TO_FAIL = 3;
  private static final int MAX_SYMBOL_ERRORS = 120;

  // These counters have 8 and 16 bits, and stop at their maximum.
  private static final int FULL_TIMES_DOWN = 255;
  private static final int FULL_SYMBOL_ERRORS = 65_535;

  /** Adds up the increases of a counter within the window. The counter may be reset at any time. */
  private static final class RecentIncrease {
    private final NavigableMap<Instant, Double> increases = new TreeMap<>();
    private double last = Double.NaN;

    /** Takes the counter's value, NaN if it is not known, and returns the recent increase. */
    double update(double value, Instant now) {
      if (value > last) {
        increases.merge(now, value - last, Double::sum);
      }
      if (!Double.isNaN(value)) {
        last = value;
      }
      increases.headMap(now.minus(WINDOW)).clear();
      return increases.values().stream().mapToDouble(Double::doubleValue).sum();
    }
  }

  private final RdmaPorts ports;

  /** Each port that has been up, with its best rate. All these maps go by {@link #key}. */
  private final Map<String, HardwareHistory.Port> best = new TreeMap<>();

  private final Map<String, Instant> downSince = new HashMap<>();
  private final Map<String, RecentIncrease> timesDown = new HashMap<>();
  private final Map<String, RecentIncrease> symbolErrors = new HashMap<>();
  private volatile List<HardwareHistory.Port> history = List.of();

  public InfiniBandCheck(Path sys, Path proc) {
    this.ports = new RdmaPorts(sys, proc);
  }

  @Override
  public Check name() {
    return Check.InfiniBand;
  }

  @Override
  public boolean needsPrivileges() {
    return true;
  }

  @Override
  public Optional<Background> background() {
    return Optional.of(Background.QUICK);
  }

  @Override
  public List<CheckOutcome> run(Input input) {
    // Reading may block, so it is done outside the lock that the poll loop takes too.
    return checkPorts(ports.read(), input);
  }

  /** Returns the ports that have been up, for the node's report. */
  public List<HardwareHistory.Port> history() {
    return history;
  }

  public synchronized void restore(List<HardwareHistory.Port> stored) {
    stored.forEach(this::remember);
  }

  /** Forgets the history, so that the ports' present state counts as normal. */
  public synchronized void reset() {
    best.clear();
    downSince.clear();
    timesDown.clear();
    symbolErrors.clear();
    history = List.of();
  }

  private synchronized List<CheckOutcome> checkPorts(List<RdmaPorts.Port> all, Input input) {
    // An adapter may be seen before it gets the route.
    all.stream().filter(RdmaPorts.Port::management).forEach(this::forget);
    List<RdmaPorts.Port> seen = all.stream().filter(port -> !port.management()).toList();
    Map<String, RdmaPorts.Port> seenByKey = new HashMap<>();
    for (RdmaPorts.Port port : seen) {
      seenByKey.put(key(port.pciAddress(), port.number()), port);
      if (port.up()) {
        remember(
            new HardwareHistory.Port(
                port.pciAddress(), port.number(), port.name(), port.gigabits()));
      }
    }
    if (best.isEmpty()) {
      return List.of(CheckOutcome.unknown("no InfiniBand, RoCE or EFA port has been up"));
    }
    return best.values().stream()
        .map(known -> checkPort(known, seenByKey.get(key(known)), seen, input))
        .toList();
  }

  private CheckOutcome checkPort(
      HardwareHistory.Port known,
      RdmaPorts.@Nullable Port port,
      List<RdmaPorts.Port> all,
      Input input) {
    if (port == null) {
      return ports.isOnTheBus(known.pciAddress())
          ? CheckOutcome.unknown(
              known.name(), "the agent cannot see it; a pod or a virtual machine may be using it")
          : checkDown(known, "its card has left the PCI bus", input);
    }
    return port.up()
        ? checkUp(known, port, all, input.view().time())
        : checkDown(known, "it is down, and used to be up", input);
  }

  private CheckOutcome checkDown(HardwareHistory.Port known, String reason, Input input) {
    Instant now = input.view().time();
    // The time down starts to count only when the node has settled.
    if (input.settling()
        || now.isBefore(downSince.computeIfAbsent(key(known), unused -> now).plus(MAX_DOWN_TIME))) {
      return CheckOutcome.unknown(
          known.name(), "it is down, as it may be while a switch or the node starts");
    }
    return CheckOutcome.fail(known.name(), reason);
  }

  private CheckOutcome checkUp(
      HardwareHistory.Port known, RdmaPorts.Port port, List<RdmaPorts.Port> all, Instant now) {
    String key = key(known);
    downSince.remove(key);
    double recentTimesDown =
        timesDown
            .computeIfAbsent(key, unused -> new RecentIncrease())
            .update(port.timesDown(), now);
    double recentErrors =
        symbolErrors
            .computeIfAbsent(key, unused -> new RecentIncrease())
            .update(port.symbolErrors(), now);
    List<RdmaPorts.Port> peers =
        all.stream().filter(peer -> peer.up() && peer.model().equals(port.model())).toList();
    int others = Majority.of(peers, RdmaPorts.Port::gigabits);
    if (port.gigabits() > 0 && port.gigabits() < Math.max(known.gigabits(), others)) {
      String expected =
          port.gigabits() < known.gigabits()
              ? "it had " + known.gigabits()
              : "the others of its model have " + others;
      return CheckOutcome.fail(
          port.name(), "it runs at " + port.gigabits() + " Gb/s, and " + expected);
    }
    if (recentTimesDown >= TIMES_DOWN_TO_FAIL) {
      return CheckOutcome.fail(
          port.name(),
          "it has gone down "
              + TIMES_DOWN_TO_FAIL
              + " times or more within an hour; check its cable");
    }
    if (recentErrors > MAX_SYMBOL_ERRORS) {
      return CheckOutcome.fail(
          port.name(),
          "it has had over "
              + MAX_SYMBOL_ERRORS
              + " symbol errors within an hour; check its cable");
    }
    return withoutNewErrors(port);
  }

  private static CheckOutcome withoutNewErrors(RdmaPorts.Port port) {
    if (port.timesDown() == FULL_TIMES_DOWN || port.symbolErrors() == FULL_SYMBOL_ERRORS) {
      String counter = port.timesDown() == FULL_TIMES_DOWN ? "link_downed" : "symbol_error";
      return CheckOutcome.unknown(
          port.name(),
          "its counter "
              + counter
              + " has stopped at its maximum; check its cable, and reset the counter with perfquery"
              + " -R");
    }
    return CheckOutcome.pass(
        port.name(),
        port.efa()
            ? "it is on the PCI bus, which is all that EFA tells"
            : "it is up at its usual rate");
  }

  private void forget(RdmaPorts.Port port) {
    best.remove(key(port.pciAddress(), port.number()));
    updateHistory();
  }

  private void remember(HardwareHistory.Port port) {
    best.merge(
        key(port),
        port,
        (before, now) ->
            new HardwareHistory.Port(
                now.pciAddress(),
                now.port(),
                now.name(),
                Math.max(before.gigabits(), now.gigabits())));
    updateHistory();
  }

  private void updateHistory() {
    history = best.values().stream().limit(HardwareHistory.MAX_DEVICES).toList();
  }

  private static String key(HardwareHistory.Port port) {
    return key(port.pciAddress(), port.port());
  }

  /** A port goes by its PCI address, because a device's name may change with a boot. */
  private static String key(String pciAddress, String number) {
    return pciAddress + "/" + number;
  }
}
