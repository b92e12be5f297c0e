package dev.gpumon.capacity.cli;

import dev.gpumon.api.namespacereport.GpuWait;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.base.kube.Metadata;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.ExitCodes;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.fleet.ListedPod;
import dev.gpumon.fleet.cli.NamespaceOption;
import dev.gpumon.fleet.cli.ScopeOptions;
import dev.gpumon.verdict.Workload;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code gpumon why}: explains one wait for GPUs, or lists them all. */
@Command(
    name = "why",
    description = {
      "Says why a pod or a workload waits for GPUs. With no name, it lists all that waits.",
      "It only explains, and evicts nothing."
    },
    footerHeading = "%nExamples:%n",
    footer = {
      "  gpumon why train-0 -n research  one pod",
      "  gpumon why                      all that waits, the longest first"
    })
public final class WhyCommand implements Callable<Integer> {
  private record Pod(Metadata metadata, ListedPod.Status status) {}

  @Mixin ClusterOptions cluster = new ClusterOptions();
  @Mixin NamespaceOption scope = new NamespaceOption();
  @Mixin Output output = new Output(Format.TABLE, Format.WIDE, Format.JSON);

  @Parameters(
      paramLabel = "NAME",
      arity = "0..1",
      description = "The name of a pod or a workload, such as train or Job/train.")
  @Nullable String name;

  @Override
  public Integer call() {
    String namespace = scope.namespace();
    if (name != null && !name.matches("([A-Za-z][A-Za-z0-9]{0,62}/)?[-A-Za-z0-9_.]{1,253}")) {
      throw new BadInputException(
          "'" + Text.printable(name, 80) + "' is not the name of a pod or a workload");
    }
    try (KubernetesClient client = cluster.connect()) {
      Instant now = Instant.now();
      Waits waits = Waits.read(client, SchedulingView.read(client, namespace), namespace, now);
      if (waits.all().isEmpty()) {
        ScopeOptions.requireNamespace(client, namespace);
      }
      waits.gaps().forEach(output::warn);
      List<GpuWait> shown = waits.all();
      String ifNone =
          waits.gaps().isEmpty()
              ? "Nothing waits for GPUs."
              : "Nothing that you can see waits for GPUs.";
      if (name != null) {
        String bare = name.replaceFirst("(?i)^pods?/", "");
        List<Pod> pods =
            bare.contains("/")
                ? List.of()
                : ResourceQuery.of("the pods", ApiPaths.core(namespace, "pods"), Pod.class)
                    .where("metadata.name=" + bare)
                    .listIfAllowed(client);
        shown = shown.stream().filter(wait -> isNamed(wait.subject(), bare, pods)).toList();
        ifNone =
            pods.stream()
                .findFirst()
                .map(WhyCommand::describe)
                .orElse(
                    "No pod or workload named "
                        + name
                        + " waits for GPUs. gpumon why lists those that do.");
      }
      print(new WaitListing(shown, now), waits.gaps(), ifNone);
      return shown.isEmpty() && !waits.gaps().isEmpty() ? ExitCodes.INCOMPLETE : ExitCodes.OK;
    }
  }

  private static boolean isNamed(GpuWait.Subject subject, String name, List<Pod> pods) {
    if (name.equals(subject.pod())
        || name.equalsIgnoreCase(subject.workload())
        || subject.workload().endsWith("/" + name)) {
      return true;
    }
    return pods.stream()
        .filter(pod -> pod.status().phase().equals("Pending"))
        .anyMatch(
            pod ->
                pod.metadata().namespace().equals(subject.namespace())
                    && Workload.of(pod.metadata()).id().equals(subject.workload()));
  }

  private static String describe(Pod pod) {
    String name = pod.metadata().namespace() + "/" + pod.metadata().name();
    if (!pod.status().phase().equals("Pending")) {
      return name + " does not wait: its phase is " + pod.status().phase() + ".";
    }
    return name
        + " asks for no GPU."
        + pod.status()
            .condition("PodScheduled")
            .filter(said -> !said.message().isEmpty())
            .map(said -> " The scheduler says: " + said.message())
            .orElse("");
  }

  private void print(WaitListing listing, List<String> gaps, String ifNone) {
    if (output.format() == Format.JSON) {
      listing.printJson(output, gaps);
    } else if (listing.waits().isEmpty()) {
      output.printParagraph(ifNone);
    } else if (name == null) {
      listing.printList(output);
    } else {
      listing.printInFull(output);
    }
  }
}
