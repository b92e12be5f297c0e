package dev.gpumon.health.cli;

import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeMarks;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.fleet.FleetSnapshot;
import dev.gpumon.health.operator.NodeWriter;
import io.fabric8.kubernetes.client.KubernetesClient;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    name = "hold",
    description = "Makes a node's cordon yours, so that gpumon leaves it cordoned after a repair.")
public final class HoldCommand implements Runnable {
  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @Spec
  CommandSpec spec;

  @Mixin ClusterOptions cluster = new ClusterOptions();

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
      // With no version: a kubelet's heartbeat is no reason to fail.
      var unused = NodeWriter.hold(client, node, "");
      spec.commandLine()
          .getOut()
          .println(
              (before.marks().cordon() == NodeMarks.Cordon.NONE
                      ? "Node " + node + " is now cordoned."
                      : "The cordon of node " + node + " is now yours.")
                  + " gpumon will not lift it. To end it, run: kubectl uncordon "
                  + node);
    }
  }
}
