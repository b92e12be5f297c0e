package dev.gpumon.node.nvml;

import dev.gpumon.node.gpu.Recovery;

/** An NVML call that failed, with NVML's return code and a message for the node's report. */
final class NvmlException extends Exception {
  static final int INVALID_ARGUMENT = 2;
  static final int NOT_SUPPORTED = 3;
  static final int NO_PERMISSION = 4;
  static final int NOT_FOUND = 6;
  static final int INSUFFICIENT_SIZE = 7;
  static final int DRIVER_NOT_LOADED = 9;
  static final int TIMEOUT = 10;
  static final int FUNCTION_NOT_FOUND = 13;
  static final int LOST = 15;
  static final int RESET_REQUIRED = 16;
  static final int VERSION_MISMATCH = 18;
  static final int STRUCT_VERSION_MISMATCH = 25;
  static final int DEPRECATED = 26;

  private static final long serialVersionUID = 1L;

  private final int code;

  NvmlException(int code) {
    super(describe(code) + " (NVML error " + code + ")");
    this.code = code;
  }

  int code() {
    return code;
  }

  /** Whether the error is about the GPU or its driver, and not about our permissions or library. */
  boolean driverAtFault() {
    return code != NO_PERMISSION && code != FUNCTION_NOT_FOUND;
  }

  /** The repair that a return code asks for. Any call may return such a code. */
  static Recovery recoveryFor(int code) {
    return switch (code) {
      case LOST -> Recovery.LOST;
      case RESET_REQUIRED -> Recovery.RESET;
      default -> Recovery.UNKNOWN;
    };
  }

  /** Whether the code says that this card or driver does not offer what was asked for. */
  static boolean isRefusal(int code) {
    return switch (code) {
      case INVALID_ARGUMENT,
          NOT_SUPPORTED,
          NO_PERMISSION,
          FUNCTION_NOT_FOUND,
          STRUCT_VERSION_MISMATCH,
          DEPRECATED ->
          true;
      default -> false;
    };
  }

  static void check(int code) throws NvmlException {
    if (code != 0) {
      throw new NvmlException(code);
    }
  }

  private static String describe(int code) {
    return switch (code) {
      case NOT_SUPPORTED -> "this GPU does not support the call";
      case NO_PERMISSION ->
          "permission denied; with MIG, the agent needs the mig-monitor capability";
      case INSUFFICIENT_SIZE ->
          "it has more processes than the limit of " + ProcessLists.MAX_PROCESSES;
      case DRIVER_NOT_LOADED -> "the NVIDIA driver is not loaded";
      case TIMEOUT -> "the driver timed out";
      case FUNCTION_NOT_FOUND -> "the driver is too old";
      case LOST -> "the GPU is lost";
      case RESET_REQUIRED -> "the GPU needs a reset";
      case VERSION_MISMATCH -> "the library does not match the loaded driver";
      default -> "the driver failed";
    };
  }
}
