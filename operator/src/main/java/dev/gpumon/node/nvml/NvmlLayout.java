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
  public static final int SAMPLE_MEMORY = 20;
  public static final int SAMPLE_ENCODER = 24;
  public static final int SAMPLE_DECODER = 28;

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

  public static final int MAX_NVLINKS = 18;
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

  private NvmlLayout() {}
}
