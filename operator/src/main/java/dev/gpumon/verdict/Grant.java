package dev.gpumon.verdict;

import static java.util.stream.Collectors.toSet;

import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The GPUs that the scheduler gave to one container. {@link Judge} compares a process with it. */
public sealed interface Grant {

  /** The devices that we could tie to this grant. */
  default List<Share> shares() {
    return List.of();
  }

  default boolean covers(Device device) {
    for (Share share : shares()) {
      if (share.device().overlaps(device)) {
        return true;
      }
    }
    return false;
  }

  /** Combines two grants, as for a container that has both a limit and a claim. */
  default Grant plus(Grant other) {
    if (other instanceof None) {
      return this;
    }
    if (this instanceof None || (this instanceof Unavailable && other instanceof Held)) {
      return other.plus(this);
    }
    if (this instanceof Held held) {
      boolean complete = held.complete() && other instanceof Held more && more.complete();
      return new Held(
          Stream.concat(shares().stream(), other.shares().stream()).distinct().toList(),
          complete,
          Stream.concat(
                  held.someInstanceOf().stream(),
                  other instanceof Held too ? too.someInstanceOf().stream() : Stream.empty())
              .collect(toSet()));
    }
    return this;
  }

  /** The container asked for no GPU. */
  record None() implements Grant {}

  /** The container asked for something that may be a GPU, and we cannot find out whether it is. */
  record Unavailable(String why) implements Grant {}

  /**
   * The container has a GPU grant.
   *
   * @param complete whether {@code shares} lists all of the grant, so that any other device is
   *     outside it
   * @param someInstanceOf the UUIDs of the GPUs on which it has a MIG instance that we cannot
   *     identify
   */
  record Held(List<Share> shares, boolean complete, Set<String> someInstanceOf) implements Grant {
    /** A grant of which no device could be identified. */
    public static final Held UNVERIFIED = new Held(List.of(), false);

    public Held(List<Share> shares, boolean complete) {
      this(shares, complete, Set.of());
    }
  }

  /**
   * A device, or the part of one, that a grant holds.
   *
   * @param fraction its size as a part of the physical GPU
   * @param memoryBytes the memory that was asked for, or else that fraction of the GPU's memory
   * @param compute the share of compute that was promised, if one was asked for
   * @param claim identifies the part of a ResourceClaim that it comes from. Other containers may
   *     use the same part.
   */
  record Share(
      Device device,
      Mode mode,
      double fraction,
      long memoryBytes,
      @Nullable Double compute,
      @Nullable String claim) {

    public Share(
        Device device, Mode mode, double fraction, long memoryBytes, @Nullable Double compute) {
      this(device, mode, fraction, memoryBytes, compute, null);
    }

    public Share withClaim(String source) {
      return new Share(device, mode, fraction, memoryBytes, compute, source);
    }
  }
}
