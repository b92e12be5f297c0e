package dev.gpumon.agent;

import dev.gpumon.api.AgentConfig;
import dev.gpumon.api.GpuMonitoringFile;
import dev.gpumon.support.BadInputException;
import dev.gpumon.support.Text;
import java.nio.file.Path;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The agent's configuration, read again when its file changes. A bad edit leaves the last good one
 * in force.
 */
public final class ConfigFile implements Supplier<AgentConfig> {
  private static final Logger LOG = LoggerFactory.getLogger(ConfigFile.class);

  private final Path file;
  private long modified;
  private AgentConfig config;

  /** Throws {@link BadInputException}: at the start there is nothing to fall back on. */
  public ConfigFile(Path file) {
    this.file = file;
    this.modified = file.toFile().lastModified();
    this.config = AgentConfig.of(GpuMonitoringFile.read(file));
  }

  @Override
  public AgentConfig get() {
    long now = file.toFile().lastModified();
    if (now != modified) {
      modified = now;
      try {
        config = AgentConfig.of(GpuMonitoringFile.read(file));
        LOG.info("reloaded {}", file);
      } catch (BadInputException e) {
        LOG.error(
            "keeping the last good configuration: {}",
            Text.printable(String.valueOf(e.getMessage())));
      }
    }
    return config;
  }
}
