package dev.gpumon.app.cli.install;

import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeMarks.Cordon;
import dev.gpumon.api.settings.GpuNodes;
import dev.gpumon.api.settings.InstallMode;
import dev.gpumon.app.cli.install.ChartValues.PreventionMode;
import dev.gpumon.base.Build;
import dev.gpumon.base.Text;
import dev.gpumon.base.http.MetricsToken;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.base.terminal.Table;
import dev.gpumon.reconcile.ConditionUpdate;
import io.fabric8.kubernetes.api.model.Condition;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;

/** Prints the result of gpumon plan, as one table with a section for each subject. */
record PlanListing(Preview preview, UpgradeChanges changes) {
  /** A condition with one of these reasons only says that the agents' pods do not run yet. */
  private static final Set<String> TEMPORARY_REASONS = Set.of("InProgress", "NoGpuNodes");

  void print(Output output) {
    changes.headline().forEach(output::printParagraph);
    output.printParagraph(
        "gpumon %s in the mode %s, in namespace %s of %s. Nothing has been changed."
            .formatted(
                Build.VERSION, preview.values().mode(), preview.namespace(), preview.server()));
    output.println();
    var objects = new ObjectChanges(preview);
    var table = new Table();
    addSection(table, "GPU nodes", nodes());
    addSection(table, "Exporter", exporter().describe());
    addSection(table, "Creates", objects.created());
    addSection(table, "Keeps", objects.kept());
    addSection(table, "Deletes", objects.deleted());
    addSection(table, "Prometheus", trueConditions());
    addSection(table, "Ledger", changes.ledger());
    addSection(table, "Effects", consequences());
    List<String> missing = missing();
    addSection(table, "Problems", missing.isEmpty() ? List.of("None.") : missing);
    output.print(table.wrapping());
  }

  /** Returns whether the install would stall, be refused, or run no agent. */
  boolean blocked() {
    boolean stalls =
        preview.exporterPlan().stall() != null
            || preview.installPlan().conditions().stream().anyMatch(ConditionUpdate::isUserError);
    boolean refused = !changes.imageErrors().isEmpty() || !preview.unmetNeeds().isEmpty();
    return stalls || refused || nodesWithAgent().isEmpty();
  }

  private static void addSection(Table table, String title, List<String> lines) {
    for (int i = 0; i < lines.size(); i++) {
      // An empty cell would show as a dash.
      table.row(i == 0 ? title : " ", lines.get(i));
    }
  }

  private ExporterChanges exporter() {
    return new ExporterChanges(preview.exporterState(), preview.exporterPlan());
  }

  private List<String> nodes() {
    String getAgent =
        preview.values().agent().privileged()
            ? "Nodes that get a privileged agent: "
            : "Nodes that get an agent: ";
    return List.of(
        "Nodes that offer GPUs: " + countAndNames(nodeNames(selector()::offersGpus)),
        getAgent + countAndNames(nodesWithAgent()));
  }

  private static String countAndNames(List<String> names) {
    return names.isEmpty() ? "none." : names.size() + " (" + Text.some(names) + ").";
  }

  private List<String> nodesWithAgent() {
    return nodeNames(node -> isSelected(node) && !isTainted(node));
  }

  private List<String> nodeNames(Predicate<NodeFacts> filter) {
    return preview.nodes().stream().filter(filter).map(NodeFacts::name).sorted().toList();
  }

  private GpuNodes selector() {
    return preview.values().settings().nodes();
  }

  private boolean isSelected(NodeFacts node) {
    return selector().test(node.labels());
  }

  private boolean isTainted(NodeFacts node) {
    return preview.taintedNodes().contains(node.name());
  }

  private boolean seemsToHaveGpus(NodeFacts node) {
    return selector().offersGpus(node) || GpuNodes.DEFAULT.test(node.labels());
  }

  private List<String> trueConditions() {
    return preview.installPlan().conditions().stream()
        .filter(PlanListing::isTrue)
        .map(condition -> condition.type() + ": " + condition.text())
        .toList();
  }

  private static boolean isTrue(ConditionUpdate condition) {
    return Objects.equals(condition.status(), true);
  }

  private List<String> consequences() {
    ChartValues values = preview.values();
    List<String> lines = new ArrayList<>();
    lines.add(
        switch (values.nodeActions()) {
          case Disabled -> "gpumon changes no Node.";
          case Condition -> "Each GPU node gets the condition GpuHealthy. None is cordoned.";
          case Cordon ->
              "Each GPU node gets the condition GpuHealthy, and one with a broken GPU is cordoned.";
        });
    lines.add(
        "A namespace that uses GPUs gets a GpuNamespaceReport, and a GpuJobReport for each job"
            + (values.mode() == InstallMode.Observe
                ? ". There are no alert rules and no Events."
                : ". A pod with an illegal process gets an Event."));
    PreventionMode prevention = values.prevention().mode();
    if (prevention != PreventionMode.Disabled) {
      String effect = prevention == PreventionMode.Deny ? "are refused" : "get a warning";
      lines.add("Workloads that name GPUs themselves " + effect + ": gpumon audit lists them.");
    }
    if (values.prevention().injectVoid()) {
      lines.add(
          "In namespaces that opt in, containers that ask for no device get"
              + " NVIDIA_VISIBLE_DEVICES=void.");
    }
    if (values.metricsAuth()) {
      lines.add(
          "A scrape of an agent needs the token in Secret "
              + MetricsToken.SECRET
              + ", which the operator makes.");
    }
    if (values.settings().suspend()) {
      lines.add("spec.suspend is set, so the operator would write nothing.");
    }
    return lines;
  }

  private List<String> missing() {
    List<String> lines = new ArrayList<>(changes.imageErrors());
    lines.addAll(preview.unmetNeeds());
    lines.addAll(missingAgents());
    preview.installPlan().conditions().stream()
        .filter(condition -> !isTrue(condition) && !TEMPORARY_REASONS.contains(condition.reason()))
        .map(
            condition ->
                condition.isUserError() ? Text.sentence(condition.message()) : condition.message())
        .distinct()
        .forEach(lines::add);
    return lines;
  }

  private List<String> missingAgents() {
    List<String> lines = new ArrayList<>();
    List<String> unselected = nodeNames(node -> seemsToHaveGpus(node) && !isSelected(node));
    if (!unselected.isEmpty()) {
      lines.add(
          "No agent would run on "
              + Text.some(unselected)
              + ". Add a label of those nodes to spec.agent.nodeSelectorTerms.");
    }
    List<String> tainted = nodeNames(node -> isSelected(node) && isTainted(node));
    if (!tainted.isEmpty()) {
      lines.add(
          "No agent would run on "
              + Text.some(tainted)
              + ": spec.agent.tolerations does not cover a taint there.");
    }
    if (lines.isEmpty() && nodesWithAgent().isEmpty()) {
      lines.add(
          "No GPU node was found. If there is one, set spec.agent.nodeSelector to a label of it.");
    }
    return lines;
  }
}
