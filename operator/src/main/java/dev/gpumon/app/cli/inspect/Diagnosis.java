package dev.gpumon.app.cli.inspect;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.Names;
import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.NodeStatus.Coverage;
import dev.gpumon.app.cli.install.WithoutExporter;
import dev.gpumon.app.operator.status.Statuses;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.exporter.operator.ExporterPlanner;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.fleet.StoredNodeReport;
import dev.gpumon.fleet.cli.ClusterView;
import dev.gpumon.fleet.cli.OperatorLiveness;
import dev.gpumon.health.cli.NodeListing;
import dev.gpumon.illegal.cli.ExemptionListing;
import dev.gpumon.observability.operator.MonitorPlanner;
import dev.gpumon.observability.operator.RulesPlanner;
import dev.gpumon.reconcile.ConditionUpdate;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Works out what is wrong with an install, for gpumon status and the bundle. It reads the nodes'
 * reports itself, so what it says of nodes and findings is true even while the operator is down.
 *
 * @param operatorError why the operator seems not to run; empty if it runs
 */
record Diagnosis(ClusterView view, Optional<String> operatorError, Instant now) {
  private static final int MAX_MESSAGE_LENGTH = 600;

  /** These conditions only repeat what we read from the reports, or another condition. */
  private static final Set<String> REDUNDANT =
      Set.of("Ready", "GpuNodesFound", "FullCoverage", "IllegalProcesses", "NodesHealthy");

  /** These conditions show a problem when they are true. Any other does when it is false. */
  private static final Set<String> BAD_WHEN_TRUE = Set.of("Stalled", "Reconciling");

  /** Something that is wrong, and what to do about it. It is printed as JSON. */
  record Problem(String reason, String message, String action) {}

  static Diagnosis read(KubernetesClient client) {
    ClusterView view = ClusterView.read(client, StoredNodeReport.WHOLE, null);
    return new Diagnosis(
        view, OperatorLiveness.whyNotRunning(client, view.resource().namespace()), Instant.now());
  }

  /** Returns the problems, the worst first. */
  List<Problem> problems() {
    List<Problem> problems = new ArrayList<>();
    operatorDown().ifPresent(problems::add);
    unhealthyNodes().ifPresent(problems::add);
    missingCoverage().ifPresent(problems::add);
    illegalProcesses().ifPresent(problems::add);
    conditions().stream()
        .filter(Diagnosis::isProblem)
        .map(Diagnosis::toProblem)
        .forEach(problems::add);
    expiredExemptions().ifPresent(problems::add);
    return problems;
  }

  private Optional<Problem> operatorDown() {
    return operatorError.map(
        error ->
            new Problem(
                "OperatorDown",
                "The operator is not running: " + error + ".",
                "Look at Deployment " + Names.OPERATOR + "."));
  }

  private Optional<Problem> unhealthyNodes() {
    List<String> unhealthy =
        NodeListing.of(view, now).rows().stream()
            .filter(row -> row.health() == CheckResult.Result.FAIL)
            .map(NodeListing.Row::node)
            .toList();
    if (unhealthy.isEmpty()) {
      return Optional.empty();
    }
    return Optional.of(
        new Problem(
            "NodesUnhealthy",
            "Health checks fail on " + Text.some(unhealthy) + ".",
            "gpumon nodes --problems says why, and what to do."));
  }

  private Optional<Problem> missingCoverage() {
    Fleet fleet = view.fleet();
    if (fleet.nodes().isEmpty()) {
      return Optional.of(
          new Problem(
              "NoGpuNodes",
              "No GPU node was found.",
              "Set spec.agent.nodeSelector to a label of your GPU nodes."));
    }
    if (fleet.blindSpots().isEmpty()) {
      return Optional.empty();
    }
    return Optional.of(
        new Problem(
            "BlindSpots",
            "Not fully seen: " + Text.some(fleet.blindSpots()) + ".",
            "gpumon nodes --problems lists them all."));
  }

  private Optional<Problem> illegalProcesses() {
    int count = requireNonNullElse(view.fleet().illegalProcesses(), 0);
    if (count <= 0) {
      return Optional.empty();
    }
    return Optional.of(
        new Problem(
            "IllegalProcesses",
            "GPUs are used without a grant, by " + Cells.count(count, "process") + ".",
            "gpumon ps names each, with its fix."));
  }

