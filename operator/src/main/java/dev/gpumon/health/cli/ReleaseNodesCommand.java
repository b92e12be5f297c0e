package dev.gpumon.health.cli;

import dev.gpumon.api.node.NodeMarks;
import dev.gpumon.api.settings.NodeActions;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.health.operator.NodeWriter;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Clock;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListSet;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * {@code gpumon release-nodes}: removes the operator's marks from all Nodes with the user's rights.
 * It is for an operator that is gone or has lost its own.
 */
@Command(
    name = "release-nodes",
    description = {
      "Removes gpumon's cordons and conditions from every Node. Use it when the operator no longer"
          + " has the rights to do that.",
      "A node that is still broken stays cordoned until you uncordon it."
    })
public final class ReleaseNodesCommand implements Runnable {
  /** If a pass still finds marks after this many, an operator is putting them back. */
  private static final int MAX_PASSES = 3;

  @Mixin ClusterOptions cluster = new ClusterOptions();
  @Mixin Output output = new Output();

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
      NodeActions kept = keepCondition ? NodeActions.Condition : NodeActions.Disabled;
      for (int pass = 0; writer.release(kept); pass++) {
        if (pass == MAX_PASSES) {
          throw new IllegalStateException(
              "the operator keeps adding its cordons or conditions again; first set the chart's"
                  + " nodeActions to Disabled, or to Condition if you remove only the cordons");
        }
      }
    }
    output.println("Nodes released: " + changed.size() + ".");
    if (!handedOver.isEmpty()) {
      output.println(NodeWriter.describeHandOver(handedOver));
    }
  }
}
