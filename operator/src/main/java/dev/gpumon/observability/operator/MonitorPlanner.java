package dev.gpumon.observability.operator;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.Names;
import dev.gpumon.api.settings.ForwardingSettings;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.base.Text;
import dev.gpumon.base.http.MetricsToken;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.LabelSelectors;
import dev.gpumon.forwarding.operator.ForwarderPlanner;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.ClusterPolicy;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.install.DesiredObjects;
import dev.gpumon.reconcile.install.ForeignKind;
import dev.gpumon.reconcile.install.InstallState;
import dev.gpumon.reconcile.install.ObjectMetadata;
import dev.gpumon.reconcile.install.TokenSecret;
import dev.gpumon.slurm.operator.SlurmPlanner;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** PodMonitors for our pods, and for the exporter where nothing else scrapes it. */
public final class MonitorPlanner {
  public static final String COMPONENT = "monitor";
  public static final String SELECTED = "MonitorsSelected";
  public static final String SCRAPED = "ExporterScraped";

  private static final String EXPORTER_MONITOR = "gpumon-dcgm-exporter";

  private final ChartSettings install;
  private final InstallState cluster;
  private final PrometheusSelection selection;
  private final List<HasMetadata> objects = new ArrayList<>();

  private MonitorPlanner(Settings settings, ChartSettings install, InstallState cluster) {
    this.install = install;
    this.cluster = cluster;
    selection =
        PrometheusSelection.of(
            SELECTED,
            "podMonitor",
            install.namespace(),
            ObjectMetadata.labels(COMPONENT, settings.prometheusLabels()),
            cluster);
  }

  public static DesiredObjects plan(
      Settings settings, ChartSettings install, InstallState cluster) {
    if (!cluster.serves(ForeignKind.POD_MONITOR)) {
      return new DesiredObjects(
          List.of(),
          List.of(
              new ConditionUpdate(
                  SELECTED,
                  false,
                  "CrdMissing",
                  "There is no PodMonitor CRD. Without the Prometheus Operator, use"
                      + " config/prometheus/scrape.yaml.")));
    }
    var planner = new MonitorPlanner(settings, install, cluster);
    List<String> components = new ArrayList<>(List.of(Names.AGENT_COMPONENT, "operator"));
    Optional.ofNullable(settings.forwarding())
        .filter(each -> each.engine() instanceof ForwardingSettings.RemoteWrite)
        .ifPresent(each -> components.add(ForwarderPlanner.COMPONENT));
    Optional.ofNullable(settings.slurm()).ifPresent(each -> components.add(SlurmPlanner.COMPONENT));
    for (String component : components) {
      planner.monitor("gpumon-" + component, install.namespace(), Names.COMPONENT_LABEL, component);
    }
    List<ConditionUpdate> findings = new ArrayList<>(List.of(planner.selection.finding()));
    ClusterPolicy policy = cluster.policy();
    if (settings.scrapeExporter()
        && policy != null
        && policy.namespace() != null
        && policy.exporterEnabled()) {
      findings.add(planner.exporter(policy.exporterName(), policy.namespace()));
    }
    return new DesiredObjects(planner.objects, findings);
  }

