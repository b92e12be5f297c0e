package dev.gpumon.health.cli;

import dev.gpumon.api.node.NodeMarks;
import dev.gpumon.api.settings.NodeActions;
import dev.gpumon.app.operator.Uninstaller;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.health.operator.NodeWriter;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Clock;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListSet;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "release-nodes",
    description = {
      "Takes gpumon's cordons and conditions off every Node, where the operator no longer may.",
      "A node that is still broken stays cordoned, in your name."
    })
public final class ReleaseNodesCommand implements Runnable {
  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @Spec
  CommandSpec spec;

  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Option(names = "--keep-condition", description = "Takes off only the cordons.")
  boolean keepCondition;

  @Override
  public void run() {
    Set<String> changed = ConcurrentHashMap.newKeySet();
    Set<String> handedOver = new ConcurrentSkipListSet<>();
    try (KubernetesClient client = cluster.connect()) {
      var writer =
          new NodeWriter(
              client,
              NodeActions.Cordon,
              Clock.systemUTC(),
              (node, before, after) -> {
                changed.add(node);
                if (before.cordon() == NodeMarks.Cordon.OURS
                    && after.cordon() == NodeMarks.Cordon.THEIRS) {
                  handedOver.add(node);
                }
              });
      for (int pass = 0;
          writer.release(keepCondition ? NodeActions.Condition : NodeActions.Disabled);
          pass++) {
        if (pass == 3) {
          throw new IllegalStateException(
              "the marks keep coming back; lower the chart's nodeActions first");
        }
      }
    }
    spec.commandLine().getOut().println("Nodes released: " + changed.size() + ".");
    if (!handedOver.isEmpty()) {
      spec.commandLine().getOut().println(Uninstaller.handOver(handedOver));
    }
  }
}
