package dev.gpumon.app.cli.install;

import dev.gpumon.api.settings.InstallMode;
import dev.gpumon.api.settings.NodeActions;
import dev.gpumon.api.settings.Settings;
import org.jspecify.annotations.Nullable;

/**
 * The values of the Helm chart that gpumon plan needs. Helm checks the rest. They come from a
 * {@link ValuesFile}, or from the {@link InstalledChart}.
 *
 * @param settings the GpuMonitoring's spec
 */
record ChartValues(
    InstallMode mode,
    NodeActions nodeActions,
    Prevention prevention,
    Agent agent,
    boolean metricsAuth,
    Image image,
    Settings settings) {
  static final ChartValues DEFAULTS =
      new ChartValues(
          InstallMode.Manage,
          NodeActions.Condition,
          Prevention.OFF,
          Agent.DEFAULT,
          true,
          Image.NOT_PINNED,
          Settings.of(null));

  /** The constants are spelt as in values.yaml. */
  enum PreventionMode {
    Disabled,
    Warn,
    Deny
  }

  record Prevention(PreventionMode mode, boolean injectVoid) {
    static final Prevention OFF = new Prevention(PreventionMode.Disabled, false);
  }

  record Agent(boolean privileged, @Nullable String runtimeClass) {
    static final Agent DEFAULT = new Agent(true, null);
  }

  /** The tag and the digest are each empty unless the values pin one. */
  record Image(String tag, String digest) {
    static final Image NOT_PINNED = new Image("", "");
  }

  ChartValues withSettings(Settings spec) {
    return new ChartValues(mode, nodeActions, prevention, agent, metricsAuth, image, spec);
  }
}
