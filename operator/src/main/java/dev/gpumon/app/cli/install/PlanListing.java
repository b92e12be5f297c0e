package dev.gpumon.app.cli.install;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.Names;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeMarks.Cordon;
import dev.gpumon.api.settings.GpuNodes;
import dev.gpumon.api.settings.InstallMode;
import dev.gpumon.base.Build;
import dev.gpumon.base.Text;
import dev.gpumon.base.http.MetricsToken;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Table;
import dev.gpumon.exporter.operator.ExporterPlanner;
import dev.gpumon.fleet.InstalledCrds;
import dev.gpumon.reconcile.ClusterPolicy;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.Plan;
import dev.gpumon.reconcile.Step;
import dev.gpumon.reconcile.install.InstallState;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** What plan prints. */
record PlanListing(Preview preview, UpgradeChanges changes) {
  /** These speak of pods that are still to come. */
  private static final Set<String> PASSING = Set.of("InProgress", "NoGpuNodes");

  void print(PrintWriter out) {
    changes.headline().forEach(line -> out.println(Cells.paragraph(line)));
    out.println(
        Cells.paragraph(
            "gpumon "
                + Build.VERSION
                + " in the mode "
                + preview.values().mode()
                + ", in namespace "
                + preview.namespace()
                + " of "
                + preview.server()
                + ". Nothing has been changed."));
    out.println();
    var table = new Table();
    section(table, "GPU nodes", nodes());
    section(table, "Exporter", exporter());
    section(table, "Creates", objects(false));
    section(table, "Keeps", objects(true));
    section(
        table,
        "Deletes",
        byKind(
            Stream.of(preview.install(), preview.exporter())
                .flatMap(Plan::steps)
                .flatMap(
                    step ->
                        step instanceof Step.Delete delete && !(delete.object() instanceof Pod)
                            ? Stream.of(delete.object())
                            : Stream.empty())));
    section(
        table,
        "Prometheus",
        preview.install().findings().stream()
            .filter(each -> Objects.equals(each.holds(), true))
            .map(each -> each.type() + ": " + each.text())
            .toList());
    section(table, "Ledger", changes.ledger());
    section(table, "Also", consequences());
    List<String> missing = missing();
    section(table, "Missing", missing.isEmpty() ? List.of("Nothing.") : missing);
    table.wrapping().print(out);
  }

  /** Whether the install would stall, be refused, or run no agent. */
  boolean blocked() {
    return preview.exporter().stall() != null
        || !changes.misfits().isEmpty()
        || !preview.lacking().isEmpty()
        || withAgent().isEmpty()
        || preview.install().findings().stream().anyMatch(ConditionUpdate::isMistake);
  }

  private static void section(Table table, String title, List<String> lines) {
    for (int i = 0; i < lines.size(); i++) {
      table.row(i == 0 ? title : " ", lines.get(i));
    }
  }

  private List<String> withAgent() {
    return names(
        node ->
            preview.values().settings().nodes().test(node.labels())
                && !preview.repelled().contains(node.name()));
  }

  private List<String> names(Predicate<NodeFacts> which) {
    return preview.nodes().stream().filter(which).map(NodeFacts::name).sorted().toList();
  }

  private List<String> nodes() {
    return List.of(
        "Offer GPUs: " + counted(names(preview.values().settings().nodes()::offersGpus)),
        (preview.values().privileged() ? "Get a privileged agent: " : "Get an agent: ")
            + counted(withAgent()));
  }

  private static String counted(List<String> names) {
    return names.isEmpty() ? "none." : names.size() + " (" + Text.some(names) + ").";
  }

  private List<String> exporter() {
    Plan plan = preview.exporter();
    ClusterPolicy policy = preview.stack().policy();
    if (plan.stall() != null) {
      return List.of(
          "The install would stall, and no exporter pod restarts. " + plan.stall().text());
    }
    String restarts =
        Cells.count(preview.stack().exporter().desired(), "exporter pod") + " would restart.";
    List<String> lines = new ArrayList<>();
    plan.steps()
        .forEach(
            step -> {
              if (step instanceof Step.SetConfig set) {
                lines.add(
                    set.policy().describe()
                        + ": "
                        + ClusterPolicy.FIELD
                        + " goes from "
                        + requireNonNullElse(set.policy().configName(), "unset")
                        + " to "
                        + requireNonNullElse(set.configName(), "unset")
                        + ". "
                        + restarts);
              } else if (step instanceof Step.Ensure ensure
                  && policy != null
                  && rewritesWhatRuns(ensure.object(), policy)) {
                lines.add(
                    "The content of "
                        + InstallState.describe(ensure.object())
                        + " changes. "
                        + restarts);
              }
            });
    if (lines.isEmpty()) {
      lines.add("No exporter pod restarts. " + configured().map(ConditionUpdate::text).orElse(""));
    }
    if (plan.exporter() != null && plan.exporter().notes() != null) {
      plan.exporter().notes().stream().limit(3).map(Text::sentence).forEach(lines::add);
    }
    return lines;
  }

