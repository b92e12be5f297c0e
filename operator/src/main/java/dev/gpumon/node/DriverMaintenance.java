package dev.gpumon.node;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.node.NodeFacts;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Whether the node's driver is rightly out of service. For one thread, but for {@link #pause}. */
public final class DriverMaintenance {
  private static final Duration LONGEST_BUILD = Duration.ofMinutes(30);

  private final Path driverReady;
  private @Nullable Instant buildingSince;

  public DriverMaintenance(Path hostRoot) {
    driverReady = hostRoot.resolve("run/nvidia/validations/driver-ready");
  }

  /**
   * NVIDIA's managers set labels and wait for every client to leave: an open NVML would block them.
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
    return buildingSince != null && view.time().isBefore(buildingSince.plus(LONGEST_BUILD));
  }
}
