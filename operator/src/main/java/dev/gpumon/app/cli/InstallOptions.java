package dev.gpumon.app.cli;

import dev.gpumon.api.settings.InstallMode;
import dev.gpumon.base.Logging;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.reconcile.ChartSettings;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/**
 * The options through which the chart gives its {@link ChartSettings} to {@code operator} and
 * {@code render}.
 */
public final class InstallOptions {
  private static final ChartSettings DEFAULTS =
      ChartSettings.of("gpumon", new ChartSettings.Image("", null, List.of()));

  @Option(
      names = {"-n", "--namespace"},
      paramLabel = "N",
      description = "Where gpumon is installed (default: gpumon).")
  public String namespace = "gpumon";

  @Option(
      names = "--image",
      paramLabel = "I",
      description = "The agent's image (default: the operator's own).")
  @Nullable String image;

  @Option(
      names = "--agent-runtime-class",
      paramLabel = "NAME",
      description = "A RuntimeClass that injects NVIDIA's library.")
  public @Nullable String runtimeClass;

  @Option(
      names = "--agent-priority-class",
      paramLabel = "NAME",
      description = "The agent's PriorityClass.")
  @Nullable String priorityClass;

  @Option(
      names = "--kubelet-root",
      paramLabel = "DIR",
      description = "The kubelet's folder on the nodes (default: /var/lib/kubelet).")
  String kubeletRoot = DEFAULTS.kubeletRoot();

  @Option(
      names = "--agent-unprivileged",
      description = "Runs the agent with no privilege and no mount of the node's root.")
  public boolean unprivileged;

  @Option(names = "--remote-write-image", paramLabel = "I", description = "vmagent's image.")
  String remoteWriteImage = DEFAULTS.remoteWriteImage();

  @Option(
      names = "--unified-agent-image",
      paramLabel = "I",
      description = "The Unified Agent's image.")
  String unifiedAgentImage = DEFAULTS.unifiedAgentImage();

  @Option(
      names = "--buffer-host-path",
      paramLabel = "DIR",
      description =
          "A folder of the nodes for the forwarder's buffer (default: /var/lib/gpumon). Empty for"
              + " an emptyDir.")
  String bufferHostPath = DEFAULTS.bufferHostPath();

  @Option(
      names = "--mode",
      paramLabel = "MODE",
      description = "Manage (default), or Observe to change nothing of anyone else's.")
  public InstallMode mode = InstallMode.Manage;

  @Option(
      names = "--pod-label",
      paramLabel = "KEY=VALUE",
      description = "For every pod that the operator runs.")
  Map<String, String> podLabels = new TreeMap<>();

  @Option(names = "--pod-annotation", paramLabel = "KEY=VALUE", description = "Likewise.")
  Map<String, String> podAnnotations = new TreeMap<>();

  @Option(
      names = "--assigned-user",
      description = "Leaves the choice of a pod's user to the platform, as OpenShift needs.")
  boolean assignedUser;

  @Option(
      names = "--no-metrics-auth",
      description =
          "Leaves the routes of the agent, the forwarder and the collector open to any pod.")
  public boolean noMetricsAuth;

  /** {@code ownImage} is asked only if --image is not given. */
  public ChartSettings resolve(Supplier<ChartSettings.Image> ownImage) {
    if (image != null && !image.matches("\\S+")) {
      throw new BadInputException("--image: '" + image + "' is not an image name");
    }
    return new ChartSettings(
        Arguments.namespace("--namespace", namespace),
        image == null ? ownImage.get() : new ChartSettings.Image(image, null, List.of()),
        runtimeClass,
        priorityClass,
        !unprivileged,
        kubeletRoot,
        remoteWriteImage,
        unifiedAgentImage,
        bufferHostPath,
        mode,
        new ChartSettings.PodExtras(podLabels, podAnnotations, assignedUser, Logging.level()),
        !noMetricsAuth);
  }
}
