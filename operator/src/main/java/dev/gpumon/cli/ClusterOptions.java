package dev.gpumon.cli;

import dev.gpumon.support.BadInputException;
import dev.gpumon.support.Kube;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Which cluster a command talks to. */
final class ClusterOptions {
  @Option(names = "--kubeconfig", paramLabel = "FILE", description = "As for kubectl.")
  @Nullable Path kubeconfig;

  @Option(names = "--context", paramLabel = "NAME", description = "As for kubectl.")
  @Nullable String context;

  @Option(names = "--as", paramLabel = "USER", description = "As for kubectl.")
  @Nullable String user;

  @Option(names = "--as-group", paramLabel = "GROUP", description = "As for kubectl.")
  List<String> groups = new ArrayList<>();

  KubernetesClient connect() {
    if (user == null && !groups.isEmpty()) {
      throw new BadInputException("--as-group needs --as");
    }
    if (kubeconfig != null) {
      if (!Files.isRegularFile(kubeconfig)) {
        throw new BadInputException("--kubeconfig: " + kubeconfig + ": no such file");
      }
      System.setProperty("kubeconfig", kubeconfig.toString());
    }
    return Kube.connect(
        context,
        config -> {
          // One connection then serves all that a command asks at once.
          config.setHttp2Disable(false);
          if (user != null) {
            config.setImpersonateUsername(user);
            config.setImpersonateGroups(groups.toArray(String[]::new));
          }
        });
  }
}
