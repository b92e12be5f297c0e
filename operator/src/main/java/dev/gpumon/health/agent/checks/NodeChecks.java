package dev.gpumon.health.agent.checks;

import dev.gpumon.health.agent.HardwareState;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The list of all health checks that the agent runs. A new check gets one line here. */
public final class NodeChecks {
  private NodeChecks() {}

  /**
   * Creates the checks for the node whose root folder is mounted at {@code root}.
   *
   * @param smartctl the program to run, or null for the node's own
   */
  public static List<NodeCheck> all(
      HardwareState hardware, Path root, Path proc, @Nullable Path smartctl) {
    return List.of(
        new GpuDriverCheck(root.resolve("sys"), hardware.cards()),
        new RecoveryCheck(hardware.faults()),
        new FabricCheck(),
        new NvLinkCheck(hardware.cards()),
        new PcieLinkCheck(hardware.cards()),
        new PowerManagementCheck(),
        new PowerCheck(),
        new TemperatureCheck(),
        new EccCheck(),
        new RetiredPagesCheck(),
        new RowRemappingCheck(),
        new XidCheck(hardware.faults(), hardware.kernel()),
        new KernelErrorsCheck(hardware.kernel()),
        new SmartCheck(root, smartctl),
        new BeeGfsCheck(root, proc, mount -> mount.toFile().getTotalSpace()),
        new LoggedInUsersCheck(root, proc),
        hardware.infiniBand());
  }
}
