package dev.gpumon.cli;

import dev.gpumon.controller.plan.Install;
import dev.gpumon.support.BadInputException;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** What the chart tells the operator. */
final class InstallOptions {
  @Option(
      names = {"-n", "--namespace"},
      paramLabel = "N",
      description = "Where gpumon is installed (default: gpumon).")
  String namespace = "gpumon";

  @Option(
      names = "--image",
      paramLabel = "I",
      description = "The agent's image (default: the operator's own).")
  @Nullable String image;

  @Option(
      names = "--agent-runtime-class",
      paramLabel = "NAME",
      description = "A RuntimeClass that injects NVIDIA's library.")
  @Nullable String runtimeClass;

  @Option(
      names = "--agent-priority-class",
      paramLabel = "NAME",
      description = "The agent's PriorityClass.")
  @Nullable String priorityClass;

  @Option(
      names = "--kubelet-root",
      paramLabel = "DIR",
      description = "The kubelet's folder on the nodes (default: /var/lib/kubelet).")
  String kubeletRoot = "/var/lib/kubelet";

  Install resolve(Supplier<Install.Image> ownImage) {
    if (image != null && !image.matches("\\S+")) {
      throw new BadInputException("--image: '" + image + "' is not an image name");
    }
    return new Install(
        Arguments.namespace("--namespace", namespace),
        image == null ? ownImage.get() : new Install.Image(image, null, List.of()),
        runtimeClass,
        priorityClass,
        kubeletRoot);
  }
}
