package dev.gpumon.node;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.node.NodeFacts;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Tells whether the node's driver is out of service on purpose, so that the agent reports no fault
 * for it. Only {@link #pause} is thread-safe.
 */
public final class DriverMaintenance {
  private static final Duration MAX_BUILD_TIME = Duration.ofMinutes(30);

  private final Path driverReady;
  private @Nullable Instant buildingSince;

  public DriverMaintenance(Path hostRoot) {
    driverReady = hostRoot.resolve("run/nvidia/validations/driver-ready");
  }

  /**
   * Says why the agent must close the driver, or null. NVIDIA's driver and MIG managers set labels
   * and then wait for every client to leave, so an open NVML would block them.
   */
  public static @Nullable String pause(Map<String, String> labels) {
    return NodeFacts.pause(labels)
        .map(label -> "the driver is released for maintenance: " + label)
        .orElse(null);
  }

  /**
   * Whether the GPU Operator is building the driver, which it marks with no label. A build that
   * takes too long is a fault.
   */
  public boolean building(Map<String, String> labels, NodeView view) {
    boolean building =
        view.blind()
            && view.gpus().isEmpty()
            && "true".equals(labels.get("nvidia.com/gpu.deploy.driver"))
            && !Files.exists(driverReady);
    buildingSince = building ? requireNonNullElse(buildingSince, view.time()) : null;
    return buildingSince != null && view.time().isBefore(buildingSince.plus(MAX_BUILD_TIME));
  }
}
