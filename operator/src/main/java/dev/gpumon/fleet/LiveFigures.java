package dev.gpumon.fleet;

import org.jspecify.annotations.Nullable;

/**
 * The figures that change too fast to be stored in a report, such as utilization. An agent serves
 * them over HTTP, and commands fetch them through the API server's pod proxy.
 */
public final class LiveFigures {

  public static final int PORT = 9402;

  /** The path that serves a list of {@link HolderUse}. */
  public static final String HOLDERS = "/holders";

  /** The path that serves a list of {@link ProcessUse}. */
  public static final String PROCESSES = "/processes";

  private LiveFigures() {}

  /**
   * What one holder uses. {@code key} is its {@code GpuHolder.key()}. An unknown figure is null.
   */
  public record HolderUse(
      String key, @Nullable Double utilization, @Nullable Long usedMemoryBytes) {}

  /** What one process uses on one device. Its fields have the same names as those of a finding. */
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
