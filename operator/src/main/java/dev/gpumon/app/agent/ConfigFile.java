package dev.gpumon.app.agent;

import dev.gpumon.api.monitoring.GpuMonitoringFile;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import java.nio.file.Path;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads the agent's settings from a file, and again when the file changes. After a bad edit, the
 * last good settings stay in force.
 */
public final class ConfigFile implements Configuration {
  private static final Logger LOG = LoggerFactory.getLogger(ConfigFile.class);

  private final Path file;
  private final UnaryOperator<AgentConfig> override;
  private long modified;
  private AgentConfig config;
  private @Nullable String problem;

  /**
   * Throws {@link BadInputException} for a bad file, because at the start there are no earlier
   * settings.
   */
  public ConfigFile(Path file, UnaryOperator<AgentConfig> override) {
    this.file = file;
    this.override = override;
    this.modified = file.toFile().lastModified();
    this.config = override.apply(AgentConfig.of(GpuMonitoringFile.read(file)));
  }

  @Override
  public AgentConfig get() {
    long now = file.toFile().lastModified();
    if (now != modified) {
      modified = now;
      try {
        config = override.apply(AgentConfig.of(GpuMonitoringFile.read(file)));
        problem = null;
        LOG.info("reloaded {}", file);
      } catch (RuntimeException e) {
        String cause =
            e instanceof BadInputException
                ? Text.printable(String.valueOf(e.getMessage()))
                : Text.cause(e);
        problem = "the agent refuses its new configuration, and uses the last valid one: " + cause;
        LOG.error("keeping the last good configuration: {}", cause);
      }
    }
    return config;
  }

  @Override
  public @Nullable String problem() {
    return problem;
  }
}
