package dev.gpumon.app.cli.install;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.gpumon.api.Names;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.fleet.InstalledCrds;
import dev.gpumon.reconcile.Step;
import dev.gpumon.reconcile.install.InstallState;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Says, for gpumon plan, which objects would be created, kept and deleted. */
record ObjectChanges(Preview preview) {

  List<String> created() {
    return describe(!isInstalled(), wanted().filter(object -> !exists(object)));
  }

  List<String> kept() {
    return describe(isInstalled(), wanted().filter(this::exists));
  }

  /** Leaves out pods: deleting one is a restart, which {@link ExporterChanges} tells of. */
  List<String> deleted() {
    return byNamespace(
        steps(Step.Delete.class)
            .map(Step.Delete::object)
            .filter(object -> !(object instanceof Pod)));
  }

  private boolean isInstalled() {
    return !preview.installState().ours().isEmpty();
  }

  private Stream<HasMetadata> wanted() {
    return steps(Step.Ensure.class).map(Step.Ensure::object);
  }

  private <S extends Step> Stream<S> steps(Class<S> type) {
    return preview.steps().filter(type::isInstance).map(type::cast);
  }

  private boolean exists(HasMetadata object) {
    List<HasMetadata> live = new ArrayList<>(preview.installState().ours());
    live.addAll(preview.exporterState().live());
    return InstallState.like(object, live).isPresent();
  }

  private static List<String> describe(boolean withChart, Stream<HasMetadata> objects) {
    List<String> lines = new ArrayList<>();
    if (withChart) {
      lines.add(
          "From the Helm chart: "
              + InstalledCrds.NAMES.size()
              + " CRDs, Deployment "
              + Names.OPERATOR
              + ", and its service accounts and roles.");
    }
    lines.addAll(byNamespace(objects));
    return lines;
  }

  /** Returns a line for each namespace, such as "In gpumon: 3 ConfigMaps, DaemonSet agent." */
  private static List<String> byNamespace(Stream<HasMetadata> objects) {
    Map<String, List<HasMetadata>> namespaces =
        objects.collect(
            groupingBy(object -> object.getMetadata().getNamespace(), TreeMap::new, toList()));
    List<String> lines = new ArrayList<>();
    namespaces.forEach((name, members) -> lines.add("In " + name + ": " + byKind(members) + "."));
    return lines;
  }

  private static String byKind(List<HasMetadata> objects) {
    Map<String, Set<String>> namesByKind = new TreeMap<>();
    for (HasMetadata object : objects) {
      namesByKind
          .computeIfAbsent(object.getKind(), kind -> new TreeSet<>())
          .add(object.getMetadata().getName());
    }
    List<String> kinds = new ArrayList<>();
    namesByKind.forEach(
        (kind, names) ->
            kinds.add(
                names.size() == 1
                    ? kind + " " + names.iterator().next()
                    : Cells.count(names.size(), kind)));
    return String.join(", ", kinds);
  }
}