  private boolean rewritesWhatRuns(HasMetadata wanted, ClusterPolicy policy) {
    return wanted instanceof ConfigMap map
        && map.getMetadata().getName().equals(policy.configName())
        && InstallState.like(map, preview.stack().live())
            .filter(live -> !Objects.equals(live.getData(), map.getData()))
            .isPresent();
  }

  private Optional<ConditionUpdate> configured() {
    return preview.exporter().findings().stream()
        .filter(each -> each.type().equals(ExporterPlanner.CONFIGURED))
        .findFirst();
  }

  private List<String> objects(boolean existing) {
    List<HasMetadata> live =
        Stream.<HasMetadata>concat(
                preview.cluster().ours().stream(), preview.stack().live().stream())
            .toList();
    List<String> lines = new ArrayList<>();
    if (existing != preview.cluster().ours().isEmpty()) {
      lines.add(
          "By the chart: "
              + InstalledCrds.NAMES.size()
              + " CRDs, Deployment "
              + Names.OPERATOR
              + ", and its service accounts and roles.");
    }
    lines.addAll(
        byKind(
            Stream.of(preview.install(), preview.exporter())
                .flatMap(Plan::steps)
                .flatMap(
                    step ->
                        step instanceof Step.Ensure ensure
                            ? Stream.of(ensure.object())
                            : Stream.empty())
                .filter(object -> InstallState.like(object, live).isPresent() == existing)));
    return lines;
  }

  /** One line for each namespace. */
  private static List<String> byKind(Stream<HasMetadata> objects) {
    return objects
        .collect(
            groupingBy(
                object -> object.getMetadata().getNamespace(),
                TreeMap::new,
                groupingBy(
                    HasMetadata::getKind,
                    TreeMap::new,
                    mapping(object -> object.getMetadata().getName(), toSet()))))
        .entrySet()
        .stream()
        .map(
            namespace ->
                namespace.getValue().entrySet().stream()
                    .map(
                        kind ->
                            kind.getValue().size() == 1
                                ? kind.getKey() + " " + kind.getValue().iterator().next()
                                : Cells.count(kind.getValue().size(), kind.getKey()))
                    .collect(joining(", ", "In " + namespace.getKey() + ": ", ".")))
        .toList();
  }

  private List<String> consequences() {
    ChartValues values = preview.values();
    List<String> lines = new ArrayList<>();
    lines.add(
        switch (values.nodeActions()) {
          case Disabled -> "No Node is written to.";
          case Condition -> "Each GPU node gets the condition GpuHealthy. None is cordoned.";
          case Cordon ->
              "Each GPU node gets the condition GpuHealthy, and one with a broken GPU is cordoned.";
        });
    lines.add(
        "A namespace that uses GPUs gets a GpuNamespaceReport"
            + (values.mode() == InstallMode.Observe
                ? ". There are no alert rules and no Events."
                : ", and a pod with an illegal process an Event."));
    if (values.prevention() != ChartValues.Admission.Disabled) {
      lines.add(
          "Workloads that name GPUs themselves "
              + (values.prevention() == ChartValues.Admission.Deny
                  ? "are refused"
                  : "get a warning")
              + ": gpumon audit lists them.");
    }
    if (values.injectVoid()) {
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
    GpuNodes wanted = preview.values().settings().nodes();
    var usual = GpuNodes.DEFAULT;
    List<String> lines = new ArrayList<>(changes.misfits());
    lines.addAll(preview.lacking());
    List<String> unselected =
        names(
            node ->
                (wanted.offersGpus(node) || usual.test(node.labels()))
                    && !wanted.test(node.labels()));
    List<String> tainted =
        names(node -> wanted.test(node.labels()) && preview.repelled().contains(node.name()));
    if (!unselected.isEmpty()) {
      lines.add(
          "No agent on "
              + Text.some(unselected)
              + ". Add a label of theirs to spec.agent.nodeSelectorTerms.");
    }
    if (!tainted.isEmpty()) {
      lines.add(
          "No agent on "
              + Text.some(tainted)
              + ": spec.agent.tolerations does not cover a taint there.");
    }
    if (unselected.isEmpty() && tainted.isEmpty() && withAgent().isEmpty()) {
      lines.add(
          "No GPU node was found. If there is one, set spec.agent.nodeSelector to a label of it.");
    }
    configured()
        .filter(each -> ExporterPlanner.ABSENT.contains(each.reason()))
        .ifPresent(each -> lines.add(WithoutExporter.list().sentence()));
    preview.install().findings().stream()
        .filter(each -> !Objects.equals(each.holds(), true) && !PASSING.contains(each.reason()))
        .map(each -> each.isMistake() ? Text.sentence(each.message()) : each.message())
        .distinct()
        .forEach(lines::add);
    return lines;
  }
}
