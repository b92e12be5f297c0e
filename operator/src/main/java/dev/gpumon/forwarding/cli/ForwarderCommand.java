package dev.gpumon.forwarding.cli;

import dev.gpumon.api.Names;
import dev.gpumon.base.http.TokenOption;
import dev.gpumon.base.kube.connection.ApiClients;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.base.terminal.ExitCodes;
import dev.gpumon.fleet.ExporterPod;
import dev.gpumon.forwarding.forwarder.BufferFolder;
import dev.gpumon.forwarding.forwarder.MetricsPods;
import dev.gpumon.forwarding.forwarder.NodeLabels;
import dev.gpumon.forwarding.forwarder.Relabeler;
import dev.gpumon.forwarding.forwarder.Relay;
import io.fabric8.kubernetes.client.KubernetesClient;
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

/**
 * The hidden command {@code gpumon forwarder}, which runs in the forwarder's pods. The engine there
 * (vmagent or the Unified Agent) sends the metrics, and this command helps it in one of three ways:
 * it makes the buffer's folder, writes the node's labels for vmagent, or runs the {@link Relay}.
 */
@Command(
    name = "forwarder",
    hidden = true,
    description = "Helps a forwarder pod's engine with what only the API server knows.")
public final class ForwarderCommand implements Callable<Integer> {
  @Mixin TokenOption tokenOption = new TokenOption();

  @Option(
      names = "--make-buffer",
      paramLabel = "DIR",
      description = "Makes the buffer's folder in this one, and ends.")
  @Nullable Path bufferParent;

  @Option(
      names = "--write-relabeling",
      paramLabel = "FILE",
      description = "Writes this node's labels as rules for vmagent, and ends.")
  @Nullable Path relabelingFile;

  @Option(
      names = "--relay",
      paramLabel = "HOST:PORT",
      description = "Serves this node's /exporter and /agent here.")
  String relayAddress = "127.0.0.1:9403";

  @Option(names = "--namespace", paramLabel = "N", description = "Where the agent runs.")
  String namespace = "gpumon";

  @Option(
      names = "--exporter-namespace",
      paramLabel = "N",
      description = "Where the exporter runs, if it does.")
  @Nullable String exporterNamespace;

  @Option(names = "--most-labels", paramLabel = "N", description = "Series with more are left out.")
  int maxLabels = Integer.MAX_VALUE;

  @Option(
      names = "--dropped",
      paramLabel = "LABEL",
      description = "A label that the engine drops, and that does not count.")
  Set<String> dropped = new HashSet<>();

  @Override
  public Integer call() throws IOException, InterruptedException {
    if (bufferParent != null) {
      BufferFolder.make(bufferParent);
      return ExitCodes.OK;
    }
    String node = Arguments.environment("NODE_NAME", "this runs in the forwarder's pods");
    try (KubernetesClient client = ApiClients.connect()) {
      NodeLabels labels = NodeLabels.of(client.nodes().withName(node).require());
      if (relabelingFile != null) {
        Files.writeString(relabelingFile, labels.asRelabelingRules());
      } else {
        relayUntilStopped(client, node, labels);
      }
    }
    return ExitCodes.OK;
  }

  private void relayUntilStopped(KubernetesClient client, String node, NodeLabels labels)
      throws InterruptedException {
    String agentSelector = Names.COMPONENT_LABEL + "=" + Names.AGENT_COMPONENT;
    String exporterSelector = "app in (" + ExporterPod.NAME + "," + ExporterPod.DRA_NAME + ")";
    try (var agent = new MetricsPods(client, node, namespace, agentSelector);
        MetricsPods exporter =
            exporterNamespace == null
                ? null
                : new MetricsPods(client, node, exporterNamespace, exporterSelector)) {
      Map<String, Supplier<Optional<String>>> sources =
          Map.of(
              Relay.AGENT,
              agent::address,
              Relay.EXPORTER,
              exporter == null ? Optional::empty : exporter::address);
      var relabeler = new Relabeler(labels, dropped, maxLabels);
      try (var unused =
          new Relay(
              Arguments.listenAddress(relayAddress), sources, relabeler, tokenOption.token())) {
        new CountDownLatch(1).await();
      }
    }
  }
}