  private ConditionUpdate exporter(String app, String namespace) {
    String problem = cluster.unknown().get(ForeignKind.SERVICE_MONITOR);
    if (problem != null) {
      if (cluster.ours().stream()
          .anyMatch(object -> object.getMetadata().getName().equals(EXPORTER_MONITOR))) {
        monitor(EXPORTER_MONITOR, namespace, "app", app);
      }
      return ConditionUpdate.unknown(SCRAPED, "NotKnown", problem);
    }
    Map<String, String> podLabels =
        cluster.exporterLabels().isEmpty() ? Map.of("app", app) : cluster.exporterLabels();
    List<String> others =
        Stream.concat(
                scrapers(
                    ForeignKind.SERVICE_MONITOR, "serviceMonitor", namespace, Map.of("app", app)),
                scrapers(ForeignKind.POD_MONITOR, "podMonitor", namespace, podLabels))
            .sorted()
            .toList();
    if (others.size() > 1) {
      return new ConditionUpdate(
          SCRAPED,
          true,
          "ScrapedTwice",
          Text.some(others)
              + " each scrape the exporter. Our dashboards count it once, but others may not: keep"
              + " one.");
    }
    if (others.size() == 1) {
      return new ConditionUpdate(SCRAPED, true, "ByAnotherMonitor", "By " + others.get(0) + ".");
    }
    monitor(EXPORTER_MONITOR, namespace, "app", app);
    if (!selection.by().isEmpty()
        && selection.by().stream()
            .noneMatch(server -> reaches(server, install.namespace(), namespace))) {
      return new ConditionUpdate(
          SCRAPED,
          false,
          "NamespaceIgnored",
          "Prometheus has ignoreNamespaceSelectors set. Enable dcgmExporter.serviceMonitor in the"
              + " ClusterPolicy, with labels that Prometheus selects.");
    }
    return new ConditionUpdate(
        SCRAPED,
        selection.finding().holds(),
        selection.by().isEmpty() ? selection.finding().reason() : "ByOurMonitor",
        "By PodMonitor "
            + EXPORTER_MONITOR
            + (selection.by().isEmpty() ? ", if that is selected: see " + SELECTED + "." : "."));
  }

  /**
   * Other people's monitors through which our Prometheus, or any scraper if we know of none, gets
   * the exporter.
   */
  private Stream<String> scrapers(
      ForeignKind kind, String field, String namespace, Map<String, String> labels) {
    return cluster.all(kind).stream()
        .filter(
            monitor -> {
              ObjectMeta meta = monitor.getMetadata();
              return !meta.getName().equals(EXPORTER_MONITOR)
                  && LabelSelectors.match(
                      PrometheusSelection.specOf(monitor).path("selector"), labels)
                  && (cluster.all(ForeignKind.PROMETHEUS).isEmpty()
                      || selection.by().stream()
                          .anyMatch(
                              server ->
                                  server.selects(field, meta.getNamespace(), meta.getLabels())
                                      && reaches(server, meta.getNamespace(), namespace)));
            })
        .map(InstallState::describe);
  }

  private static boolean reaches(PrometheusSelection.Server server, String from, String to) {
    return from.equals(to) || !server.spec().path("ignoreNamespaceSelectors").asBoolean();
  }

  private void monitor(String name, String namespace, String label, String value) {
    ObjectNode spec = Documents.JSON.createObjectNode();
    spec.putObject("namespaceSelector").putArray("matchNames").add(namespace);
    spec.putObject("selector").putObject("matchLabels").put(label, value);
    // The exporter's series keep the labels that NVIDIA's own ServiceMonitor gives them.
    ObjectNode endpoint =
        spec.putArray("podMetricsEndpoints")
            .addObject()
            .put("port", "metrics")
            .put("honorLabels", !label.equals("app"));
    if (install.metricsAuth()
        && Set.of(Names.AGENT_COMPONENT, SlurmPlanner.COMPONENT).contains(value)) {
      endpoint.putObject("authorization").set("credentials", tokenKey(MetricsToken.KEY));
    } else if (install.metricsAuth() && value.equals(ForwarderPlanner.COMPONENT)) {
      endpoint
          .putObject("basicAuth")
          .<ObjectNode>set("username", tokenKey(TokenSecret.USER_KEY))
          .set("password", tokenKey(MetricsToken.KEY));
    }
    objects.add(
        ForeignKind.POD_MONITOR.object(
            ObjectMetadata.of(install.namespace(), name, COMPONENT, selection.labels()).build(),
            spec));
  }

  private static ObjectNode tokenKey(String key) {
    return Documents.JSON.createObjectNode().put("name", MetricsToken.SECRET).put("key", key);
  }
}
