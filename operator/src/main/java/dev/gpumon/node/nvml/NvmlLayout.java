package dev.gpumon.node.nvml;

/**
 * NVML's constants, and the sizes and offsets of its structs on 64-bit Linux. A test compares them
 * with nvml.h.
 */
public final class NvmlLayout {
  public static final int PROCESS_V1_SIZE = 16;
  public static final int PROCESS_SIZE = 24;

  /** What the first R535 drivers write in place of {@link #PROCESS_SIZE}. */
  public static final int PROCESS_DETAIL_SIZE = 32;

  public static final int PROCESS_PID = 0;
  public static final int PROCESS_MEMORY = 8;
  public static final int PROCESS_GPU_INSTANCE = 16;
  public static final int PROCESS_COMPUTE_INSTANCE = 20;

  public static final int SAMPLE_SIZE = 32;
  public static final int SAMPLE_PID = 0;
  public static final int SAMPLE_TIME = 8;
  public static final int SAMPLE_SM = 16;

  public static final int MEMORY_V1_TOTAL = 0;
  public static final int MEMORY_V1_USED = 16;
  public static final int MEMORY_VERSION = 0x02000028;
  public static final int MEMORY_TOTAL = 8;
  public static final int MEMORY_USED = 32;

  public static final int RATES_GPU = 0;
  public static final int RATES_MEMORY = 4;

  public static final int PCI_DOMAIN = 16;
  public static final int PCI_BUS = 20;
  public static final int PCI_DEVICE = 24;

  public static final int ATTRIBUTES_COMPUTE_SLICES = 28;

  public static final int SLOWDOWN_THRESHOLD = 1;
  public static final int UNCORRECTED_ERRORS = 1;
  public static final int VOLATILE_COUNTER = 0;

  public static final int FIELD_SIZE = 40;
  public static final int FIELD_RETURN = 28;
  public static final int FIELD_VALUE = 32;
  public static final int RECOVERY_ACTION = 230;
  public static final int FABRIC_VERSION_2 = 0x02000024;
  public static final int FABRIC_VERSION_3 = 0x03000028;
  public static final int FABRIC_STATUS = 20;
  public static final int FABRIC_STATE = 28;
  public static final int FABRIC_SUMMARY = 36;
  public static final int FABRIC_UNHEALTHY = 2;
  public static final int LINK_TO_SWITCH = 2;

  public static final int INFOS_VERSION = 0x01000018;
  public static final int INFOS_COUNT = 4;
  public static final int INFOS_SINCE = 8;
  public static final int INFOS_ENTRIES = 16;
  public static final int INFO_SIZE = 40;
  public static final int INFO_TIME = 0;
  public static final int INFO_PID = 8;
  public static final int INFO_SM = 12;

  public static final int MEMORY_RESERVED = 16;
  public static final int BAR1_TOTAL = 0;
  public static final int BAR1_USED = 16;
  public static final int CORRECTED_ERRORS = 0;
  public static final int SRAM_VERSION = 0x01000068;
  public static final int SRAM_THRESHOLD_EXCEEDED = 96;

  public static final int MARGIN_VERSION = 0x01000008;
  public static final int MARGIN_CELSIUS = 4;
  public static final int CLOCK_SM = 1;
  public static final int CLOCK_MEMORY = 2;
  public static final int CLOCK_VIDEO = 3;
  public static final int STATE_UNKNOWN = 32;
  public static final int REASON_POWER_CAP = 0x04;
  public static final int REASON_HW_SLOWDOWN = 0x08;
  public static final int REASON_SYNC_BOOST = 0x10;
  public static final int REASON_SW_THERMAL = 0x20;
  public static final int REASON_HW_THERMAL = 0x40;
  public static final int REASON_POWER_BRAKE = 0x80;

  public static final int PCIE_TX = 0;
  public static final int PCIE_RX = 1;
  public static final int LINK_ASLEEP = 2;
  public static final int FABRIC_V1_STATUS = 16;
  public static final int FABRIC_V1_STATE = 24;

  // The numbered fields, and the types of their values.
  public static final int FIELD_SCOPE = 4;
  public static final int FIELD_TYPE = 24;
  public static final int TYPE_DOUBLE = 0;
  public static final int TYPE_UNSIGNED_INT = 1;
  public static final int TYPE_INT = 5;
  public static final int TYPE_UNSIGNED_SHORT = 6;
  public static final int RETIRED_SINGLE = 29;
  public static final int RETIRED_DOUBLE = 30;
  public static final int POWER_CAP_TIME = 74;
  public static final int THERMAL_TIME = 75;
  public static final int SYNC_BOOST_TIME = 76;
  public static final int BOARD_LIMIT_TIME = 77;
  public static final int LOW_UTILIZATION_TIME = 78;
  public static final int RELIABILITY_TIME = 79;
  public static final int MEMORY_TEMPERATURE = 82;
  public static final int PCIE_REPLAYS = 94;
  public static final int NVLINK_TX = 138;
  public static final int NVLINK_RX = 139;
  public static final int LINK_STATE = 165;
  public static final int SLOWDOWN_MARGIN = 194;
  public static final int SW_THERMAL_TIME = 269;
  public static final int HW_THERMAL_TIME = 270;
  public static final int POWER_BRAKE_TIME = 271;

  // GPU Performance Monitoring: its two structs, and the ids of its metrics.
  public static final int GPM_SUPPORT_VERSION = 1;
  public static final int GPM_SUPPORTED = 4;
  public static final int GPM_REQUEST_VERSION = 1;
  public static final int GPM_REQUEST_SIZE = 13344;
  public static final int GPM_COUNT = 4;
  public static final int GPM_FIRST_SAMPLE = 8;
  public static final int GPM_SECOND_SAMPLE = 16;
  public static final int GPM_ENTRIES = 24;
  public static final int GPM_ENTRY_SIZE = 40;
  public static final int GPM_RETURN = 4;
  public static final int GPM_VALUE = 8;
  public static final int GPM_ENGINE = 1;
  public static final int GPM_SM = 2;
  public static final int GPM_OCCUPANCY = 3;
  public static final int GPM_TENSOR = 5;
  public static final int GPM_DRAM = 10;
  public static final int GPM_FP64 = 11;
  public static final int GPM_FP32 = 12;
  public static final int GPM_FP16 = 13;
  public static final int GPM_PCIE_TX = 20;
  public static final int GPM_PCIE_RX = 21;
  public static final int GPM_NVLINK_RX = 60;
  public static final int GPM_NVLINK_TX = 61;

  private NvmlLayout() {}
}
