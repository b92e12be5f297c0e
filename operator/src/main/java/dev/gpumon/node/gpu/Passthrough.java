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
 * Tracks the NVIDIA GPUs that are passed through to virtual machines. A GPU can be bound to vfio
 * only while nobody has it open, and NVIDIA's DRA driver sets no label to ask for that. So the
 * agent must notice the claim and close the driver by itself.
 */
public final class Passthrough {
  /** The DRA driver waits a minute in each try. */
  private static final Duration BIND_TIMEOUT = Duration.ofMinutes(3);

  private final List<Path> gpus;
  private final Map<String, Instant> claimedSince = new HashMap<>();

  public Passthrough(Path sys) {
    gpus = Sysfs.nvidiaGpus(sys);
  }

  public boolean anyGpu() {
    return !gpus.isEmpty();
  }

  /** The PCI addresses of the GPUs that are bound to vfio now. */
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
   * Says why the agent must close the driver now, if it must. Not thread-safe.
   *
   * @param claimed the PCI address of each claimed GPU, as {@code Claims.passthrough} gives them
   */
  public Optional<String> release(Map<String, String> claimed, Instant now) {
    claimedSince.keySet().retainAll(claimed.keySet());
    if (claimed.isEmpty()) {
      return Optional.empty();
    }
    claimed.keySet().forEach(claim -> claimedSince.putIfAbsent(claim, now));
    Set<String> bound = bound();
    // Where the address of a claimed GPU is not known, only the numbers can be compared.
    return claimed.entrySet().stream()
        .filter(
            claim ->
                claim.getValue().isEmpty()
                    ? bound.size() < claimed.size()
                    : !bound.contains(claim.getValue()))
        .map(Map.Entry::getKey)
        .filter(claim -> now.isBefore(requireNonNull(claimedSince.get(claim)).plus(BIND_TIMEOUT)))
        .min(Comparator.naturalOrder())
        .map(claim -> "the driver is released while a GPU is bound to vfio for claim " + claim);
  }
}
