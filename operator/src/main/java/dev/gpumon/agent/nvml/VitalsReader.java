package dev.gpumon.agent.nvml;

import com.sun.jna.Pointer;
import dev.gpumon.agent.gpu.Vitals;
import java.util.stream.IntStream;

/** Reads what changes slowly, so only on one poll in several. */
final class VitalsReader {
  private static final int POLLS_BETWEEN = 6;

  private final Nvml nvml;
  private final Pointer device;
  private Vitals last = Vitals.UNKNOWN;
  private int polls;

  VitalsReader(Nvml nvml, Pointer device) {
    this.nvml = nvml;
    this.device = device;
  }

  Vitals get() {
    if (polls++ % POLLS_BETWEEN == 0) {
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
      last =
          new Vitals(
              linksUp(),
              figure("CurrPcieLinkWidth"),
              figure("MaxPcieLinkWidth"),
              figure("PowerManagementMode"),
              figure("EnforcedPowerLimit") / 1000,
              nvml.figure(
                  "nvmlDeviceGetTemperatureThreshold", device, Layout.SLOWDOWN_THRESHOLD, nvml.out),
              nvml.call(
                          "nvmlDeviceGetTotalEccErrors",
                          device,
                          Layout.UNCORRECTED_ERRORS,
                          Layout.VOLATILE_COUNTER,
                          nvml.out)
                      == 0
                  ? (double) nvml.out.getLong(0)
                  : Double.NaN,
              figure("RetiredPagesPendingStatus"),
              remapPending,
              remapFailed);
    }
    return last;
  }

  private double linksUp() {
    return IntStream.range(0, Layout.MAX_NVLINKS)
        .mapToDouble(link -> nvml.figure("nvmlDeviceGetNvLinkState", device, link, nvml.out))
        .filter(state -> !Double.isNaN(state))
        .reduce(Double::sum)
        .orElse(Double.NaN);
  }

  private double figure(String name) {
    return nvml.figure("nvmlDeviceGet" + name, device, nvml.out);
  }
}
