package dev.gpumon.illegal.cli;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.app.cli.Main;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.fleet.StoredNodeReport;
import dev.gpumon.fleet.cli.ClusterView;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.PrintWriter;
import java.time.Instant;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "exemptions",
    description = {
      "Lists the exemption rules, and what each matches now.",
      "A process counts for the first rule that fits it. A + means that not every node is fully"
          + " seen."
    },
    footerHeading = "%n",
    footer = ExemptionsCommand.HOW)
public final class ExemptionsCommand implements Runnable {

  static final String HOW =
      """
      To exempt a process, add a rule to spec.illegalProcesses.exemptions of the
      GpuMonitoring (under Helm, gpuMonitoring.spec). For the OWNER that ps shows:
        Job research/train:
          - {name: train, pod: {namespace: research, workload: Job/train}}
        user root in backup.service:
          - {name: backup, host: {systemdUnit: backup.service}}
      A rule also takes expires, reason and nodeSelector.\
      """;

  enum Format {
    TABLE,
    JSON
  }

  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @Spec
  CommandSpec spec;

  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Option(
      names = {"-o", "--output"},
      paramLabel = "FORMAT",
      description = "table (default) or json.")
  Format format = Format.TABLE;

  @Override
  public void run() {
    ClusterView view;
    try (KubernetesClient client = cluster.connect()) {
      view = ClusterView.read(client, StoredNodeReport.PRESENT, null);
    }
    ExemptionListing listing = ExemptionListing.of(view, Instant.now());
    PrintWriter out = spec.commandLine().getOut();
    if (format == Format.JSON) {
      ObjectNode root = Documents.JSON.createObjectNode().set("exemptions", listing.json());
      view.gaps().forEach(root.putArray("blindSpots")::add);
      out.println(root.toPrettyString());
    } else if (listing.rows().isEmpty()) {
      out.println("There is no exemption rule. gpumon exemptions --help shows how to write one.");
    } else {
      listing.table().print(out, Main.colour(spec));
    }
    view.gaps().forEach(gap -> Main.warn(spec.commandLine().getErr(), gap));
  }
}
