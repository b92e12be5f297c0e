package dev.gpumon.node.gpu;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * GPUs that are handed to virtual machines. One can be bound to vfio only while nobody has it open,
 * and NVIDIA's DRA driver sets no label to ask for that.
 */
public final class Passthrough {
  /** The DRA driver waits a minute in each try. */
  private static final Duration PATIENCE = Duration.ofMinutes(3);

  private final List<Path> gpus;
  private final Map<String, Instant> claimedSince = new HashMap<>();

  public Passthrough(Path sys) {
    gpus = Sysfs.nvidiaGpus(sys);
  }

  public boolean anyGpu() {
    return !gpus.isEmpty();
  }

  /** The PCI addresses of those that are vfio's now. */
  public Set<String> bound() {
    return gpus.stream()
        .filter(Sysfs::isVfios)
        .map(gpu -> String.valueOf(gpu.getFileName()))
        .collect(toSet());
  }

  public boolean isEveryGpu(Set<String> addresses) {
    return anyGpu() && addresses.size() == gpus.size();
  }

  /**
   * Why the driver must be let go now, if it must. For one thread.
   *
   * @param claimed as {@code Claims.passthrough} gives them
   */
  public Optional<String> release(Map<String, String> claimed, Instant now) {
    claimedSince.keySet().retainAll(claimed.keySet());
    if (claimed.isEmpty()) {
      return Optional.empty();
    }
    claimed.keySet().forEach(claim -> claimedSince.putIfAbsent(claim, now));
    Set<String> bound = bound();
    return claimed.entrySet().stream()
        .filter(
            claim ->
                claim.getValue().isEmpty()
                    ? bound.size() < claimed.size()
                    : !bound.contains(claim.getValue()))
        .map(Map.Entry::getKey)
        .filter(claim -> now.isBefore(requireNonNull(claimedSince.get(claim)).plus(PATIENCE)))
        .min(Comparator.naturalOrder())
        .map(claim -> "the driver is released while a GPU is bound to vfio for claim " + claim);
  }
}
