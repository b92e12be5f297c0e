package dev.gpumon.health.cli;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.HardwareHistory;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.RepairRequest;
import dev.gpumon.base.Text;
import dev.gpumon.base.Threads;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Durations;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.base.terminal.ExitCodes;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.fleet.StoredNodeReport;
import dev.gpumon.reconcile.Result;
import io.fabric8.kubernetes.api.model.authentication.SelfSubjectReview;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/**
 * {@code gpumon clear}: records a repair as an annotation on the node's report, and waits until the
 * node's agent has acted on it.
 */
@Command(
    name = "clear",
    description = {
      "Records a repair of a node's GPUs, and says what it cleared.",
      "It exits with 1 if something still fails, and with 3 if the node's agent has not answered."
    })
public final class ClearCommand implements Callable<Integer> {
  @Mixin ClusterOptions cluster = new ClusterOptions();
  @Mixin Output output = new Output();

  @Parameters(paramLabel = "NODE")
  String node = "";

  @Option(names = "--gpu", paramLabel = "N", description = "Only the GPU of this index.")
  @Nullable Integer gpu;

  @Option(
      names = "--note",
      paramLabel = "TEXT",
      description =
          "What was done. It is kept in the card's history, but not on the vendor's page.")
  String note = "";

  @Option(
      names = "--timeout",
      paramLabel = "D",
      description = "How long to wait for the node's agent (default: 45s).")
  String timeout = "45s";

  @Override
  public Integer call() {
    Duration agentTimeout = Durations.parse("--timeout", timeout);
    Arguments.checkNodeName(node);
    if (note.length() > RepairRequest.LONGEST_NOTE) {
      throw new BadInputException(
          "--note: longer than the limit of " + RepairRequest.LONGEST_NOTE + " characters");
    }
    try (KubernetesClient client = cluster.connect()) {
      NodeStatus before = readReport(client);
      List<GpuFault> faults = requireFaults(before);
      String uuid = gpu == null ? null : uuidOf(before, faults, gpu);
      List<GpuFault> repaired =
          faults.stream().filter(fault -> uuid == null || uuid.equals(fault.gpuUuid())).toList();
      List<String> faultIds = repaired.stream().map(GpuFault::id).toList();
      var request =
          new RepairRequest(UUID.randomUUID().toString(), uuid, faultIds, note, userName(client));
      store(client, request);
      if (!Threads.await(agentTimeout, () -> isAnswered(client, request))) {
        return output.fail(
            ExitCodes.INCOMPLETE,
            "the repair is recorded, but the agent of %s has not answered within %s. It acts on it once it runs."
                .formatted(node, timeout));
      }
      NodeStatus after = readReport(client);
      printWhatCleared(repaired, before, after);
      return printWhatIsLeft(after);
    }
  }

  private static @Nullable String userName(KubernetesClient client) {
    return Result.of(
            () ->
                client
                    .resource(new SelfSubjectReview())
                    .create()
                    .getStatus()
                    .getUserInfo()
                    .getUsername())
        .known()
        .orElse(null);
  }

  private NodeStatus readReport(KubernetesClient client) {
    List<StoredNodeReport> found =
        StoredNodeReport.WHOLE.where("metadata.name=" + node).list(client);
    if (found.isEmpty()) {
      throw new BadInputException(
          "node " + node + " has no GpuNodeReport; kubectl get gpunodereports lists those that do");
    }
    StoredNodeReport report = found.get(0);
    NodeStatus status = report.status();
    if (status == null) {
      throw new IllegalStateException(
          "the report of "
              + node
              + " cannot be read: "
              + requireNonNullElse(report.error(), "it is empty"));
    }
    return status;
  }

  private List<GpuFault> requireFaults(NodeStatus report) {
    List<GpuFault> faults = report.faults();
    if (faults == null) {
      throw new IllegalStateException(
          "the agent of "
              + node
              + ", or the CRD GpuNodeReport, is too old for this; see docs/upgrade.md");
    }
    return faults;
  }

  private void store(KubernetesClient client, RepairRequest request) {
    var annotations = Map.of(RepairRequest.ANNOTATION, Kube.SERIALIZATION.asJson(request));
    String patch =
        Kube.SERIALIZATION.asJson(Map.of("metadata", Map.of("annotations", annotations)));
    client
        .resources(StoredNodeReport.Key.class)
        .withName(node)
        .patch(PatchContext.of(PatchType.JSON_MERGE), patch);
  }

  /** The agent answers by listing the repair in its report. */
  private boolean isAnswered(KubernetesClient client, RepairRequest request) {
    HardwareHistory history = requireNonNullElse(readReport(client).past(), HardwareHistory.NONE);
    return history.repairs().stream().anyMatch(repair -> repair.id().equals(request.id()));
  }

  /**
   * Finds the GPU of this index. Indexes shift when a GPU is lost, so the index that a fault was
   * reported under counts before the present ones.
   */
  private String uuidOf(NodeStatus report, List<GpuFault> faults, int index) {
    Stream<String> ofFaults =
        faults.stream()
            .filter(fault -> Objects.equals(fault.gpuIndex(), index))
            .flatMap(fault -> Stream.ofNullable(fault.gpuUuid()));
    Stream<String> ofPresentGpus =
        report.gpus().stream()
            .filter(each -> each.index() == index)
            .map(NodeStatus.GpuSummary::uuid);
    List<Integer> indexes = report.gpus().stream().map(NodeStatus.GpuSummary::index).toList();
    return Stream.concat(ofFaults, ofPresentGpus)
        .findFirst()
        .orElseThrow(
            () ->
                new BadInputException(
                    "--gpu: " + node + " has no GPU " + index + "; it has " + indexes));
  }

  private void printWhatCleared(List<GpuFault> repaired, NodeStatus before, NodeStatus after) {
    Set<String> remainingFaults = faultsOf(after).stream().map(GpuFault::id).collect(toSet());
    List<GpuFault> cleared =
        repaired.stream().filter(fault -> !remainingFaults.contains(fault.id())).toList();
    String what = gpu == null ? node : "GPU " + gpu + " on " + node;
    output.println(
        "The repair of "
            + what
            + " is recorded."
            + (cleared.isEmpty() ? " It cleared no fault." : ""));
    // A fault's second sentence says what to do, and that is now done.
    cleared.forEach(fault -> printItem("Cleared", Text.firstSentence(fault.message())));

    for (CheckResult check : before.failedChecks()) {
      if (after.failedChecks().stream().noneMatch(still -> still.check().equals(check.check()))) {
        printItem("Accepted as it is now: " + check.check(), check.reason());
      }
    }
  }

  /** Returns the exit code. */
  private int printWhatIsLeft(NodeStatus report) {
    List<String> failing = new ArrayList<>();
    faultsOf(report).forEach(fault -> failing.add(fault.message()));
    report.failedChecks().forEach(check -> failing.add(check.check() + ": " + check.reason()));
    failing.forEach(what -> printItem("Still fails", what));
    report.blindSpots().forEach(spot -> printItem("Not seen", spot.message()));
    if (!failing.isEmpty()) {
      return ExitCodes.NEGATIVE;
    }
    output.println(
        report.blindSpots().isEmpty() ? "Nothing fails." : "Nothing that is seen fails.");
    return ExitCodes.OK;
  }

  private void printItem(String label, String text) {
    output.println(label + ": " + Text.printable(text));
  }

  private static List<GpuFault> faultsOf(NodeStatus report) {
    return requireNonNullElse(report.faults(), List.of());
  }
}
