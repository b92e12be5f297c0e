package dev.gpumon.health.agent;

import dev.gpumon.node.gpu.Sysfs;
import java.nio.file.Path;
import java.time.Instant;

/** The node's present boot. */
record Boot(String id, Instant time) {
  /** Where the uptime cannot be read, it is taken to be a day. */
  static Boot read(Path proc) {
    String uptime = Sysfs.text(proc.resolve("uptime")).split("\\.", 2)[0];
    return new Boot(
        Sysfs.text(proc.resolve("sys/kernel/random/boot_id")),
        Instant.now()
            .minusSeconds(uptime.matches("[0-9]{1,12}") ? Long.parseLong(uptime) : 86_400));
  }
}
