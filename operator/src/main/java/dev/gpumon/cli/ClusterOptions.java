package dev.gpumon.cli;

import dev.gpumon.support.BadInputException;
import dev.gpumon.support.Kube;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Which cluster a command talks to. */
final class ClusterOptions {
  @Option(names = "--kubeconfig", paramLabel = "FILE", description = "As for kubectl.")
  @Nullable Path kubeconfig;

  @Option(names = "--context", paramLabel = "NAME", description = "As for kubectl.")
  @Nullable String context;

  KubernetesClient connect() {
    if (kubeconfig != null) {
      if (!Files.isRegularFile(kubeconfig)) {
        throw new BadInputException("--kubeconfig: " + kubeconfig + ": no such file");
      }
      System.setProperty("kubeconfig", kubeconfig.toString());
    }
    return Kube.connect(context);
  }
}
