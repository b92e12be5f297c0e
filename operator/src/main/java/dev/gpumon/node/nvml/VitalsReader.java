package dev.gpumon.node.nvml;

import com.sun.jna.Pointer;
import dev.gpumon.node.gpu.Vitals;
import dev.gpumon.node.gpu.Vitals.Fabric;
import java.util.stream.IntStream;

/**
 * Reads the {@link Vitals} of one GPU for {@link NvmlSession}. They change slowly, so only one poll
 * in several reads them.
 */
final class VitalsReader {
  private static final int POLLS_BETWEEN = 4;

  private final Nvml nvml;
  private final Pointer device;
  private Vitals last = Vitals.UNKNOWN;
  private int polls;

  VitalsReader(Nvml nvml, Pointer device) {
    this.nvml = nvml;
    this.device = device;
  }

  Vitals get(boolean busy) {
    if (polls++ % POLLS_BETWEEN == 0) {
      last = read(busy);
      // If only these calls ask for a repair, the next poll must make them too, or the fault would
      // seem gone.
      if (nvml.recovery().needsRepair()) {
        polls = 0;
      }
    }
    return last;
  }

  private Vitals read(boolean busy) {
    boolean rows =
        nvml.call(
                "nvmlDeviceGetRemappedRows",
                device,
                nvml.out,
                nvml.out.share(4),
                nvml.out.share(8),
                nvml.out.share(12))
            == 0;
    double remapPending = rows ? nvml.out.getInt(8) : Double.NaN;
    double remapFailed = rows ? nvml.out.getInt(12) : Double.NaN;
    return new Vitals(
        linksUp(),
        figure("CurrPcieLinkWidth"),
        figure("MaxPcieLinkWidth"),
        figure("PowerManagementMode"),
        figure("EnforcedPowerLimit") / 1000,
        nvml.figure(
            "nvmlDeviceGetTemperatureThreshold", device, NvmlLayout.SLOWDOWN_THRESHOLD, nvml.out),
        nvml.counter(
            "nvmlDeviceGetTotalEccErrors",
            device,
            NvmlLayout.UNCORRECTED_ERRORS,
            NvmlLayout.VOLATILE_COUNTER,
            nvml.out),
        figure("RetiredPagesPendingStatus"),
        remapPending,
        remapFailed,
        busy,
        linksToSwitch(),
        fabric());
  }

  private double linksUp() {
    return IntStream.range(0, NvmlLayout.MAX_NVLINKS)
        .mapToDouble(link -> nvml.figure("nvmlDeviceGetNvLinkState", device, link, nvml.out))
        .filter(state -> !Double.isNaN(state))
        .reduce(Double::sum)
        .orElse(Double.NaN);
  }

  private double figure(String name) {
    return nvml.figure("nvmlDeviceGet" + name, device, nvml.out);
  }

  private boolean linksToSwitch() {
    return nvml.figure("nvmlDeviceGetNvLinkRemoteDeviceType", device, 0, nvml.out)
        == NvmlLayout.LINK_TO_SWITCH;
  }

  /**
   * An older driver takes only the second version of the struct, which has no summary of health.
   */
  private Fabric fabric() {
    for (int version : new int[] {NvmlLayout.FABRIC_VERSION_3, NvmlLayout.FABRIC_VERSION_2}) {
      nvml.out.clear();
      nvml.out.setInt(0, version);
      if (nvml.call("nvmlDeviceGetGpuFabricInfoV", device, nvml.out) == 0) {

        return switch (nvml.out.getByte(NvmlLayout.FABRIC_STATE)) {
          case 1 -> Fabric.NOT_STARTED;
          case 2 -> Fabric.IN_PROGRESS;
          case 3 -> completedFabric();
          default -> Fabric.NOT_SUPPORTED;
        };
      }
    }
    return Fabric.NOT_SUPPORTED;
  }

  /** The result of an attempt to join that has ended, from the struct that was just read. */
  private Fabric completedFabric() {
    int status = nvml.out.getInt(NvmlLayout.FABRIC_STATUS);
    if (status == NvmlException.NOT_SUPPORTED) {
      return Fabric.NOT_SUPPORTED;
    }
    if (status != 0) {
      return Fabric.FAILED;
    }
    return nvml.out.getByte(NvmlLayout.FABRIC_SUMMARY) == NvmlLayout.FABRIC_UNHEALTHY
        ? Fabric.UNHEALTHY
        : Fabric.JOINED;
  }
}
