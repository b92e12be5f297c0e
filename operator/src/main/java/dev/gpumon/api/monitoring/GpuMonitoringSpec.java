package dev.gpumon.api.monitoring;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.gpumon.api.settings.Settings;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import io.fabric8.generator.annotation.ValidationRule;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import io.fabric8.kubernetes.api.model.Toleration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The spec of a GpuMonitoring as the user wrote it. Every field is optional, and {@link Settings}
 * fills in the defaults. The annotations here generate the CRD and docs/reference/api.md.
 */
public record GpuMonitoringSpec(
    @JsonPropertyDescription("Stops the operator's writes. Agents go on, and deletion still works.")
        @Nullable Boolean suspend,
    @JsonPropertyDescription("What dcgm-exporter collects, and how it is told.")
        @Nullable ExporterSpec exporter,
    @JsonPropertyDescription("The pod on each GPU node.") @Nullable Agent agent,
    @JsonPropertyDescription("What counts as an illegal GPU process.")
        @Nullable IllegalProcesses illegalProcesses,
    @JsonPropertyDescription("Grafana's dashboards.") @Nullable Dashboards dashboards,
    @JsonPropertyDescription("The Prometheus Operator's objects.") @Nullable Prometheus prometheus,
    @JsonPropertyDescription("Built-in alerts, and your own.") @Nullable AlertsSpec alerts,
    @JsonPropertyDescription("Checks of the nodes and the cluster.") @Nullable HealthSpec health,
    @JsonPropertyDescription("Sends GPU metrics to a cloud or a remote store. Absent means off.")
        @Nullable ForwardingSpec forwarding,
    @JsonPropertyDescription("Runs the Slurm collector. Absent means off.")
        @Nullable SlurmSpec slurm,
    @JsonPropertyDescription("The ledger of GPU hours, and their prices.")
        @Nullable UsageSpec usage,
    @JsonPropertyDescription("The jobs' reports, and the Events for their owners.")
        @Nullable JobsSpec jobs) {

  public static final String SERIES_LABEL = "^[A-Za-z][A-Za-z0-9_]{0,62}$";

  public static final String DURATION = "^([0-9]{1,6}(ms|s|m|h)){1,4}$";
  public static final String NAME = "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$";
  public static final String PREFIX = "[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/";
  public static final String WORD = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?";
  public static final String LABEL_KEY = "^(" + PREFIX + ")?" + WORD + "$";
  public static final String UNIT = "^[A-Za-z0-9:_.@\\\\-]{1,245}\\.(service|scope)$";
  public static final String EXPORTER_TAG =
      "^v?([0-9]+\\.[0-9]+\\.[0-9]+-)?[0-9]{1,3}\\.[0-9]{1,3}\\.[0-9]{1,3}(-[A-Za-z].*)?$";

  public record Agent(
      @JsonPropertyDescription(
              "The nodes that get an agent. Default: those with one of the usual GPU labels.")
          @Size(max = 32)
          @Nullable Map<String, String> nodeSelector,
      @JsonPropertyDescription("Default: every taint is tolerated.") @Size(max = 32)
          @Nullable List<Toleration> tolerations,
      @JsonPropertyDescription("Replaces the default requests and limits.")
          @Nullable ResourceRequirements resources,
      @JsonPropertyDescription(
              "Time between two polls, from 1s to 5m. Default 5s. GPU time is measured every 5s"
                  + " even if this is longer.")
          @Pattern(DURATION)
          @Size(max = 32)
          @ValidationRule(
              value = "duration(self) >= duration('1s') && duration(self) <= duration('5m')",
              message = "must be between 1s and 5m")
          @Nullable String interval,
      @JsonPropertyDescription("The node label whose value becomes the metrics' node_pool.")
          @Pattern("^$|" + LABEL_KEY)
          @Nullable String nodePoolLabel,
      @JsonPropertyDescription(
              "For pools that no one label marks: a node gets an agent if it meets any of these"
                  + " selectors, and nodeSelector too. They replace the usual GPU labels.")
          @Size(max = 16)
          @Nullable List<Selector> nodeSelectorTerms) {}

  public record IllegalProcesses(
      @JsonPropertyDescription(
              "How long a process must be illegal before it is flagged, up to 1h. Default 10s.")
          @Pattern(DURATION)
          @Size(max = 32)
          @ValidationRule(
              value = "duration(self) <= duration('1h')",
              message = "must be at most 1h")
          @Nullable String gracePeriod,
      @JsonPropertyDescription("More resource names whose limit grants a GPU.") @Size(max = 32)
          @Nullable List<String> extraGpuResources,
      @JsonPropertyDescription(
              "Whether a Slurm job outside any pod is allowed (default) or flagged.")
          @Nullable SlurmJobs slurmJobs,
      @JsonPropertyDescription("GPU use that needs no grant.") @Size(max = 64)
          @Nullable List<ExemptionRule> exemptions,
      @JsonPropertyDescription(
              "Where KAI keeps its reservation pods, besides kai-resource-reservation and"
                  + " runai-reservation. Only administrators may be able to create pods there.")
          @Size(max = 32)
          @Nullable List<String> reservationNamespaces) {}

  public enum SlurmJobs {
    @JsonProperty("Allow")
    ALLOW,
    @JsonProperty("Flag")
    FLAG
  }

  @ValidationRule(
      value = "has(self.pod) != has(self.host)",
      message = "set exactly one of pod and host")
  public record ExemptionRule(
      @JsonPropertyDescription("Names the rule in verdicts and in gpumon exemptions.")
          @Required
          @Pattern(NAME)
          @Nullable String name,
      @JsonPropertyDescription("Exempts pods. Set this or host.") @Nullable PodTarget pod,
      @JsonPropertyDescription("Exempts processes outside any pod. Set this or pod.")
          @Nullable HostTarget host,
      @JsonPropertyDescription("When the rule stops applying, such as 2027-01-31T00:00:00Z.")
          @Nullable String expires,
      @JsonPropertyDescription("Only on nodes with these labels. Default: every node.")
          @Size(max = 32)
          @Nullable Map<String, String> nodeSelector,
      @JsonPropertyDescription("Why it is allowed, for whoever reads this later.") @Size(max = 1024)
          @Nullable String reason) {}

  public record PodTarget(
      @JsonPropertyDescription("The pods' namespace.") @Required @Pattern(NAME)
          @Nullable String namespace,
      @JsonPropertyDescription(
              "A label selector. With no selector, name or workload, every pod of the namespace is"
                  + " exempt.")
          @Nullable Selector selector,
      @JsonPropertyDescription("Only the pod of this name.") @Pattern(KeyRef.OBJECT)
          @Nullable String name,
      @JsonPropertyDescription(
              "Only the pods of this workload, such as Deployment/web. A bare name stands for any"
                  + " kind.")
          @Pattern(WORKLOAD)
          @Nullable String workload) {
    public static final String WORKLOAD =
        "^([A-Za-z][A-Za-z0-9]{0,62}/)?[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$";
  }

  public record Selector(
      @JsonPropertyDescription("Labels that must all be there, with these values.") @Size(max = 32)
          @Nullable Map<String, String> matchLabels,
      @JsonPropertyDescription("Tests of labels that must all hold.") @Size(max = 16)
          @Nullable List<Expression> matchExpressions) {}

  @ValidationRule(
      value = "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
      message = "In and NotIn need values; Exists and DoesNotExist take none")
  public record Expression(
      @JsonPropertyDescription("The label.") @Required @Pattern(LABEL_KEY) @Nullable String key,
      @JsonPropertyDescription("How it is tested.") @Required @Nullable Operator operator,
      @JsonPropertyDescription("For In and NotIn.") @Size(max = 64)
          @Nullable List<String> values) {}

  public enum Operator {
    @JsonProperty("In")
    IN,
    @JsonProperty("NotIn")
    NOT_IN,
    @JsonProperty("Exists")
    EXISTS,
    @JsonProperty("DoesNotExist")
    DOES_NOT_EXIST
  }

  public record HostTarget(
      @JsonPropertyDescription("A system unit, such as backup.service.") @Required @Pattern(UNIT)
          @Nullable String systemdUnit) {}

  public record Dashboards(
      @JsonPropertyDescription("Default true.") @Nullable Boolean enabled,
      @JsonPropertyDescription("Labels for the dashboard ConfigMaps, over grafana_dashboard=1.")
          @Size(max = 32)
          @Nullable Map<String, String> labels,
      @JsonPropertyDescription(
              "Annotations for the dashboard ConfigMaps, such as the one that names a Grafana"
                  + " folder.")
          @Size(max = 32)
          @Nullable Map<String, String> annotations,
      @JsonPropertyDescription(
              "Selects grafana-operator instances. With it, dashboards are GrafanaDashboard"
                  + " resources and not ConfigMaps.")
          @Nullable Selector instanceSelector) {}

  public record Prometheus(
      @JsonPropertyDescription(
              "Labels for our PodMonitors and rules. Default: those that your Prometheus selects,"
                  + " where that is plain.")
          @Size(max = 32)
          @Nullable Map<String, String> labels,
      @JsonPropertyDescription(
              "Whether to scrape dcgm-exporter when no other monitor does. Default true.")
          @Nullable Boolean scrapeExporter) {}
}
