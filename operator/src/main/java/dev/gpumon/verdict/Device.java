package dev.gpumon.verdict;

import org.jspecify.annotations.Nullable;

/**
 * A whole GPU, or a MIG instance on it. Grants and processes both name their device with this.
 *
 * @param gpuInstance null for the whole GPU, or where the instance is not known
 * @param computeInstance null for the whole GPU instance, or where it is not known
 */
public record Device(
    String uuid, @Nullable Integer gpuInstance, @Nullable Integer computeInstance) {
  public static Device whole(String uuid) {
    return new Device(uuid, null, null);
  }

  /** Whether the two may be the same hardware. An instance that is not known matches any. */
  public boolean overlaps(Device other) {
    return uuid.equals(other.uuid)
        && mayBeEqual(gpuInstance, other.gpuInstance)
        && mayBeEqual(computeInstance, other.computeInstance);
  }

  private static boolean mayBeEqual(@Nullable Integer one, @Nullable Integer other) {
    return one == null || other == null || one.equals(other);
  }
}
