package dev.gpumon.verdict;

import static java.util.stream.Collectors.toSet;

import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the scheduler gave one container. */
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

  /** Both grants together, as when a container has a limit and a claim. */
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

  /** It asked for no GPU. */
  record None() implements Grant {}

  /** It asked for something that may be a GPU, and we cannot find out. */
  record Unavailable(String why) implements Grant {}

  /**
   * It has a GPU grant.
   *
   * @param complete whether any device outside {@code shares} is known to be outside the grant
   * @param someInstanceOf the GPUs, by UUID, of which it has a MIG instance that we cannot name
   */
  record Held(List<Share> shares, boolean complete, Set<String> someInstanceOf) implements Grant {
    public static final Held UNVERIFIED = new Held(List.of(), false);

    public Held(List<Share> shares, boolean complete) {
      this(shares, complete, Set.of());
    }
  }

  /**
   * A device, or the part of one, that a grant holds.
   *
   * @param fraction how much of the physical GPU it is
   * @param memoryBytes the memory asked for, else that fraction of the GPU's
   * @param compute the share of compute promised, if one was asked for
   * @param claim names the part of a ResourceClaim that it comes from, which other containers may
   *     have too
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
  }
}
