package dev.gpumon.node.grants;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The fields of a ResourceClaim that {@link Claims} reads. They are the same in every served
 * version.
 */
public record ResourceClaimJson(Name metadata, Status status) {
  public record Name(String namespace, String name) {}

  /** {@code allocation} is null until the scheduler has chosen the devices. */
  public record Status(@Nullable Allocation allocation) {}

  public record Allocation(Devices devices) {}

  public record Devices(List<Result> results) {}

  /** One allocated device. It has a {@code shareID} where several claims may share it. */
  public record Result(
      String request,
      String driver,
      String pool,
      String device,
      boolean adminAccess,
      @Nullable String shareID,
      Map<String, String> consumedCapacity) {}

  public boolean isAllocated() {
    return status.allocation() != null;
  }
}
