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

/** Reads the InfiniBand and RoCE ports from sysfs. For one thread at a time. */
public final class RdmaPorts {
  /**
   * One port. A counter that cannot be read is NaN.
   *
   * @param kind the same for ports that should be alike: of one board, in one fabric
   */
  record Port(
      String pciAddress,
      String number,
      String name,
      String kind,
      boolean up,
      int gigabits,
      double timesDown,
      double symbolErrors) {}

  private final Path sys;
  private final Path routes;

  /** Each read of a port that the firmware owns fails, and logs a kernel error. */
  private final Set<Path> uncountable = new HashSet<>();

  public RdmaPorts(Path sys, Path proc) {
    this.sys = sys;
    this.routes = proc.resolve("1/net/route");
  }

  boolean isOnTheBus(String pciAddress) {
    return Files.exists(sys.resolve("bus/pci/devices").resolve(pciAddress));
  }

  /**
   * Without virtual functions, which come and go with pods, and the card that has the default
   * route.
   */
  List<Port> read() {
    List<Path> devices = Sysfs.children(sys.resolve("class/infiniband"));
    Set<String> management =
        devices.isEmpty()
            ? Set.of()
            : Sysfs.text(routes)
                .lines()
                .map(line -> line.split("\\s+", -1))
                .filter(
                    route ->
                        route.length > 7
                            && route[1].equals("00000000")
                            && route[7].equals("00000000"))
                .map(route -> route[0])
                .collect(toSet());
    List<Port> ports = new ArrayList<>();
    for (Path device : devices) {
      String address = Sysfs.linkName(device.resolve("device"));
      List<Path> interfaces = Sysfs.children(device.resolve("device/net"));
      boolean efa = Sysfs.linkName(device.resolve("device/driver")).equals("efa");
      if (address.isEmpty()
          || Files.isSymbolicLink(device.resolve("device/physfn"))
          || (efa && interfaces.isEmpty())
          || interfaces.stream()
              .anyMatch(each -> management.contains(String.valueOf(each.getFileName())))) {
        continue;
      }
      for (Path port : Sysfs.children(device.resolve("ports"))) {
        // EFA always says that it is active.
        boolean up =
            efa
                ? interfaces.stream()
                    .anyMatch(each -> Sysfs.text(each.resolve("operstate")).equals("up"))
                : Sysfs.text(port.resolve("state")).endsWith(": ACTIVE");
        String rate = Sysfs.text(port.resolve("rate")).replaceFirst("[. ].*", "");
        ports.add(
            new Port(
                address,
                String.valueOf(port.getFileName()),
                Text.printable(device.getFileName() + "/" + port.getFileName(), 80),
                Stream.of(
                        device.resolve("board_id"),
                        port.resolve("link_layer"),
                        port.resolve("sm_lid"))
                    .map(Sysfs::text)
                    .collect(joining(" ")),
                up,
                rate.matches("[0-9]{1,6}") ? Integer.parseInt(rate) : 0,
                up ? counter(port, "link_downed") : Double.NaN,
                up ? counter(port, "symbol_error") : Double.NaN));
      }
    }
    return ports;
  }

  private double counter(Path port, String name) {
    double value =
        uncountable.contains(port)
            ? Double.NaN
            : Sysfs.number(port.resolve("counters").resolve(name));
    if (Double.isNaN(value)) {
      uncountable.add(port);
    }
    return value;
  }
}
