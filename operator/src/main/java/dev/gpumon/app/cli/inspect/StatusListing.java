package dev.gpumon.app.cli.inspect;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.Names;
import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.nodereport.NodeStatus.Coverage;
import dev.gpumon.api.settings.InstallMode;
import dev.gpumon.app.cli.install.WithoutExporter;
import dev.gpumon.app.operator.status.Statuses;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Table;
import dev.gpumon.exporter.operator.ExporterPlanner;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.fleet.StoredNodeReport;
import dev.gpumon.fleet.cli.ClusterView;
import dev.gpumon.fleet.cli.OperatorLiveness;
import dev.gpumon.health.cli.NodeListing;
import dev.gpumon.illegal.cli.ExemptionListing;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.PrintWriter;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What status prints. Nodes and findings are read afresh, so they are true even while the operator
 * is down.
 *
 * @param operatorTrouble why the operator is taken not to run
 */
public record StatusListing(ClusterView view, Optional<String> operatorTrouble, Instant now) {

  /** These conditions only repeat what is read afresh, or another condition. */
  private static final Set<String> REPEATS =
      Set.of("Ready", "GpuNodesFound", "FullCoverage", "IllegalProcesses", "NodesHealthy");

  /** These are wrong when true. Any other is wrong when false. */
  private static final Set<String> ALARMS = Set.of("Stalled", "Reconciling");

  /** Something that is wrong, and what to do about it. */
  public record Problem(String reason, String message, String action) {}

  static StatusListing read(KubernetesClient client) {
    ClusterView view = ClusterView.read(client, StoredNodeReport.WHOLE, null);
    return new StatusListing(
        view, OperatorLiveness.trouble(client, view.resource().namespace()), Instant.now());
  }

  /** The worst first. */
  public List<Problem> problems() {
    List<Problem> problems = new ArrayList<>();
    operatorTrouble.ifPresent(
        why ->
            problems.add(
                new Problem(
                    "OperatorDown",
                    "The operator is not running: " + why + ".",
                    "Look at Deployment " + Names.OPERATOR + ".")));
    Fleet fleet = view.fleet();
    List<String> sick =
        NodeListing.of(view, now).rows().stream()
            .filter(row -> row.health() == CheckResult.Result.FAIL)
            .map(NodeListing.Row::node)
            .toList();
    if (!sick.isEmpty()) {
      problems.add(
          new Problem(
              "NodesUnhealthy",
              "Health checks fail on " + Text.some(sick) + ".",
              "gpumon nodes --problems says why, and what to do."));
    }
    if (fleet.nodes().isEmpty()) {
      problems.add(
          new Problem(
              "NoGpuNodes",
              "No GPU node was found.",
              "Set spec.agent.nodeSelector to a label of your GPU nodes."));
    } else if (!fleet.blindSpots().isEmpty()) {
      problems.add(
          new Problem(
              "BlindSpots",
              "Not fully seen: " + Text.some(fleet.blindSpots()) + ".",
              "gpumon nodes --problems lists them all."));
    }
    int illegal = requireNonNullElse(fleet.illegalProcesses(), 0);
    if (illegal > 0) {
      problems.add(
          new Problem(
              "IllegalProcesses",
              "GPUs are used without a grant, by " + Cells.count(illegal, "process") + ".",
              "gpumon ps names each, with its fix."));
    }
    conditions().stream()
        .filter(
            each ->
                !REPEATS.contains(each.getType())
                    && !ExporterPlanner.LEFT_ALONE.contains(
                        requireNonNullElse(each.getReason(), ""))
                    && (ALARMS.contains(each.getType()) ? "True" : "False")
                        .equals(each.getStatus()))
        .forEach(
            each ->
                problems.add(
                    new Problem(
                        each.getType(),
                        each.getType()
                            + " is "
                            + each.getStatus()
                            + ": "
                            + Text.printable(requireNonNullElse(each.getMessage(), ""), 600),
                        lacksExporter(each) ? WithoutExporter.list().sentence() : "")));
    List<String> expired = expiredExemptions();
    if (!expired.isEmpty()) {
      problems.add(
          new Problem(
              "ExemptionsExpired",
              "Expired exemptions: " + String.join(", ", expired) + ".",
              "Remove them from spec.illegalProcesses.exemptions, or renew them."));
    }
    return problems;
  }

  private static boolean lacksExporter(Condition condition) {
    return ExporterPlanner.ABSENT.contains(requireNonNullElse(condition.getReason(), ""));
  }

  /**
   * Why the install does not do its job, if so. A sick GPU or one node that is down is no such
   * reason.
   */
  Optional<String> failure() {
    Fleet fleet = view.fleet();
    Optional<Condition> ready = Statuses.find(view.resource().status(), "Ready");
    if (operatorTrouble.isPresent() || !current() || ready.isEmpty()) {
      return Optional.of("the operator is not running, or has not acted on the spec");
    }
    if (!ready.get().getStatus().equals("True")) {
      return Optional.of("the GpuMonitoring is not Ready");
    }
    return fleet.count(Coverage.NONE) == fleet.nodes().size()
        ? Optional.of("no GPU node is seen")
        : Optional.empty();
  }

