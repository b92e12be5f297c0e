package dev.gpumon.health.agent.checks;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.base.Text;
import dev.gpumon.node.gpu.Sysfs;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Reads the InfiniBand and RoCE ports from sysfs, for {@link InfiniBandCheck}. Not thread-safe. */
final class RdmaPorts {
  /**
   * One port. A counter that cannot be read is NaN, and a rate that cannot be read is zero.
   *
   * @param model is equal for ports that should have the same rate: those with the same board, in
   *     the same fabric
   * @param efa whether it is one of AWS's Elastic Fabric Adapters, which always say that they are
   *     up
   * @param management whether its adapter carries the default route. It is not to be judged.
   */
  record Port(
      String pciAddress,
      String number,
      String name,
      String model,
      boolean efa,
      boolean management,
      boolean up,
      int gigabits,
      double timesDown,
      double symbolErrors) {}

  /** A folder in /sys/class/infiniband. */
  private record Adapter(Path folder, String pciAddress, List<Path> interfaces, boolean efa) {
    static Adapter read(Path folder) {
      return new Adapter(
          folder,
          Sysfs.linkName(folder.resolve("device")),
          Sysfs.children(folder.resolve("device/net")),
          Sysfs.linkName(folder.resolve("device/driver")).equals("efa"));
    }

    /** Virtual functions come and go with pods. */
    boolean isPhysical() {
      return !pciAddress.isEmpty() && !Files.isSymbolicLink(folder.resolve("device/physfn"));
    }

    /**
     * The route may be on an interface above the adapter's own: a bond, or Azure's synthetic one.
     */
    boolean carries(Set<String> names) {
      return interfaces.stream()
          .anyMatch(
              each ->
                  names.contains(String.valueOf(each.getFileName()))
                      || names.contains(Sysfs.linkName(each.resolve("master")))
                      || names.contains(Sysfs.linkName(each.resolve("master/master"))));
    }
  }

  // The columns of /proc/net/route.
  private static final int INTERFACE = 0;
  private static final int DESTINATION = 1;
  private static final int MASK = 7;

  private final Path sys;
  private final Path routes;

  /**
   * The ports whose counters are not read again. If the firmware owns a port, each read fails and
   * logs a kernel error.
   */
  private final Set<Path> withoutCounters = new HashSet<>();

  RdmaPorts(Path sys, Path proc) {
    this.sys = sys;
    this.routes = proc.resolve("1/net/route");
  }

  boolean isOnTheBus(String pciAddress) {
    return Files.exists(sys.resolve("bus/pci/devices").resolve(pciAddress));
  }

  /** Leaves out virtual functions. */
  List<Port> read() {
    List<Path> folders = Sysfs.children(sys.resolve("class/infiniband"));
    if (folders.isEmpty()) {
      return List.of();
    }
    Set<String> management = interfacesWithDefaultRoute();
    List<Port> ports = new ArrayList<>();
    for (Path folder : folders) {
      Adapter adapter = Adapter.read(folder);
      if (adapter.isPhysical()) {
        Sysfs.children(folder.resolve("ports"))
            .forEach(port -> ports.add(readPort(adapter, port, adapter.carries(management))));
      }
    }
    return ports;
  }

  private Set<String> interfacesWithDefaultRoute() {
    String any = "00000000";
    return Sysfs.text(routes)
        .lines()
        .map(line -> line.split("\\s+", -1))
        .filter(row -> row.length > MASK && row[DESTINATION].equals(any) && row[MASK].equals(any))
        .map(row -> row[INTERFACE])
        .collect(toSet());
  }

  private Port readPort(Adapter adapter, Path port, boolean management) {
    boolean up = Sysfs.text(port.resolve("state")).endsWith(": ACTIVE");
    boolean counted = up && !management;
    String rate = Sysfs.text(port.resolve("rate")).replaceFirst("[. ].*", "");
    String model =
        Stream.of(
                adapter.folder().resolve("board_id"),
                port.resolve("link_layer"),
                port.resolve("sm_lid"))
            .map(Sysfs::text)
            .collect(joining(" "));
    return new Port(
        adapter.pciAddress(),
        String.valueOf(port.getFileName()),
        Text.printable(adapter.folder().getFileName() + "/" + port.getFileName(), 80),
        model,
        adapter.efa(),
        management,
        up,
        rate.matches("[0-9]{1,6}") ? Integer.parseInt(rate) : 0,
        counted ? readCounter(port, "link_downed") : Double.NaN,
        counted ? readCounter(port, "symbol_error") : Double.NaN);
  }

  private double readCounter(Path port, String name) {
    if (withoutCounters.contains(port)) {
      return Double.NaN;
    }
    double value = Sysfs.number(port.resolve("counters").resolve(name));
    if (Double.isNaN(value)) {
      withoutCounters.add(port);
    }
    return value;
  }
}
