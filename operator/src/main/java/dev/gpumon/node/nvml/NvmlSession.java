package dev.gpumon.node.nvml;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.node.gpu.Board;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.Gpu.MigInstance;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.Telemetry;
import dev.gpumon.node.gpu.Utilization;
import dev.gpumon.node.gpu.Vitals;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Reads what each poll needs through one open {@link Nvml}, for {@link NvmlSource}: the GPUs, their
 * processes and their use. The rest is left to {@link TelemetryThread}. It keeps each GPU's handle,
 * which is valid until the library is closed.
 */
final class NvmlSession implements AutoCloseable {
  private static final String UNKNOWN = "unknown";

  private static final class Card {
    final NvmlDevice device;
    final Gpu gpu;
    boolean underMig;

    Card(NvmlDevice device, Gpu gpu) {
      this.device = device;
      this.gpu = gpu;
    }
  }

  private final String library;
  private final Nvml nvml;
  private final ProcessLists lists;
  private final Map<Integer, Card> cards = new HashMap<>();

  /** Throws {@link UnsatisfiedLinkError} if the file cannot be loaded. */
  NvmlSession(String library) throws NvmlException {
    this.library = library;
    this.nvml = new Nvml(library);
    this.lists = new ProcessLists(nvml);
  }

  String library() {
    return library;
  }

  int count() throws NvmlException {
    nvml.require("nvmlDeviceGetCount_v2", nvml.out);
    return nvml.out.getInt(0);
  }

  /** A GPU's identity. MIG instances can be created at any time, so they are read in each call. */
  Gpu identify(int index) throws NvmlException {
    nvml.resetRecovery();
    Card card = card(index);
    // A verdict depends on the mode, so a refusal of this call is not remembered.
    boolean underMig =
        nvml.call("nvmlDeviceGetMigMode", card.device.handle, nvml.out, nvml.out2) == 0
            && nvml.out.getInt(0) == 1;
    if (underMig != card.underMig) {
      card.underMig = underMig;
      card.device.forgetRefusals();
    }
    return underMig ? card.gpu.withInstances(instances(card.device)) : card.gpu;
  }

  GpuState read(Gpu gpu) throws NvmlException {
    NvmlDevice device = card(gpu.index()).device;
    ProcessLists.Result listed = lists.read(device, gpu.uuid());
    boolean rates = device.call("nvmlDeviceGetUtilizationRates", nvml.out) == 0;
    var utilization =
        new Utilization(
            rates ? nvml.out.getInt(NvmlLayout.RATES_GPU) / 100.0 : Double.NaN,
            rates ? nvml.out.getInt(NvmlLayout.RATES_MEMORY) / 100.0 : Double.NaN,
            device.figure("nvmlDeviceGetEncoderUtilization", nvml.out, nvml.out2) / 100,
            device.figure("nvmlDeviceGetDecoderUtilization", nvml.out, nvml.out2) / 100);
    return new GpuState(
        gpu,
        device.memory().used(),
        utilization,
        device.figure("nvmlDeviceGetTemperature", 0, nvml.out),
        device.figure("nvmlDeviceGetPowerUsage", nvml.out) / 1000,
        listed.processes(),
        /* listed= */ true,
        listed.withUtilization(),
        Vitals.UNKNOWN,
        device.recoveryAction().worse(nvml.recovery()),
        device.counter("nvmlDeviceGetTotalEnergyConsumption", nvml.out) / 1000,
        Telemetry.NONE);
  }

  private Card card(int index) throws NvmlException {
    Card card = cards.get(index);
    if (card == null) {
      NvmlDevice device = NvmlDevice.byIndex(nvml, index);
      double minor = device.figure("nvmlDeviceGetMinorNumber", nvml.out);
      var gpu =
          new Gpu(
              index,
              nvml.text("nvmlDeviceGetUUID", device.handle),
              Double.isNaN(minor) ? null : (int) minor,
              pciAddress(device),
              "nvidia",
              // A driver too old to know a new GPU's name still lists its processes.
              requireNonNullElse(device.text("nvmlDeviceGetName"), UNKNOWN),
              driverVersion(),
              device.memory().total(),
              List.of(),
              Board.UNKNOWN);
      card = new Card(device, gpu);
      cards.put(index, card);
    }
    return card;
  }

  private String pciAddress(NvmlDevice device) {
    return device.call("nvmlDeviceGetPciInfo_v3", nvml.out) != 0
        ? ""
        : "%04x:%02x:%02x.0"
            .formatted(
                nvml.out.getInt(NvmlLayout.PCI_DOMAIN),
                nvml.out.getInt(NvmlLayout.PCI_BUS),
                nvml.out.getInt(NvmlLayout.PCI_DEVICE));
  }

  private String driverVersion() {
    try {
      return nvml.text("nvmlSystemGetDriverVersion");
    } catch (NvmlException e) {
      return UNKNOWN;
    }
  }

  private List<MigInstance> instances(NvmlDevice card) throws NvmlException {
    List<MigInstance> instances = new ArrayList<>();
    int slots = nvml.integer("nvmlDeviceGetMaxMigDeviceCount", card.handle);
    for (NvmlDevice instance : card.instances(slots)) {
      instances.add(
          new MigInstance(
              nvml.text("nvmlDeviceGetUUID", instance.handle),
              nvml.integer("nvmlDeviceGetGpuInstanceId", instance.handle),
              nvml.integer("nvmlDeviceGetComputeInstanceId", instance.handle),
              instance.memory().total(),
              instance.call("nvmlDeviceGetAttributes_v2", nvml.out) == 0
                  ? (double) nvml.out.getInt(NvmlLayout.ATTRIBUTES_COMPUTE_SLICES) / slots
                  : Double.NaN));
    }
    return instances;
  }

  @Override
  public void close() {
    nvml.close();
  }
}
