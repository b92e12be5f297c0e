package dev.gpumon.illegal.cli;

import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.fleet.StoredNodeReport;
import dev.gpumon.fleet.cli.ClusterView;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Instant;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/**
 * {@code gpumon exemptions}: reads the rules and the nodes' reports, and prints them with {@link
 * ExemptionListing}.
 */
@Command(
    name = "exemptions",
    description = {
      "Lists the exemption rules, and what each matches now.",
      "A process counts for the first rule that fits it. A + means that not every node is fully"
          + " seen."
    },
    footerHeading = "%n",
    footer = ExemptionsCommand.HOW_TO_EXEMPT)
public final class ExemptionsCommand implements Runnable {

  /** The help of {@code gpumon ps} ends with this too. */
  static final String HOW_TO_EXEMPT =
      """
      To exempt a process, add a rule to spec.illegalProcesses.exemptions of the
      GpuMonitoring (under Helm, gpuMonitoring.spec). For the OWNER that ps shows:
        Job research/train:
          - {name: train, pod: {namespace: research, workload: Job/train}}
        user root in backup.service:
          - {name: backup, host: {systemdUnit: backup.service}}
      A rule also takes expires, reason and nodeSelector.\
      """;

  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Mixin Output output = new Output(Format.TABLE, Format.JSON);

  @Override
  public void run() {
    ClusterView view;
    try (KubernetesClient client = cluster.connect()) {
      view = ClusterView.read(client, StoredNodeReport.WHOLE, null);
    }
    ExemptionListing.of(view, Instant.now()).print(output, view.gaps());
  }
}
