package dev.gpumon.prevention.cli;

import dev.gpumon.base.Text;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Columns;
import dev.gpumon.base.terminal.ExitCodes;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.fleet.cli.ScopeOptions;
import dev.gpumon.prevention.Audit;
import dev.gpumon.prevention.Prevention;
import dev.gpumon.reconcile.ClusterPolicy;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code gpumon audit}: runs the {@link Audit} of existing workloads, and prints what it finds. */
@Command(
    name = "audit",
    description = {
      "Lists the workloads that prevention.mode: Deny would refuse.",
      "It uses the installed policy, or else the chart's defaults, and exits with 1 if it"
          + " finds any."
    },
    footerHeading = "%nExamples:%n",
    footer = {
      "  gpumon audit                  before turning Deny on",
      "  gpumon audit --kai-fractions  the same, where KAI or Run:ai runs"
    })
public final class AuditCommand implements Callable<Integer> {
  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Option(
      names = {"-n", "--namespace"},
      paramLabel = "N",
      description = "Only this namespace.")
  @Nullable String namespace;

  @Option(
      names = "--exempt-namespace",
      paramLabel = "N",
      split = ",",
      description = "As if it were in prevention.exemptNamespaces.")
  List<String> exempt = new ArrayList<>();

  @Option(names = "--kai-fractions", description = "As if prevention.kaiFractions were set.")
  boolean kaiFractions;

  @Mixin Output output = new Output(Format.TABLE, Format.JSON);

  @Override
  public Integer call() {
    String only = namespace == null ? null : Arguments.namespace("--namespace", namespace);
    exempt.forEach(name -> Arguments.namespace("--exempt-namespace", name));
    List<Audit.Entry> found;
    try (KubernetesClient client = cluster.connect()) {
      ScopeOptions.requireNamespace(client, only);
      found = Audit.of(client, policy(client).and(exempt, kaiFractions), only);
    }
    if (output.format() == Format.JSON) {
      output.printJson(Map.of("workloads", found));
    } else if (found.isEmpty()) {
      output.println("Deny would refuse no workload that exists.");
    } else {
      printTable(found);
    }
    return found.isEmpty() ? ExitCodes.OK : ExitCodes.NEGATIVE;
  }

  private void printTable(List<Audit.Entry> found) {
    var columns = new Columns<Audit.Entry>();
    columns.addCell("NAMESPACE", Audit.Entry::namespace);
    columns.addCell("WORKLOAD", Audit.Entry::workload);
    columns.addCell("REFUSED AT", entry -> entry.staysUp() ? "next edit" : "next start");
    columns
        .addCell("WHY", entry -> Text.sentence(String.join("; ", entry.objections())))
        .wrapToFit();
    output.printRows(columns, found);
    output.printParagraph(
        "Deny would refuse "
            + Cells.count(found.size(), "workload")
            + ". What runs now keeps running. A workload marked 'next start' cannot start its next"
            + " pod."
            + (found.stream().anyMatch(Audit.Entry::staysUp)
                ? " One marked 'next edit' will be refused the next time that its containers are"
                    + " changed. It can still scale, restart and be deleted."
                : ""));
  }

  /** The installed policy, or else the one that the chart would install with its defaults. */
  private Prevention policy(KubernetesClient client) {
    var defaults = new Prevention(Set.copyOf(Prevention.ALWAYS_SPARED), /* kaiFractions= */ false);
    try {
      return Prevention.readInstalled(client)
          .orElseGet(() -> defaults.and(systemNamespaces(client), false));
    } catch (KubernetesClientException e) {
      if (e.getCode() != 403) {
        throw e;
      }
      output.warn(
          "you may not read the policy's settings, so this audit uses the chart's defaults");
      return defaults;
    }
  }

  /** The namespaces of gpumon and of the GPU Operator, which the chart exempts. */
  private static List<String> systemNamespaces(KubernetesClient client) {
    List<String> namespaces = new ArrayList<>();
    namespaces.add(
        StoredGpuMonitoring.read(client).map(StoredGpuMonitoring::namespace).orElse("gpumon"));
    Optional.ofNullable(ClusterPolicy.read(client))
        .map(ClusterPolicy::namespace)
        .ifPresent(namespaces::add);
    return namespaces;
  }
}
