package dev.gpumon.api.settings;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.monitoring.ExporterSpec;
import dev.gpumon.api.monitoring.GpuMonitoringSpec;
import dev.gpumon.api.monitoring.KeyRef;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The section spec.exporter, checked and with its defaults. The names of DCGM fields are checked
 * against the catalog later, when the exporter's version is known.
 *
 * @param force whether to take the ClusterPolicy's field from another owner
 * @param version overrides the version that is found in the cluster
 * @param csv the user's own list of metrics
 */
public record ExporterSettings(
    ExporterSpec.Mode mode,
    boolean force,
    @Nullable String version,
    Set<String> disabledGroups,
    List<ExporterSpec.Field> extraFields,
    KeyRef.@Nullable Resolved csv) {
  public static ExporterSettings of(@Nullable ExporterSpec written) {
    ExporterSpec spec = SpecChecks.orEmpty(written, ExporterSpec.class);
    ExporterSpec.Metrics metrics = SpecChecks.orEmpty(spec.metrics(), ExporterSpec.Metrics.class);
    return new ExporterSettings(
        requireNonNullElse(spec.mode(), ExporterSpec.Mode.MANAGED),
        spec.conflictPolicy() == ExporterSpec.ConflictPolicy.FORCE,
        SpecChecks.matchingIfSet(
            "spec.exporter.versionOverride",
            spec.versionOverride(),
            GpuMonitoringSpec.EXPORTER_TAG,
            "an exporter version like 4.5.3-4.8.2"),
        SpecChecks.list("spec.exporter.metrics.disabledGroups", metrics.disabledGroups(), 16)
            .stream()
            .map(SpecChecks::spelling)
            .collect(toSet()),
        SpecChecks.list("spec.exporter.metrics.extraFields", metrics.extraFields(), 127),
        KeyRef.resolve(
            "spec.exporter.metrics.configMapKeyRef",
            metrics.configMapKeyRef(),
            "dcgm-metrics.csv"));
  }
}
