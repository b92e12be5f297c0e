package dev.gpumon.node.nvml;

import com.sun.jna.Pointer;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.Gpu.MigInstance;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.Recovery;
import dev.gpumon.node.gpu.Utilization;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Reads GPUs through one open {@link Nvml}, for {@link NvmlSource}. It keeps each GPU's handle,
 * which is valid until the library is closed.
 */
final class NvmlSession implements AutoCloseable {
  private static final double BUSY_UTILIZATION = 0.1;

  private record OpenDevice(Pointer handle, VitalsReader vitals, Gpu gpu) {}

  private record MemoryUse(long total, double used) {}

  private final Nvml nvml;
  private final ProcessLists lists;
  private final Map<Integer, OpenDevice> devices = new HashMap<>();

  NvmlSession(Nvml nvml) {
    this.nvml = nvml;
    this.lists = new ProcessLists(nvml);
  }

  int count() throws NvmlException {
    nvml.require("nvmlDeviceGetCount_v2", nvml.out);
    return nvml.out.getInt(0);
  }

  /** A GPU's identity. MIG instances can be created at any time, so they are read in each call. */
  Gpu identify(int index) throws NvmlException {
    nvml.resetRecovery();
    OpenDevice device = device(index);
    Gpu gpu = device.gpu();
    if (nvml.figure("nvmlDeviceGetMigMode", device.handle(), nvml.out, nvml.out2) != 1) {
      return gpu;
    }
    return gpu.withInstances(instances(device.handle()));
  }

  GpuState read(Gpu gpu) throws NvmlException {
    Pointer handle = device(gpu.index()).handle();
    ProcessLists.Result listed = lists.read(handle, gpu.uuid());
    boolean rates = nvml.call("nvmlDeviceGetUtilizationRates", handle, nvml.out) == 0;
    var utilization =
        new Utilization(
            rates ? nvml.out.getInt(NvmlLayout.RATES_GPU) / 100.0 : Double.NaN,
            rates ? nvml.out.getInt(NvmlLayout.RATES_MEMORY) / 100.0 : Double.NaN,
            nvml.figure("nvmlDeviceGetEncoderUtilization", handle, nvml.out, nvml.out2) / 100,
            nvml.figure("nvmlDeviceGetDecoderUtilization", handle, nvml.out, nvml.out2) / 100);
    boolean busy = rates ? utilization.sm() >= BUSY_UTILIZATION : !listed.processes().isEmpty();
    return new GpuState(
        gpu,
        memory(handle).used(),
        utilization,
        nvml.figure("nvmlDeviceGetTemperature", handle, 0, nvml.out),
        nvml.figure("nvmlDeviceGetPowerUsage", handle, nvml.out) / 1000,
        listed.processes(),
        /* listed= */ true,
        listed.withUtilization(),
        device(gpu.index()).vitals().get(busy),
        recovery(handle).worse(nvml.recovery()),
        nvml.counter("nvmlDeviceGetTotalEnergyConsumption", handle, nvml.out) / 1000);
  }

  private Recovery recovery(Pointer handle) {
    nvml.out.clear(NvmlLayout.FIELD_SIZE);
    nvml.out.setInt(0, NvmlLayout.RECOVERY_ACTION);
    int code = nvml.call("nvmlDeviceGetFieldValues", handle, 1, nvml.out);
    code = code != 0 ? code : nvml.out.getInt(NvmlLayout.FIELD_RETURN);
    if (code == NvmlException.INVALID_ARGUMENT
        || code == NvmlException.NOT_SUPPORTED
        || code == NvmlException.FUNCTION_NOT_FOUND) {
      return Recovery.NOT_SAID;
    }
    if (code != 0) {
      return NvmlException.recoveryFor(code);
    }
    return switch (nvml.out.getInt(NvmlLayout.FIELD_VALUE)) {
      case 0 -> Recovery.NONE;
      case 1, 4 -> Recovery.RESET;
      case 2 -> Recovery.REBOOT;
      case 3 -> Recovery.DRAIN_P2P;
      case 5 -> Recovery.RECOVER_IMEX;
      default -> Recovery.OTHER;
    };
  }

  private OpenDevice device(int index) throws NvmlException {
    OpenDevice device = devices.get(index);
    if (device == null) {
      nvml.require("nvmlDeviceGetHandleByIndex_v2", index, nvml.out);
      Pointer handle = nvml.out.getPointer(0);
      double minor = nvml.figure("nvmlDeviceGetMinorNumber", handle, nvml.out);
      device =
          new OpenDevice(
              handle,
              new VitalsReader(nvml, handle),
              new Gpu(
                  index,
                  nvml.text("nvmlDeviceGetUUID", handle),
                  Double.isNaN(minor) ? null : (int) minor,
                  pciAddress(handle),
                  "nvidia",
                  optionalText("nvmlDeviceGetName", handle),
                  optionalText("nvmlSystemGetDriverVersion"),
                  memory(handle).total(),
                  List.of()));
      devices.put(index, device);
    }
    return device;
  }

  private String pciAddress(Pointer handle) {
    return nvml.call("nvmlDeviceGetPciInfo_v3", handle, nvml.out) != 0
        ? ""
        : "%04x:%02x:%02x.0"
            .formatted(
                nvml.out.getInt(NvmlLayout.PCI_DOMAIN),
                nvml.out.getInt(NvmlLayout.PCI_BUS),
                nvml.out.getInt(NvmlLayout.PCI_DEVICE));
  }

  /** A driver too old to know a new GPU's name still lists its processes. */
  private String optionalText(String function, Pointer... device) {
    try {
      return nvml.text(function, device);
    } catch (NvmlException e) {
      return "unknown";
    }
  }

  private List<MigInstance> instances(Pointer parent) throws NvmlException {
    List<MigInstance> instances = new ArrayList<>();
    int slots = nvml.integer("nvmlDeviceGetMaxMigDeviceCount", parent);
    for (int slot = 0; slot < slots; slot++) {
      if (nvml.call("nvmlDeviceGetMigDeviceHandleByIndex", parent, slot, nvml.out) == 0) {
        Pointer handle = nvml.out.getPointer(0);
        instances.add(
            new MigInstance(
                nvml.text("nvmlDeviceGetUUID", handle),
                nvml.integer("nvmlDeviceGetGpuInstanceId", handle),
                nvml.integer("nvmlDeviceGetComputeInstanceId", handle),
                memory(handle).total(),
                nvml.call("nvmlDeviceGetAttributes_v2", handle, nvml.out) == 0
                    ? (double) nvml.out.getInt(NvmlLayout.ATTRIBUTES_COMPUTE_SLICES) / slots
                    : Double.NaN));
      }
    }
    return instances;
  }

  /**
   * Prefers the second version of the call, which does not count the driver's reserved memory as
   * used.
   */
  private MemoryUse memory(Pointer handle) {
    nvml.out.setInt(0, NvmlLayout.MEMORY_VERSION);
    if (nvml.call("nvmlDeviceGetMemoryInfo_v2", handle, nvml.out) == 0) {
      return new MemoryUse(
          nvml.out.getLong(NvmlLayout.MEMORY_TOTAL),
          (double) nvml.out.getLong(NvmlLayout.MEMORY_USED));
    }
    return nvml.call("nvmlDeviceGetMemoryInfo", handle, nvml.out) == 0
        ? new MemoryUse(
            nvml.out.getLong(NvmlLayout.MEMORY_V1_TOTAL),
            (double) nvml.out.getLong(NvmlLayout.MEMORY_V1_USED))
        : new MemoryUse(0, Double.NaN);
  }

  @Override
  public void close() {
    nvml.close();
  }
}
