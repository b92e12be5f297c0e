package dev.gpumon.forwarding.cli;

import dev.gpumon.api.Names;
import dev.gpumon.base.http.TokenOption;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.connection.ApiClients;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.fleet.ExporterPod;
import dev.gpumon.forwarding.forwarder.BufferFolder;
import dev.gpumon.forwarding.forwarder.NodeLabels;
import dev.gpumon.forwarding.forwarder.Relay;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "forwarder",
    hidden = true,
    description = "Helps a forwarder pod's engine with what only the API server knows.")
public final class ForwarderCommand implements Callable<Integer> {
  @Mixin TokenOption access = new TokenOption();

  @Option(
      names = "--make-buffer",
      paramLabel = "DIR",
      description = "Makes the buffer's folder in this one, and ends.")
  @Nullable Path bufferParent;

  @Option(
      names = "--write-relabeling",
      paramLabel = "FILE",
      description = "Writes this node's labels as rules for vmagent, and ends.")
  @Nullable Path rules;

  @Option(
      names = "--relay",
      paramLabel = "HOST:PORT",
      description = "Serves this node's /exporter and /agent here.")
  String relay = "127.0.0.1:9403";

  @Option(names = "--namespace", paramLabel = "N", description = "Where the agent runs.")
  String namespace = "gpumon";

  @Option(
      names = "--exporter-namespace",
      paramLabel = "N",
      description = "Where the exporter runs, if it does.")
  @Nullable String exporterNamespace;

  @Option(names = "--most-labels", paramLabel = "N", description = "Series with more are left out.")
  int mostLabels = Integer.MAX_VALUE;

  @Option(
      names = "--dropped",
      paramLabel = "LABEL",
      description = "A label that the engine drops, and that does not count.")
  Set<String> dropped = new HashSet<>();

  @Override
  public Integer call() throws IOException, InterruptedException {
    if (bufferParent != null) {
      BufferFolder.make(bufferParent);
      return 0;
    }
    String name = Arguments.environment("NODE_NAME", "this runs in the forwarder's pods");
    try (KubernetesClient client = ApiClients.connect()) {
      NodeLabels labels = NodeLabels.of(client.nodes().withName(name).require());
      if (rules != null) {
        Files.writeString(rules, labels.asRules());
        return 0;
      }
      Map<String, Supplier<Optional<String>>> sources =
          Map.of(
              "agent",
              follow(client, name, namespace, Names.COMPONENT_LABEL, Names.AGENT_COMPONENT),
              "exporter",
              exporterNamespace == null
                  ? Optional::empty
                  : follow(
                      client,
                      name,
                      exporterNamespace,
                      "app",
                      ExporterPod.NAME,
                      ExporterPod.DRA_NAME));
      try (var unused =
          new Relay(
              Arguments.listenAddress(relay),
              sources,
              labels,
              dropped,
              mostLabels,
              access.token())) {
        new CountDownLatch(1).await();
      }
    }
    return 0;
  }

  private static Supplier<Optional<String>> follow(
      KubernetesClient client, String node, String namespace, String label, String... values) {
    SharedIndexInformer<Pod> pods =
        Kube.startWatching(
            client
                .pods()
                .inNamespace(namespace)
                .withLabelIn(label, values)
                .withField("spec.nodeName", node)
                .runnableInformer(0),
            "this node's pods",
            () -> {});
    return () -> Relay.addressOf(pods.getStore().list());
  }
}
