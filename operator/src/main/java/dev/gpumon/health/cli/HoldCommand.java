package dev.gpumon.health.cli;

import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeMarks;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.fleet.FleetSnapshot;
import dev.gpumon.health.operator.NodeWriter;
import io.fabric8.kubernetes.client.KubernetesClient;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/**
 * {@code gpumon hold}: makes a node's cordon the user's, so that the operator does not lift it. The
 * node is never uncordoned in between.
 */
@Command(
    name = "hold",
    description =
        "Cordons a node, or takes over gpumon's cordon, so that the node stays cordoned after a"
            + " repair.")
public final class HoldCommand implements Runnable {
  @Mixin ClusterOptions cluster = new ClusterOptions();
  @Mixin Output output = new Output();

  @Parameters(paramLabel = "NODE")
  String node = "";

  @Override
  public void run() {
    Arguments.checkNodeName(node);
    try (KubernetesClient client = cluster.connect()) {
      NodeFacts before =
          FleetSnapshot.NODES.where("metadata.name=" + node).list(client).stream()
              .findFirst()
              .orElseThrow(() -> new BadInputException("there is no node " + node));
      // The write names no resource version, so that a kubelet's heartbeat cannot make it fail.
      var unused = NodeWriter.hold(client, node, "");
      String done =
          before.marks().cordon() == NodeMarks.Cordon.NONE
              ? "Node " + node + " is now cordoned."
              : "The cordon of node " + node + " is now yours.";
      output.println(done + " gpumon will not lift it. To end it, run: kubectl uncordon " + node);
    }
  }
}
