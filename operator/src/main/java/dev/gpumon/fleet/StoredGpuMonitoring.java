package dev.gpumon.fleet;

import com.fasterxml.jackson.core.JsonPointer;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.Names;
import dev.gpumon.api.monitoring.GpuMonitoringSpec;
import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.api.monitoring.HealthSpec;
import dev.gpumon.api.settings.CordonCap;
import dev.gpumon.api.settings.ExporterSettings;
import dev.gpumon.api.settings.GpuNodes;
import dev.gpumon.api.settings.HealthSettings;
import dev.gpumon.api.settings.JobSettings;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.Kube;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.OwnerReferenceBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The GpuMonitoring as it was read from the API server. It stays a tree, and each method binds only
 * the fields that it needs. So a value that cannot be read stops only the features that use it.
 */
public record StoredGpuMonitoring(JsonNode object) {
  public static final String PATH =
      "/apis/" + Names.GROUP + "/" + Names.VERSION + "/gpumonitorings/" + Names.RESOURCE;

  public static Optional<StoredGpuMonitoring> read(KubernetesClient client) {
    return Optional.ofNullable(client.raw(PATH)).map(StoredGpuMonitoring::parse);
  }

  public static StoredGpuMonitoring parse(String text) {
    return new StoredGpuMonitoring(Kube.SERIALIZATION.unmarshal(text, JsonNode.class));
  }

  /** The namespace in which gpumon is installed; null until the operator has written a status. */
  public @Nullable String namespace() {
    String name = object.at("/status/namespace").asText();
    return name.matches("[-a-z0-9]+") ? name : null;
  }

  public long generation() {
    return object.at("/metadata/generation").asLong();
  }

  public String uid() {
    return object.at("/metadata/uid").asText();
  }

  public OwnerReference asOwner() {
    return new OwnerReferenceBuilder()
        .withApiVersion(Names.GROUP + "/" + Names.VERSION)
        .withKind("GpuMonitoring")
        .withName(Names.RESOURCE)
        .withUid(uid())
        .build();
  }

  public boolean suspended() {
    return object.at("/spec/suspend").asBoolean();
  }

  /** The value of the annotation that allows another try. */
  public String retry() {
    return object.at("/metadata/annotations").path(Names.RETRY).asText();
  }

  /** Throws {@link BadInputException}, as do the other methods that read the spec. */
  public Settings settings() {
    return Settings.of(
        object.has("spec")
            ? Documents.bindKnown("spec", object.get("spec"), GpuMonitoringSpec.class)
            : null);
  }

  public ExporterSettings exporter() {
    return ExporterSettings.of(only("/exporter").exporter());
  }

  public GpuNodes nodes() {
    GpuMonitoringSpec spec =
        only(
            "/agent/nodeSelector",
            "/agent/nodeSelectorTerms",
            "/illegalProcesses/extraGpuResources");
    Optional<GpuMonitoringSpec.Agent> agent = Optional.ofNullable(spec.agent());
    return GpuNodes.of(
        agent.map(GpuMonitoringSpec.Agent::nodeSelector).orElse(null),
        agent.map(GpuMonitoringSpec.Agent::nodeSelectorTerms).orElse(null),
        spec.illegalProcesses() == null ? null : spec.illegalProcesses().extraGpuResources());
  }

  public Set<HealthSpec.Check> disabledChecks() {
    return HealthSettings.of(only("/health/disabledChecks").health()).disabled();
  }

  public List<GpuMonitoringSpec.ExemptionRule> exemptions() {
    return Optional.ofNullable(only("/illegalProcesses/exemptions").illegalProcesses())
        .map(GpuMonitoringSpec.IllegalProcesses::exemptions)
        .orElse(List.of());
  }

  public UsageSettings usage() {
    GpuMonitoringSpec.Agent agent = only("/agent/nodePoolLabel").agent();
    return UsageSettings.of(only("/usage").usage(), agent == null ? null : agent.nodePoolLabel());
  }

  public JobSettings jobs() {
    return JobSettings.of(only("/jobs").jobs());
  }

  public Duration uncordonAfter() {
    return HealthSettings.of(only("/health/uncordonAfter").health()).uncordonAfter();
  }

  public int repeatLimit() {
    return HealthSettings.of(only("/health/repeatLimit").health()).repeatLimit();
  }

  /** The names of the links' checks that cordon. */
  public Set<String> cordonOn() {
    return HealthSettings.of(only("/health/cordonOn").health()).cordonOn();
  }

  public CordonCap cordonCap() {
    return CordonCap.of(only("/health/maxCordoned").health());
  }

  /** Returns null if there is no status or it cannot be read. The operator then writes it anew. */
  public @Nullable GpuMonitoringStatus status() {
    try {
      return object.has("status")
          ? Documents.bindKnown("status", object.get("status"), GpuMonitoringStatus.class)
          : null;
    } catch (BadInputException e) {
      return null;
    }
  }

  /** Binds a spec that has only the fields at these pointers, so the others cannot make it fail. */
  private GpuMonitoringSpec only(String... pointers) {
    ObjectNode spec = Documents.JSON.createObjectNode();
    for (String text : pointers) {
      JsonPointer pointer = JsonPointer.compile(text);
      JsonNode value = object.path("spec").at(pointer);
      if (!value.isMissingNode()) {
        spec.withObject(pointer.head()).set(pointer.last().getMatchingProperty(), value);
      }
    }
    return Documents.bindKnown("spec", spec, GpuMonitoringSpec.class);
  }
}
