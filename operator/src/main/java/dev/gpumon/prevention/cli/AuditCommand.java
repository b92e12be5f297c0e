package dev.gpumon.prevention.cli;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.app.cli.Main;
import dev.gpumon.app.cli.inspect.StatusCommand;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Table;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.fleet.cli.ScopeOptions;
import dev.gpumon.prevention.Audit;
import dev.gpumon.prevention.Prevention;
import dev.gpumon.reconcile.ClusterPolicy;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "audit",
    description = {
      "Lists the workloads that prevention.mode: Deny would refuse.",
      "It goes by the installed policy, or else by the chart's defaults, and exits with 1 if it"
          + " finds any."
    },
    footerHeading = "%nExamples:%n",
    footer = {
      "  gpumon audit                  before turning Deny on",
      "  gpumon audit --kai-fractions  the same, where KAI or Run:ai runs"
    })
public final class AuditCommand implements Callable<Integer> {
  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @Spec
  CommandSpec spec;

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

  @Option(
      names = {"-o", "--output"},
      paramLabel = "FORMAT",
      description = "table (default) or json.")
  StatusCommand.Format format = StatusCommand.Format.TABLE;

  @Override
  public Integer call() {
    String only = namespace == null ? null : Arguments.namespace("--namespace", namespace);
    exempt.forEach(name -> Arguments.namespace("--exempt-namespace", name));
    List<Audit.Entry> found;
    try (KubernetesClient client = cluster.connect()) {
      ScopeOptions.requireNamespace(client, only);
      found = Audit.of(client, policy(client).and(exempt, kaiFractions), only);
    }
    PrintWriter out = spec.commandLine().getOut();
    if (format == StatusCommand.Format.JSON) {
      out.println(Documents.JSON.valueToTree(Map.of("workloads", found)).toPrettyString());
    } else if (found.isEmpty()) {
      out.println("Deny would refuse no workload that exists.");
    } else {
      Map<String, Function<Audit.Entry, @Nullable Object>> columns = new LinkedHashMap<>();
      columns.put("NAMESPACE", Audit.Entry::namespace);
      columns.put("WORKLOAD", Audit.Entry::workload);
      columns.put("REFUSED AT", entry -> entry.staysUp() ? "next edit" : "next start");
      columns.put("WHY", entry -> Text.sentence(String.join("; ", entry.objections())));
      Table.of(columns, found).wrapping().print(out);
      out.println(
          Cells.paragraph(
              "Deny would refuse "
                  + Cells.count(found.size(), "workload")
                  + ". What runs now keeps running. A next edit is one to its containers: it can"
                  + " still scale, restart and be deleted."));
    }
    return found.isEmpty() ? 0 : 1;
  }

  private Prevention policy(KubernetesClient client) {
    try {
      String installed =
          client.raw(
              "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/"
                  + Prevention.POLICY);
      if (installed != null) {
        return Prevention.of(Kube.SERIALIZATION.unmarshal(installed, JsonNode.class));
      }
      return new Prevention(Set.copyOf(Prevention.ALWAYS_SPARED), false)
          .and(
              Stream.concat(
                      Stream.of(
                          StoredGpuMonitoring.read(client)
                              .map(StoredGpuMonitoring::namespace)
                              .orElse("gpumon")),
                      Stream.ofNullable(ClusterPolicy.read(client))
                          .flatMap(stack -> Stream.ofNullable(stack.namespace())))
                  .toList(),
              false);
    } catch (KubernetesClientException e) {
      if (e.getCode() != 403) {
        throw e;
      }
      Main.warn(
          spec.commandLine().getErr(),
          "you may not read the policy's settings, so this goes by the chart's defaults");
      return new Prevention(Set.copyOf(Prevention.ALWAYS_SPARED), false);
    }
  }
}
