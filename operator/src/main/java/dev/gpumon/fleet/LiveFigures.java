package dev.gpumon.fleet;

import org.jspecify.annotations.Nullable;

/**
 * What moves too fast for a report. An agent serves it, and commands fetch it through the API
 * server's pod proxy.
 */
public final class LiveFigures {

  public static final int PORT = 9402;

  /** A list of {@link HolderUse}. */
  public static final String HOLDERS = "/holders";

  /** A list of {@link ProcessUse}. */
  public static final String PROCESSES = "/processes";

  private LiveFigures() {}

  /** {@code key} is that of {@link GpuHolder}. A figure that is not known is null. */
  public record HolderUse(
      String key, @Nullable Double utilization, @Nullable Long usedMemoryBytes) {}

  /** One process on one device. Its fields are named as a finding's are. */
  public record ProcessUse(
      int pid,
      String name,
      String gpuUuid,
      int gpuIndex,
      @Nullable Integer gpuInstance,
      String owner,
      @Nullable String namespace,
      @Nullable String pod,
      @Nullable String container,
      String verdict,
      String reason,
      String message,
      @Nullable Double utilization,
      @Nullable Long usedMemoryBytes) {}
}
