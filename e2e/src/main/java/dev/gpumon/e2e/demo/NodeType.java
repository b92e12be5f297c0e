package dev.gpumon.e2e.demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gpumon.e2e.standin.Hardware;
import dev.gpumon.e2e.standin.MadeUpIncident;
import dev.gpumon.node.gpu.Board;
import dev.gpumon.node.gpu.Figure;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.Recovery;
import dev.gpumon.node.gpu.Telemetry;
import dev.gpumon.node.gpu.Utilization;
import dev.gpumon.node.gpu.Vitals;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** The three kinds of node in the demo's fleet. */
enum NodeType {
  H100("NVIDIA H100 80GB HBM3", 8, 80, 700, "train"),
  L40S("NVIDIA L40S", 4, 48, 350, "serve"),
  /** The simulated node, whose agent is real. */
  A100("NVIDIA A100-SXM4-80GB", Hardware.GPUS, 80, 400, "dev");

  static final String DRIVER = "580.65.06";

  final String model;
  final int gpus;
  final String pool;
  private final long memoryBytes;
  private final int watts;

  NodeType(String model, int gpus, long memoryGib, int watts, String pool) {
    this.model = model;
    this.gpus = gpus;
    this.memoryBytes = memoryGib << 30;
    this.watts = watts;
    this.pool = pool;
  }

  /** The labels of NVIDIA's feature discovery, and the pool's. */
  Map<String, String> labels() {
    return Map.of(
        "nvidia.com/gpu.present",
        "true",
        "nvidia.com/gpu.count",
        String.valueOf(gpus),
        "nvidia.com/gpu.product",
        model.replace(' ', '-'),
        "nvidia.com/gpu.memory",
        String.valueOf(memoryBytes >> 20),
        "pool",
        pool);
  }

  Map<String, String> amounts() {
    return Map.of(
        "nvidia.com/gpu",
        String.valueOf(gpus),
        "cpu",
        String.valueOf(16 * gpus),
        "memory",
        128 * gpus + "Gi",
        "pods",
        "110");
  }

  /** The simulated node's cards are those of the stand-in driver. */
  Gpu card(String node, int index) {
    String uuid =
        this == A100
            ? Hardware.uuid(index)
            : "GPU-" + UUID.nameUUIDFromBytes((node + index).getBytes(UTF_8));
    Board board =
        this == A100
            ? new Board("165000000000" + index, "692-2G506-0200-002", "92.00.36.00.02", false)
            : new Board(
                MadeUpIncident.serial(uuid),
                MadeUpIncident.PART_NUMBER,
                MadeUpIncident.VBIOS,
                this == H100);
    return new Gpu(
        index,
        uuid,
        index,
        "0000:%02x:00.0".formatted(0x1a + index),
        "nvidia",
        model,
        DRIVER,
        memoryBytes,
        List.of(),
        board);
  }

  /** What the driver would say of a card under this load. */
  GpuState state(Gpu card, DemoJob.Use use) {
    // A GPU that is busy at low power moves no data.
    double memoryCopy = use.power() < 0.2 ? 0 : use.utilization() / 2;
    double none = Double.NaN;
    var vitals =
        new Vitals(
            none,
            none,
            none,
            1,
            watts,
            none,
            0,
            0,
            0,
            0,
            0,
            use.utilization() > 0,
            /* linksToSwitch= */ false,
            Vitals.Fabric.NOT_SUPPORTED);
    var telemetry =
        new Telemetry(
            Map.of(
                Figure.SM_CLOCK,
                use.overheated() ? 1.41e9 : 1.98e9,
                Figure.THROTTLED_SW_THERMAL,
                use.overheated() ? 1.0 : 0),
            Map.of());
    return new GpuState(
        card,
        (double) ((long) use.memoryGib() << 30),
        new Utilization(use.utilization(), memoryCopy, 0, 0),
        use.overheated() ? 88 : 60,
        use.power() * watts,
        List.of(),
        /* listed= */ true,
        /* perProcessUtilization= */ true,
        vitals,
        Recovery.UNKNOWN,
        /* joules= */ none,
        telemetry);
  }
}
