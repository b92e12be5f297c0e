package dev.gpumon.api.settings;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.Amounts;
import dev.gpumon.api.monitoring.ForwardingSpec;
import dev.gpumon.api.monitoring.GpuMonitoringSpec;
import dev.gpumon.api.monitoring.KeyRef;
import dev.gpumon.base.input.BadInputException;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The section spec.forwarding, checked and with its defaults. The URL is checked later, so that a
 * bad one stops only forwarding.
 */
public record ForwardingSettings(
    String url,
    Engine engine,
    @Nullable String clusterId,
    Map<String, String> addLabels,
    Set<String> dropLabels,
    Duration interval,
    ResourceRequirements resources) {
  private static final String FIELD = "spec.forwarding";

  /**
   * The labels that dropUsualLabels drops. The exporter's series stay distinct without them, except
   * in the cases that the manual lists.
   */
  public static final List<String> USUAL_LABELS =
      List.of(
          "gpu",
          "device",
          "modelName",
          "Hostname",
          "hostname",
          "pod",
          "container",
          "namespace",
          "DCGM_FI_PROCESS_NAME",
          "DCGM_FI_CUDA_DRIVER_VERSION",
          "DCGM_FI_DEV_COUNT",
          "DCGM_FI_DEV_NAME",
          "DCGM_FI_DEV_MINOR_NUMBER",
          "DCGM_FI_DRIVER_VERSION",
          "DCGM_FI_DEV_BRAND",
          "DCGM_FI_DEV_SERIAL");

  /** The program that sends the series, with the settings that only it has. */
  public sealed interface Engine {}

  public record RemoteWrite(
      KeyRef.@Nullable Resolved token,
      @Nullable String username,
      KeyRef.@Nullable Resolved password,
      Map<String, KeyRef.Resolved> headers,
      KeyRef.@Nullable Resolved ca,
      int bufferMegabytes)
      implements Engine {}

  public record UnifiedAgent(String folderId, String service) implements Engine {}

  static @Nullable ForwardingSettings of(@Nullable ForwardingSpec spec) {
    if (spec == null) {
      return null;
    }
    ForwardingSpec.RemoteWrite remote = spec.remoteWrite();
    ForwardingSpec.UnifiedAgent unified = spec.unifiedAgent();
    if ((remote == null) == (unified == null)) {
      throw new BadInputException(FIELD + ": set exactly one of remoteWrite and unifiedAgent");
    }
    Set<String> dropped = droppedLabels(spec);
    String url = remote != null ? remote.url() : requireNonNull(unified).url();
    return new ForwardingSettings(
        SpecChecks.required(FIELD + ": url", url),
        remote != null ? remoteWrite(remote) : unifiedAgent(requireNonNull(unified)),
        SpecChecks.matchingIfSet(
            FIELD + ".clusterId", spec.clusterId(), ".{1,256}", "a line of 1 to 256 characters"),
        SpecChecks.seriesLabels(
            FIELD + ".addLabels", spec.addLabels(), Set.of("host", "vm_id", "k8s_cluster_id")),
        dropped,
        SpecChecks.duration(
            FIELD + ".interval", requireNonNullElse(spec.interval(), "15s"), "1s", "5m"),
        Amounts.of(FIELD + ".resources", spec.resources(), "128Mi", "500M"));
  }

  private static Set<String> droppedLabels(ForwardingSpec spec) {
    Set<String> dropped =
        new TreeSet<>(
            SpecChecks.allMatching(
                FIELD + ".dropLabels",
                spec.dropLabels(),
                64,
                GpuMonitoringSpec.SERIES_LABEL,
                "a label name"));
    if (requireNonNullElse(spec.dropUsualLabels(), spec.remoteWrite() == null)) {
      dropped.addAll(USUAL_LABELS);
    }
    return dropped;
  }

  /** Returns every key of a Secret that the forwarder needs. */
  public List<KeyRef.Resolved> secrets() {
    if (!(engine instanceof RemoteWrite remote)) {
      return List.of();
    }
    return Stream.concat(
            Stream.of(remote.token(), remote.password(), remote.ca()).filter(Objects::nonNull),
            remote.headers().values().stream())
        .toList();
  }

  private static Engine remoteWrite(ForwardingSpec.RemoteWrite spec) {
    String field = FIELD + ".remoteWrite.";
    ForwardingSpec.BasicAuth basic = spec.basicAuth();
    if (basic != null && spec.bearerTokenSecretRef() != null) {
      throw new BadInputException(
          FIELD + ".remoteWrite: set at most one of bearerTokenSecretRef and basicAuth");
    }
    int megabytes = requireNonNullElse(spec.bufferMegabytes(), 1000);
    if (megabytes < 500) {
      throw new BadInputException(
          field
              + "bufferMegabytes: must be at least 500, the smallest buffer that vmagent supports");
    }
    Map<String, KeyRef.Resolved> headers = new TreeMap<>();
    for (ForwardingSpec.Header header : SpecChecks.list(field + "headers", spec.headers(), 8)) {
      String name =
          SpecChecks.matching(
              field + "headers.name", header.name(), ForwardingSpec.HEADER, "a header's name");
      headers.put(
          name, KeyRef.require(field + "headers.valueSecretRef", header.valueSecretRef(), name));
    }
    return new RemoteWrite(
        KeyRef.resolve(field + "bearerTokenSecretRef", spec.bearerTokenSecretRef(), "token"),
        basic == null
            ? null
            : SpecChecks.matching(
                field + "basicAuth.username", basic.username(), ForwardingSpec.USER, "a user name"),
        basic == null
            ? null
            : KeyRef.require(
                field + "basicAuth.passwordSecretRef", basic.passwordSecretRef(), "password"),
        headers,
        KeyRef.resolve(field + "caSecretRef", spec.caSecretRef(), "ca.crt"),
        megabytes);
  }

  private static Engine unifiedAgent(ForwardingSpec.UnifiedAgent spec) {
    String what = "an id of up to 50 letters, digits and dashes";
    return new UnifiedAgent(
        SpecChecks.matching(
            FIELD + ".unifiedAgent.folderId", spec.folderId(), ForwardingSpec.CLOUD_ID, what),
        SpecChecks.matching(
            FIELD + ".unifiedAgent.service",
            requireNonNullElse(spec.service(), "compute"),
            ForwardingSpec.CLOUD_ID,
            what));
  }
}