  private List<String> expiredExemptions() {
    try {
      ExemptionListing rules = ExemptionListing.of(view, now);
      return rules.rows().stream().filter(rules::expired).map(ExemptionListing.Row::name).toList();
    } catch (BadInputException e) {
      // The condition Stalled names the mistake.
      return List.of();
    }
  }

  private List<Condition> conditions() {
    return Optional.ofNullable(view.resource().status())
        .map(GpuMonitoringStatus::conditions)
        .orElse(List.of());
  }

  private boolean current() {
    GpuMonitoringStatus status = view.resource().status();
    return operatorTrouble.isEmpty()
        && status != null
        && Objects.equals(status.observedGeneration(), view.resource().generation());
  }

  public void print(PrintWriter out) {
    List<Problem> problems = problems();
    problems.forEach(
        problem -> out.println(Cells.paragraph(problem.message() + " " + problem.action())));
    if (problems.isEmpty()) {
      out.println(
          current() && conditions().stream().noneMatch(each -> "Unknown".equals(each.getStatus()))
              ? "Nothing is wrong."
              : "No problem is known, but not everything below is known.");
    }
    out.println();
    summary().wrapping().print(out);
    out.println();
    if (!current()) {
      out.println(
          operatorTrouble.isPresent()
              ? "The conditions are what the operator last wrote, and may no longer hold."
              : "The operator has not acted on the current spec yet.");
    }
    if (!conditions().isEmpty()) {
      Set<String> told = problems.stream().map(Problem::reason).collect(toSet());
      var table = new Table();
      table.row("CONDITION", "STATUS", "MESSAGE");
      conditions()
          .forEach(
              each ->
                  table.row(
                      each.getType(),
                      (operatorTrouble.isPresent() ? "was " : "") + each.getStatus(),
                      told.contains(each.getType()) && !REPEATS.contains(each.getType())
                          ? "See above."
                          : Text.printable(requireNonNullElse(each.getMessage(), ""), 600)));
      table.wrapping().print(out);
    }
  }

  private Table summary() {
    Fleet fleet = view.fleet();
    Integer illegal = fleet.illegalProcesses();
    boolean whole = !fleet.nodes().isEmpty() && fleet.blindSpots().isEmpty();
    var summary = new Table();
    summary.row(
        "GPU nodes",
        "%d: %d fully seen, %d partly, %d not at all"
            .formatted(
                fleet.nodes().size(),
                fleet.count(Coverage.FULL),
                fleet.count(Coverage.PARTIAL),
                fleet.count(Coverage.NONE)));
    summary.row("GPUs", fleet.gpus());
    summary.row(
        "Illegal processes",
        illegal == null
            ? "not known"
            : illegal
                + (whole ? "" : " on what is seen")
                + (illegal > 0 ? "; gpumon ps lists them" : ""));
    if (!fleet.nodes().isEmpty()) {
      summary.row("The bypass", openness());
    }
    GpuMonitoringStatus status = view.resource().status();
    if (status != null && status.version() != null) {
      summary.row(
          "gpumon",
          status.version()
              + (InstallMode.Observe.name().equals(status.mode())
                  ? ", in the mode Observe: it raises no alert or Event, and changes no exporter or"
                      + " Node"
                  : ""));
    }
    if (status != null && status.exporter() != null && status.exporter().version() != null) {
      summary.row(
          "dcgm-exporter", status.exporter().version() + " in " + status.exporter().namespace());
    }
    return summary;
  }

  private String openness() {
    return NodeListing.of(view, now).byOpenness().entrySet().stream()
        .map(
            group ->
                group.getKey().words()
                    + " on "
                    + Cells.count(group.getValue().size(), "node")
                    + group.getValue().stream()
                        .flatMap(row -> Stream.ofNullable(row.openness().file()))
                        .findFirst()
                        .map(file -> " (" + file + ")")
                        .orElse(""))
        .collect(joining("; ", "NVIDIA_VISIBLE_DEVICES grants a GPU: ", ""));
  }

  ObjectNode json() {
    Fleet fleet = view.fleet();
    ObjectNode root = Documents.JSON.createObjectNode();
    root.putPOJO("problems", problems()).put("operatorRunning", operatorTrouble.isEmpty());
    root.putObject("nodes")
        .put("total", fleet.nodes().size())
        .put("fullySeen", fleet.count(Coverage.FULL))
        .put("partlySeen", fleet.count(Coverage.PARTIAL))
        .put("notSeen", fleet.count(Coverage.NONE));
    root.put("gpus", fleet.gpus()).put("illegalProcesses", fleet.illegalProcesses());
    ObjectNode open = root.putObject("visibleDevices");
    NodeListing.of(view, now)
        .byOpenness()
        .forEach((level, nodes) -> open.put(level.name(), nodes.size()));
    root.set("exporter", view.resource().object().path("status").get("exporter"));
    root.set("version", view.resource().object().path("status").get("version"));
    root.set("mode", view.resource().object().path("status").get("mode"));
    root.putPOJO(
        "offWithoutExporter",
        conditions().stream().anyMatch(StatusListing::lacksExporter)
            ? WithoutExporter.list()
            : null);
    root.put("conditionsCurrent", current()).putPOJO("conditions", conditions());
    return root;
  }
}
