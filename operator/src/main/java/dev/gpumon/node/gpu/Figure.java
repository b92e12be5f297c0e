package dev.gpumon.node.gpu;

import dev.gpumon.base.metrics.Metric;
import java.util.List;

/**
 * A figure in a card's {@link Telemetry}, with the series that it becomes. Each is in the unit that
 * its metric names.
 */
public enum Figure {
  MEMORY_FREE(Metric.GPU_MEMORY_FREE),
  MEMORY_RESERVED(Metric.GPU_MEMORY_RESERVED),
  BAR1_USED(Metric.GPU_BAR1_USED),
  BAR1_TOTAL(Metric.GPU_BAR1_TOTAL),
  MEMORY_TEMPERATURE(Metric.GPU_MEMORY_TEMPERATURE),
  FAN(Metric.GPU_FAN),
  SM_CLOCK(Metric.GPU_SM_CLOCK),
  MEMORY_CLOCK(Metric.GPU_MEMORY_CLOCK),
  VIDEO_CLOCK(Metric.GPU_VIDEO_CLOCK),
  APP_SM_CLOCK(Metric.GPU_APP_SM_CLOCK),
  APP_MEMORY_CLOCK(Metric.GPU_APP_MEMORY_CLOCK),
  PERFORMANCE_STATE(Metric.GPU_PERFORMANCE_STATE),
  CLOCK_REASONS(Metric.GPU_CLOCK_REASONS),
  THROTTLED_POWER_CAP(Metric.GPU_THROTTLED, "power_cap"),
  THROTTLED_HW_SLOWDOWN(Metric.GPU_THROTTLED, "hw_slowdown"),
  THROTTLED_SYNC_BOOST(Metric.GPU_THROTTLED, "sync_boost"),
  THROTTLED_SW_THERMAL(Metric.GPU_THROTTLED, "sw_thermal"),
  THROTTLED_HW_THERMAL(Metric.GPU_THROTTLED, "hw_thermal"),
  THROTTLED_POWER_BRAKE(Metric.GPU_THROTTLED, "power_brake"),
  POWER_CAP_TIME(Metric.GPU_THROTTLED_SECONDS, "power_cap"),
  THERMAL_TIME(Metric.GPU_THROTTLED_SECONDS, "thermal"),
  SYNC_BOOST_TIME(Metric.GPU_THROTTLED_SECONDS, "sync_boost"),
  BOARD_LIMIT_TIME(Metric.GPU_THROTTLED_SECONDS, "board_limit"),
  LOW_UTILIZATION_TIME(Metric.GPU_THROTTLED_SECONDS, "low_utilization"),
  RELIABILITY_TIME(Metric.GPU_THROTTLED_SECONDS, "reliability"),
  SW_THERMAL_TIME(Metric.GPU_THROTTLED_SECONDS, "sw_thermal"),
  HW_THERMAL_TIME(Metric.GPU_THROTTLED_SECONDS, "hw_thermal"),
  POWER_BRAKE_TIME(Metric.GPU_THROTTLED_SECONDS, "power_brake"),
  ECC_CORRECTABLE(Metric.GPU_ECC_ERRORS, "correctable"),
  ECC_UNCORRECTABLE(Metric.GPU_ECC_ERRORS, "uncorrectable"),
  RETIRED_CORRECTABLE(Metric.GPU_RETIRED_PAGES, "correctable"),
  RETIRED_UNCORRECTABLE(Metric.GPU_RETIRED_PAGES, "uncorrectable"),
  REMAPPED_CORRECTABLE(Metric.GPU_REMAPPED_ROWS, "correctable"),
  REMAPPED_UNCORRECTABLE(Metric.GPU_REMAPPED_ROWS, "uncorrectable"),
  REMAP_FAILED(Metric.GPU_REMAP_FAILED),
  PCIE_REPLAYS(Metric.GPU_PCIE_REPLAYS),
  PCIE_TX(Metric.GPU_PCIE_TX, "mean"),
  PCIE_RX(Metric.GPU_PCIE_RX, "mean"),
  PCIE_TX_SNAPSHOT(Metric.GPU_PCIE_TX, "snapshot"),
  PCIE_RX_SNAPSHOT(Metric.GPU_PCIE_RX, "snapshot"),
  NVLINK_TX(Metric.GPU_NVLINK_TX),
  NVLINK_RX(Metric.GPU_NVLINK_RX),
  ENGINE_ACTIVE(Metric.GPU_ENGINE_ACTIVE),
  SM_ACTIVE(Metric.GPU_SM_ACTIVE),
  SM_OCCUPANCY(Metric.GPU_SM_OCCUPANCY),
  TENSOR_ACTIVE(Metric.GPU_TENSOR_ACTIVE),
  DRAM_ACTIVE(Metric.GPU_DRAM_ACTIVE),
  FP64_ACTIVE(Metric.GPU_FP64_ACTIVE),
  FP32_ACTIVE(Metric.GPU_FP32_ACTIVE),
  FP16_ACTIVE(Metric.GPU_FP16_ACTIVE),
  INSTANCE_MEMORY_USED(Metric.INSTANCE_MEMORY_USED),
  INSTANCE_MEMORY_FREE(Metric.INSTANCE_MEMORY_FREE);

  private final Metric metric;
  private final String label;

  Figure(Metric metric) {
    this(metric, "");
  }

  /** {@code label} is the value of the metric's last label, such as a reason. */
  Figure(Metric metric, String label) {
    this.metric = metric;
    this.label = label;
  }

  public Metric metric() {
    return metric;
  }

  /**
   * The values of the labels that follow those of the card.
   *
   * @param instance the id of the MIG instance; empty for the whole card
   */
  public List<String> labels(String instance) {
    if (metric.labels().contains("GPU_I_ID")) {
      return List.of(instance);
    }
    return label.isEmpty() ? List.of() : List.of(label);
  }
}
