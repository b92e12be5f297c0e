package dev.gpumon.controller.plan;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.Names;
import dev.gpumon.api.Settings;
import dev.gpumon.controller.observe.Cluster;
import dev.gpumon.controller.plan.exporter.ExporterPlanner;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.OwnerReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** From a spec and what was seen, to the writes that are needed. Pure. */
public record Planner(Install install) {

  /** {@code owner} is null when rendering, where the resource has no UID. */
  public Plan plan(Settings settings, Cluster cluster, @Nullable OwnerReference owner) {

    List<Part> parts =
        List.of(
            AgentPlanner.plan(settings, install, cluster),
            ForwarderPlanner.plan(settings, install, cluster),
            SlurmPlanner.plan(settings, install, cluster),
            DashboardPlanner.plan(settings, install, cluster),
            MonitorPlanner.plan(settings, install, cluster),
            RulesPlanner.plan(settings, install, cluster));
    List<HasMetadata> wanted = parts.stream().flatMap(part -> part.objects().stream()).toList();
    if (owner != null) {
      wanted.forEach(object -> object.getMetadata().setOwnerReferences(List.of(owner)));
    }
    Plan exporter = ExporterPlanner.plan(settings.exporter(), cluster, install.namespace());
    List<List<Step>> sequences = new ArrayList<>(exporter.sequences());
    wanted.forEach(object -> sequences.add(List.of(new Step.Ensure(object))));
    Set<String> frozen =
        parts.stream().flatMap(part -> Stream.ofNullable(part.frozen())).collect(toSet());
    sequences.addAll(
        pruneExcept(
            Stream.concat(
                    wanted.stream(),
                    cluster.ours().stream()
                        .filter(
                            object ->
                                frozen.contains(
                                    object.getMetadata().getLabels().get(Names.COMPONENT_LABEL))))
                .toList(),
            cluster));
    List<Finding> findings = new ArrayList<>(exporter.findings());
    parts.forEach(part -> findings.addAll(part.findings()));
    return new Plan(
        settings.suspend() ? List.of() : sequences,
        findings,
        settings.suspend() ? null : exporter.stall(),
        exporter.exporter(),
        exporter.waiting() && !settings.suspend());
  }

  /** One pass of a deletion. It needs no spec, so a broken or suspended one cannot hold it up. */
  public Plan teardown(Cluster cluster) {
    List<List<Step>> sequences = new ArrayList<>(ExporterPlanner.release(cluster).sequences());
    sequences.addAll(pruneExcept(List.of(), cluster));
    return Plan.of(sequences, List.of());
  }

  /** Our label is not enough, since someone's copy of an object keeps it. */
  private List<List<Step>> pruneExcept(List<HasMetadata> wanted, Cluster cluster) {
    Set<String> keep = wanted.stream().map(Cluster::describe).collect(toSet());
    return cluster.ours().stream()
        .filter(
            object ->
                install.namespace().equals(object.getMetadata().getNamespace())
                    && object.getMetadata().getName().startsWith("gpumon-"))
        .filter(
            object ->
                object.getMetadata().getOwnerReferences().stream()
                    .anyMatch(owner -> owner.getKind().equals("GpuMonitoring")))
        .filter(
            object ->
                !keep.contains(Cluster.describe(object))
                    && object.getMetadata().getDeletionTimestamp() == null)
        .map(object -> List.<Step>of(new Step.Delete(object)))
        .toList();
  }
}