  private Optional<Problem> expiredExemptions() {
    ExemptionListing rules;
    try {
      rules = ExemptionListing.of(view, now);
    } catch (BadInputException e) {
      // The condition Stalled already names the rule that is not valid.
      return Optional.empty();
    }
    List<String> expired =
        rules.rows().stream().filter(rules::expired).map(ExemptionListing.Row::name).toList();
    if (expired.isEmpty()) {
      return Optional.empty();
    }
    return Optional.of(
        new Problem(
            "ExemptionsExpired",
            "Expired exemptions: " + String.join(", ", expired) + ".",
            "Remove them from spec.illegalProcesses.exemptions, or renew them."));
  }

  /** Returns whether {@link #problems} quotes this condition. */
  static boolean isProblem(Condition condition) {
    String badStatus = BAD_WHEN_TRUE.contains(condition.getType()) ? "True" : "False";
    return badStatus.equals(condition.getStatus())
        && !REDUNDANT.contains(condition.getType())
        && !ExporterPlanner.LEFT_ALONE.contains(reasonOf(condition))
        && !isAboutAnOptionalNeighbour(condition);
  }

  /** Returns whether a condition is not known, and could hide a problem. */
  static boolean isInDoubt(Condition condition) {
    return "Unknown".equals(condition.getStatus()) && !isAboutAnOptionalNeighbour(condition);
  }

  /** An install with no exporter and no Prometheus Operator is a normal one. */
  private static boolean isAboutAnOptionalNeighbour(Condition condition) {
    boolean ofPrometheus =
        Set.of(MonitorPlanner.SELECTED, RulesPlanner.SELECTED).contains(condition.getType());
    return saysExporterIsAbsent(condition)
        || (ofPrometheus && reasonOf(condition).equals(ConditionUpdate.CRD_MISSING));
  }

  private static Problem toProblem(Condition condition) {
    return new Problem(
        condition.getType(),
        condition.getType() + " is " + condition.getStatus() + ": " + messageOf(condition),
        /* action= */ "");
  }

  static String messageOf(Condition condition) {
    return Text.printable(requireNonNullElse(condition.getMessage(), ""), MAX_MESSAGE_LENGTH);
  }

  private static String reasonOf(Condition condition) {
    return requireNonNullElse(condition.getReason(), "");
  }

  private static boolean saysExporterIsAbsent(Condition condition) {
    return ExporterPlanner.ABSENT.contains(reasonOf(condition));
  }

  /** What is off for want of an exporter, going by the fleet's cards. Empty if there is one. */
  Optional<WithoutExporter> withoutExporter() {
    if (conditions().stream().noneMatch(Diagnosis::saysExporterIsAbsent)) {
      return Optional.empty();
    }
    List<NodeStatus.GpuSummary> cards =
        view.fleet().nodes().stream()
            .flatMap(node -> Stream.ofNullable(node.report()))
            .flatMap(report -> report.gpus().stream())
            .toList();
    boolean allHaveGpm =
        !cards.isEmpty() && cards.stream().allMatch(card -> Boolean.TRUE.equals(card.gpm()));
    return Optional.of(WithoutExporter.on(allHaveGpm));
  }

  /**
   * Returns why the install does not do its job, or empty if it does. A broken GPU, or one node
   * that is down, is no failure of the install.
   */
  Optional<String> failure() {
    Optional<Condition> ready = Statuses.find(view.resource().status(), "Ready");
    if (!conditionsAreCurrent() || ready.isEmpty()) {
      return Optional.of("the operator is not running, or has not acted on the spec");
    }
    if (!ready.get().getStatus().equals("True")) {
      return Optional.of("the GpuMonitoring is not Ready");
    }
    Fleet fleet = view.fleet();
    return fleet.count(Coverage.NONE) == fleet.nodes().size()
        ? Optional.of("no GPU node is seen")
        : Optional.empty();
  }

  List<Condition> conditions() {
    return Optional.ofNullable(view.resource().status())
        .map(GpuMonitoringStatus::conditions)
        .orElse(List.of());
  }

  boolean operatorRuns() {
    return operatorError.isEmpty();
  }

  /** Returns whether a running operator has written the conditions for the latest spec. */
  boolean conditionsAreCurrent() {
    GpuMonitoringStatus status = view.resource().status();
    return operatorRuns()
        && status != null
        && Objects.equals(status.observedGeneration(), view.resource().generation());
  }
}
