package dev.gpumon.app.cli.inspect;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.api.monitoring.GpuMonitoringFile;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.app.cli.HostOptions;
import dev.gpumon.app.cli.Main;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.terminal.Table;
import dev.gpumon.node.Inspector;
import dev.gpumon.node.JudgedProcess;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.GpuProcess;
import dev.gpumon.node.gpu.GuardedSource;
import dev.gpumon.node.proc.ProcessTable;
import dev.gpumon.node.smi.SmiXml;
import dev.gpumon.node.workloads.SavedWorkloads;
import dev.gpumon.node.workloads.Workloads;
import dev.gpumon.verdict.Judgement;
import dev.gpumon.verdict.Owner;
import dev.gpumon.verdict.PodFacts;
import dev.gpumon.verdict.Verdict;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "scan",
    description = "Judges this node's GPU processes once, with no grace period.",
    exitCodeListHeading = "Exit codes:%n",
    exitCodeList = {
      "0:no illegal process, and everything was seen",
      "1:a process is illegal",
      "2:bad input",
      "3:none is illegal, but not everything was seen",
      "4:the scan itself failed"
    })
public final class ScanCommand implements Callable<Integer> {
  enum Format {
    TABLE,
    JSON
  }

  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @Spec
  CommandSpec spec;

  @Mixin HostOptions host = new HostOptions();

  @Option(
      names = "--nvidia-smi-xml",
      paramLabel = "FILE",
      description = "The output of nvidia-smi -q -x, in place of the driver.")
  @Nullable Path xml;

  @Option(
      names = "--pods",
      paramLabel = "FILE",
      description =
          "All of this node's pods, from kubectl get pods -A -o json (or yaml). It may also hold"
              + " ResourceClaims and ResourceSlices.")
  @Nullable Path pods;

  @Option(
      names = "--pod-resources",
      paramLabel = "FILE",
      description = "The kubelet's PodResources List reply, as JSON.")
  @Nullable Path podResources;

  @Option(names = "--config", paramLabel = "FILE", description = "A GpuMonitoring.")
  @Nullable Path config;

  @Option(
      names = {"-o", "--output"},
      paramLabel = "FORMAT",
      description = "table (default) or json.")
  Format format = Format.TABLE;

  @Override
  public Integer call() {
    AgentConfig settings =
        AgentConfig.of(config == null ? GpuMonitoring.of(null) : GpuMonitoringFile.read(config));
    NodeView view;
    try (Inspector inspector = inspector()) {
      view = inspector.look(settings, Instant.now(), null);
    }
    List<String> gaps =
        new ArrayList<>(
            view.sources().stream()
                .flatMap(source -> Stream.ofNullable(source.problem()))
                .toList());
    long unknown = count(view, Verdict.UNKNOWN);
    if (unknown > 0) {
      gaps.add(unknown + " of " + view.processes().size() + " processes could not be judged");
    }
    PrintWriter out = spec.commandLine().getOut();
    if (format == Format.JSON) {
      out.println(json(view, gaps).toPrettyString());
    } else if (!view.blind()) {
      table(view, out);
    }
    gaps.forEach(gap -> Main.warn(spec.commandLine().getErr(), "coverage is incomplete: " + gap));
    return count(view, Verdict.ILLEGAL) > 0 ? 1 : gaps.isEmpty() ? 0 : 3;
  }

  private Inspector inspector() {
    if (xml != null && host.library != null) {
      throw new BadInputException("give --nvml-library or --nvidia-smi-xml, not both");
    }
    if (host.library != null && !Files.isRegularFile(host.library)) {
      throw new BadInputException("--nvml-library: " + host.library + ": no such file");
    }
    ProcessTable table = host.processes();
    Workloads workloads = SavedWorkloads.read(pods, podResources);
    Duration patience = Duration.ofSeconds(30);
    if (xml == null) {
      return new Inspector(host.drivers(patience), table, workloads, true, process -> true);
    }
    // A capture may be from another day or machine, where the same PID was someone else.
    Predicate<GpuProcess> sameProgram =
        process ->
            host.procRoot != null
                || (process.program() != null
                    && table.proc().runs(process.pid(), process.program()));
    return new Inspector(
        List.of(new GuardedSource(SmiXml.read(xml), patience)),
        table,
        workloads,
        false,
        sameProgram);
  }

  private static long count(NodeView view, Verdict verdict) {
    return view.processes().stream().filter(each -> each.judgement().verdict() == verdict).count();
  }

  private static ObjectNode json(NodeView view, List<String> gaps) {
    ObjectNode root = JsonNodeFactory.instance.objectNode();
    ArrayNode processes = root.putArray("processes");
    for (JudgedProcess each : view.processes()) {
      PodFacts pod = each.pod();
      PodFacts.Container container = each.container();
      Judgement judgement = each.judgement();
      processes
          .addObject()
          .put("pid", each.process().pid())
          .put("gpuUuid", each.gpu().uuid())
          .put("name", each.name())
          .put("type", each.process().type())
          .put("usedMemoryBytes", each.process().usedMemoryBytes())
          .put("namespace", pod == null ? null : pod.namespace())
          .put("pod", pod == null ? null : pod.name())
          .put("container", container == null ? null : container.name())
          .put("verdict", judgement.verdict().id())
          .put("reason", judgement.reason().id())
          .put("message", judgement.message())
          .put("gpuIndex", each.gpu().index())
          .put("gpuInstance", each.process().device().gpuInstance())
          .put("owner", each.owner() instanceof Owner.Unreadable ? null : each.owner().describe())
          .put("slurmJob", each.slurmJob())
          .put("gpuHolder", each.gpuHolder())
          .put("fix", judgement.illegal() ? judgement.reason().fix() : null);
    }
    gaps.forEach(root.putArray("blindSpots")::add);
    return root;
  }

  private static void table(NodeView view, PrintWriter out) {
    if (view.processes().isEmpty()) {
      out.println(
          "No process is listed on "
              + view.gpus().size()
              + (view.gpus().size() == 1 ? " GPU." : " GPUs."));
      return;
    }
    var table = new Table();
    table.row("GPU", "PID", "NAME", "TYPE", "MEMORY", "OWNER", "VERDICT", "REASON");
    for (JudgedProcess each : view.processes()) {
      Long memory = each.process().usedMemoryBytes();
      table.row(
          each.gpu().index(),
          each.process().pid(),
          each.name(),
          each.process().type(),
          memory == null ? null : (memory >> 20) + " MiB",
          each.owner().describe(),
          each.judgement().verdict().id(),
          each.judgement().reason().id());
    }
    table.print(out);
    List<String> advice =
        view.processes().stream()
            .map(JudgedProcess::judgement)
            .filter(judgement -> judgement.illegal() || judgement.verdict() == Verdict.UNKNOWN)
            .map(
                judgement ->
                    Text.printable(
                            judgement.reason().id()
                                + ": "
                                + judgement.message()
                                + ". "
                                + judgement.reason().fix())
                        .strip())
            .distinct()
            .toList();
    if (!advice.isEmpty()) {
      out.println();
      advice.forEach(out::println);
    }
  }
}
