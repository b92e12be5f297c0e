package dev.gpumon.verdict;

import org.jspecify.annotations.Nullable;

/**
 * A GPU, or a MIG instance on it.
 *
 * @param gpuInstance null for the whole GPU, or where the instance is not known
 * @param computeInstance null likewise
 */
public record Device(
    String uuid, @Nullable Integer gpuInstance, @Nullable Integer computeInstance) {
  public static Device whole(String uuid) {
    return new Device(uuid, null, null);
  }

  /** False only when the two are known to be apart. */
  public boolean overlaps(Device other) {
    return uuid.equals(other.uuid)
        && agree(gpuInstance, other.gpuInstance)
        && agree(computeInstance, other.computeInstance);
  }

  private static boolean agree(@Nullable Integer one, @Nullable Integer other) {
    return one == null || other == null || one.equals(other);
  }
}
