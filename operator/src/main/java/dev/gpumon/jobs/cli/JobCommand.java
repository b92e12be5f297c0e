package dev.gpumon.jobs.cli;

import dev.gpumon.base.Text;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.ExitCodes;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.fleet.cli.NamespaceOption;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.Optional;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code gpumon job}: finds one job's report, and prints it as text, JSON or a page. */
@Command(
    name = "job",
    description = "Says how a job used its GPUs, what slowed or ended it, and what to try.",
    footerHeading = "%nExamples:%n",
    footer = {
      "  gpumon job pretrain -n research                     its latest run",
      "  gpumon job pretrain -n research -o html > job.html  a page with charts"
    })
public final class JobCommand implements Callable<Integer> {
  @Mixin ClusterOptions cluster = new ClusterOptions();
  @Mixin NamespaceOption scope = new NamespaceOption();
  @Mixin Output output = new Output(Format.TEXT, Format.JSON, Format.HTML);

  @Parameters(
      paramLabel = "NAME",
      description =
          "The name of a workload, such as train or Job/train, of one of its pods, or of its"
              + " report.")
  String name = "";

  @Override
  public Integer call() {
    String namespace = scope.namespace();
    JobFinder.Found found;
    Optional<String> newerRun;
    try (KubernetesClient client = cluster.connect()) {
      var finder = new JobFinder(client, namespace);
      found = ReportAccess.explained(namespace, () -> finder.find(name));
      newerRun =
          found.report().metadata().name().equals(name)
              ? Optional.empty()
              : finder.newerRun(found.report());
    }
    JobView job = JobView.of(found.report());
    switch (output.format()) {
      case JSON -> output.printJson(JobJson.of(job));
      case HTML -> new JobPage(job).print(output);
      default -> new JobText(job).print(output);
    }
    newerRun.ifPresent(output::warn);
    if (newerRun.isEmpty() && !found.earlierRuns().isEmpty()) {
      output.warn(
          "this is its latest run. For an earlier one, give its report's name: "
              + Text.some(found.earlierRuns()));
    }
    return ExitCodes.OK;
  }
}
