package dev.gpumon.health.agent;

import dev.gpumon.node.gpu.Sysfs;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;

/**
 * The node's current boot. A change of its id is how the agent learns that the node was rebooted.
 *
 * @param time when the node started
 */
record Boot(String id, Instant time) {
  private static final Duration UPTIME_IF_UNKNOWN = Duration.ofDays(1);

  static Boot read(Path proc) {
    String seconds = Sysfs.text(proc.resolve("uptime")).split("\\.", 2)[0];
    Duration uptime =
        seconds.matches("[0-9]{1,12}")
            ? Duration.ofSeconds(Long.parseLong(seconds))
            : UPTIME_IF_UNKNOWN;
    return new Boot(
        Sysfs.text(proc.resolve("sys/kernel/random/boot_id")), Instant.now().minus(uptime));
  }
}
