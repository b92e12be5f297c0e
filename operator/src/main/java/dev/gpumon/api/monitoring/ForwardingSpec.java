package dev.gpumon.api.monitoring;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import io.fabric8.generator.annotation.ValidationRule;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The section spec.forwarding of a GpuMonitoring, as the user wrote it. ForwardingSettings checks
 * it and fills in its defaults.
 */
@ValidationRule(
    value = "has(self.remoteWrite) != has(self.unifiedAgent)",
    message = "set exactly one of remoteWrite and unifiedAgent")
public record ForwardingSpec(
    @JsonPropertyDescription("Sends by Prometheus remote write, through vmagent.")
        @Nullable RemoteWrite remoteWrite,
    @JsonPropertyDescription("Sends through the Nebius and Yandex Unified Agent.")
        @Nullable UnifiedAgent unifiedAgent,
    @JsonPropertyDescription("The label k8s_cluster_id. Default: the UID of namespace kube-system.")
        @Pattern("^.{1,256}$")
        @Nullable String clusterId,
    @JsonPropertyDescription("Labels for every series.") @Size(max = 16)
        @Nullable Map<String, String> addLabels,
    @JsonPropertyDescription("Labels to take off. One that tells series apart is refused.")
        @Size(max = 64)
        @Nullable List<String> dropLabels,
    @JsonPropertyDescription(
            "Also takes off the exporter's fifteen descriptive labels. Default: only with"
                + " unifiedAgent.")
        @Nullable Boolean dropUsualLabels,
    @JsonPropertyDescription("Time between two scrapes, from 1s to 5m. Default 15s.")
        @Pattern(GpuMonitoringSpec.DURATION)
        @Size(max = 32)
        @ValidationRule(
            value = "duration(self) >= duration('1s') && duration(self) <= duration('5m')",
            message = "must be between 1s and 5m")
        @Nullable String interval,
    @JsonPropertyDescription("Replaces the default requests and limits.")
        @Nullable ResourceRequirements resources) {
  @ValidationRule(
      value = "!(has(self.bearerTokenSecretRef) && has(self.basicAuth))",
      message = "set at most one of bearerTokenSecretRef and basicAuth")
  public record RemoteWrite(
      @JsonPropertyDescription("The store's remote write address.") @Required @Size(max = 2000)
          @Nullable String url,
      @JsonPropertyDescription("Its key defaults to token.") @Nullable KeyRef bearerTokenSecretRef,
      @JsonPropertyDescription("A user and password for the store.") @Nullable BasicAuth basicAuth,
      @JsonPropertyDescription("More HTTP headers, such as a tenant's id.") @Size(max = 8)
          @Nullable List<Header> headers,
      @JsonPropertyDescription("A private CA, in PEM. Its key defaults to ca.crt.")
          @Nullable KeyRef caSecretRef,
      @JsonPropertyDescription("The most that a node buffers on disk, in MB. Default 1000.")
          @Min(500)
          @Max(Integer.MAX_VALUE)
          @Nullable Integer bufferMegabytes) {}

  public record BasicAuth(
      @JsonPropertyDescription("The user's name.") @Required @Pattern(USER)
          @Nullable String username,
      @JsonPropertyDescription("Its key defaults to password.") @Required
          @Nullable KeyRef passwordSecretRef) {}

  public record Header(
      @JsonPropertyDescription("The header's name.") @Required @Pattern(HEADER)
          @Nullable String name,
      @JsonPropertyDescription("Its key defaults to the header's name.") @Required
          @Nullable KeyRef valueSecretRef) {}

  public record UnifiedAgent(
      @JsonPropertyDescription("The cloud's address for metrics.") @Required @Size(max = 2000)
          @Nullable String url,
      @JsonPropertyDescription("The cloud folder that gets them.") @Required @Pattern(CLOUD_ID)
          @Nullable String folderId,
      @JsonPropertyDescription("Default compute.") @Pattern(CLOUD_ID) @Nullable String service) {}

  public static final String USER = "^[A-Za-z0-9_.@+=|-]{1,256}$";
  public static final String HEADER = "^[A-Za-z0-9_-]{1,64}$";
  public static final String CLOUD_ID = "^[A-Za-z0-9_.-]{1,50}$";
}
