package dev.gpumon.health.cli;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.HardwareHistory;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.RepairRequest;
import dev.gpumon.app.cli.Main;
import dev.gpumon.base.Text;
import dev.gpumon.base.Threads;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Durations;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.fleet.StoredNodeReport;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    name = "clear",
    description = {
      "Records a repair of a node's GPUs, and says what it cleared.",
      "It exits with 1 if something still fails, and with 3 if the node's agent has not answered."
    })
public final class ClearCommand implements Callable<Integer> {
  private static final int STILL_FAILS = 1;
  private static final int NO_ANSWER = 3;

  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @Spec
  CommandSpec spec;

  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Parameters(paramLabel = "NODE")
  String node = "";

  @Option(names = "--gpu", paramLabel = "N", description = "Only the GPU of this index.")
  @Nullable Integer gpu;

  @Option(
      names = "--note",
      paramLabel = "TEXT",
      description = "What was done. It is kept in the node's report.")
  String note = "";

  @Option(
      names = "--timeout",
      paramLabel = "D",
      description = "How long to wait for the node's agent (default: 45s).")
  String timeout = "45s";

  @Override
  public Integer call() {
    Duration patience = Durations.parse("--timeout", timeout);
    Arguments.checkNodeName(node);
    if (note.length() > RepairRequest.LONGEST_NOTE) {
      throw new BadInputException(
          "--note: longer than the limit of " + RepairRequest.LONGEST_NOTE + " characters");
    }
    try (KubernetesClient client = cluster.connect()) {
      NodeStatus before = read(client);
      List<GpuFault> faults = before.faults();
      if (faults == null) {
        throw new IllegalStateException(
            "the agent of "
                + node
                + ", or the CRD GpuNodeReport, is too old for this; see docs/install.md");
      }
      String uuid = gpu == null ? null : uuidOf(before, faults, gpu);
      List<GpuFault> meant =
          faults.stream().filter(fault -> uuid == null || uuid.equals(fault.gpuUuid())).toList();
      var request =
          new RepairRequest(
              UUID.randomUUID().toString(), uuid, meant.stream().map(GpuFault::id).toList(), note);
      client
          .resources(StoredNodeReport.Key.class)
          .withName(node)
          .patch(
              PatchContext.of(PatchType.JSON_MERGE),
              Kube.SERIALIZATION.asJson(
                  Map.of(
                      "metadata",
                      Map.of(
                          "annotations",
                          Map.of(RepairRequest.ANNOTATION, Kube.SERIALIZATION.asJson(request))))));
      if (!Threads.await(
          patience,
          () ->
              requireNonNullElse(read(client).past(), HardwareHistory.NONE).repairs().stream()
                  .anyMatch(done -> done.id().equals(request.id())))) {
        return Main.complain(
            spec.commandLine().getErr(),
            "the repair is recorded, but the agent of "
                + node
                + " has not answered within "
                + timeout
                + ". It acts on it once it runs.",
            NO_ANSWER);
      }
      return print(meant, before, read(client), spec.commandLine().getOut());
    }
  }

  private NodeStatus read(KubernetesClient client) {
    StoredNodeReport report =
        StoredNodeReport.WHOLE.where("metadata.name=" + node).list(client).stream()
            .findFirst()
            .orElseThrow(
                () ->
                    new BadInputException(
                        "node "
                            + node
                            + " has no GpuNodeReport; kubectl get gpunodereports lists those that"
                            + " do"));
    return Optional.ofNullable(report.status())
        .orElseThrow(
            () ->
                new IllegalStateException(
                    "the report of "
                        + node
                        + " cannot be read: "
                        + requireNonNullElse(report.flaw(), "it is empty")));
  }

  /**
   * The indexes shift when a GPU is lost, so the one that a fault was reported under comes first.
   */
  private String uuidOf(NodeStatus report, List<GpuFault> faults, int index) {
    return Stream.concat(
            faults.stream()
                .filter(fault -> Objects.equals(fault.gpuIndex(), index))
                .flatMap(fault -> Stream.ofNullable(fault.gpuUuid())),
            report.gpus().stream()
                .filter(each -> each.index() == index)
                .map(NodeStatus.GpuSummary::uuid))
        .findFirst()
        .orElseThrow(
            () ->
                new BadInputException(
                    "--gpu: "
                        + node
                        + " has no GPU "
                        + index
                        + "; it has "
                        + report.gpus().stream().map(NodeStatus.GpuSummary::index).toList()));
  }

  private int print(List<GpuFault> meant, NodeStatus before, NodeStatus after, PrintWriter out) {
    List<GpuFault> standing = requireNonNullElse(after.faults(), List.of());
    List<GpuFault> cleared =
        meant.stream()
            .filter(fault -> standing.stream().noneMatch(each -> each.id().equals(fault.id())))
            .toList();
    out.println(
        "The repair of "
            + (gpu == null ? "" : "GPU " + gpu + " on ")
            + node
            + " is recorded."
            + (cleared.isEmpty() ? " It cleared no fault." : ""));
    cleared.forEach(fault -> out.println("Cleared: " + Text.printable(fault.message())));
    before.failedChecks().stream()
        .filter(
            check ->
                after.failedChecks().stream()
                    .noneMatch(still -> still.check().equals(check.check())))
        .forEach(
            check ->
                out.println(
                    "Accepted as it is now: "
                        + check.check()
                        + ": "
                        + Text.printable(check.reason())));
    List<String> failing =
        Stream.concat(
                standing.stream().map(GpuFault::message),
                after.failedChecks().stream().map(check -> check.check() + ": " + check.reason()))
            .toList();
    failing.forEach(what -> out.println("Still fails: " + Text.printable(what)));
    after.blindSpots().forEach(spot -> out.println("Not seen: " + Text.printable(spot.message())));
    if (failing.isEmpty()) {
      out.println(after.blindSpots().isEmpty() ? "Nothing fails." : "Nothing that is seen fails.");
    }
    return failing.isEmpty() ? 0 : STILL_FAILS;
  }
}
