package dev.gpumon.observability.operator;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.Names;
import dev.gpumon.api.settings.ForwardingSettings;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.base.Text;
import dev.gpumon.base.http.MetricsToken;
import dev.gpumon.base.input.Documents;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.ClusterPolicy;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.install.DesiredObjects;
import dev.gpumon.reconcile.install.ForeignKind;
import dev.gpumon.reconcile.install.InstallState;
import dev.gpumon.reconcile.install.ObjectMetadata;
import dev.gpumon.reconcile.install.TokenSecret;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Plans a PodMonitor for each of our components, and one for dcgm-exporter if nothing else scrapes
 * it. The operator's install part applies them.
 */
public final class MonitorPlanner {
  public static final String COMPONENT = "monitor";
  public static final String SELECTED = "MonitorsSelected";
  public static final String SCRAPED = "ExporterScraped";

  private static final String EXPORTER_MONITOR = "gpumon-dcgm-exporter";

  /** The label by which the GPU Operator marks the exporter's pods and its Service. */
  private static final String EXPORTER_LABEL = "app";

  private final ChartSettings chart;
  private final InstallState cluster;
  private final PrometheusSelection selection;
  private final List<HasMetadata> monitors = new ArrayList<>();

  private MonitorPlanner(Settings settings, ChartSettings chart, InstallState cluster) {
    this.chart = chart;
    this.cluster = cluster;
    selection =
        PrometheusSelection.of(
            SELECTED,
            SelectableKind.POD_MONITOR,
            chart.namespace(),
            ObjectMetadata.labels(COMPONENT, settings.prometheusLabels()),
            cluster);
  }

  public static DesiredObjects plan(Settings settings, ChartSettings chart, InstallState cluster) {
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
    var planner = new MonitorPlanner(settings, chart, cluster);
    componentsWithMetrics(settings).forEach(planner::addComponentMonitor);
    List<ConditionUpdate> conditions = new ArrayList<>(List.of(planner.selection.condition()));
    ClusterPolicy policy = cluster.policy();
    if (settings.scrapeExporter()
        && policy != null
        && policy.namespace() != null
        && policy.exporterEnabled()) {
      conditions.add(planner.planExporter(policy.exporterName(), policy.namespace()));
    }
    return new DesiredObjects(planner.monitors, conditions);
  }

  private static List<String> componentsWithMetrics(Settings settings) {
    List<String> components =
        new ArrayList<>(List.of(Names.AGENT_COMPONENT, Names.OPERATOR_COMPONENT));
    ForwardingSettings forwarding = settings.forwarding();
    if (forwarding != null && forwarding.engine() instanceof ForwardingSettings.RemoteWrite) {
      components.add(Names.FORWARDER_COMPONENT);
    }
    if (settings.slurm() != null) {
      components.add(Names.SLURM_COMPONENT);
    }
    return components;
  }

  /** Adds our monitor for the exporter if it is needed, and returns who scrapes the exporter. */
  private ConditionUpdate planExporter(String app, String namespace) {
    String error = cluster.unknown().get(ForeignKind.SERVICE_MONITOR);
    if (error != null) {
      // While other people's monitors cannot be read, ours is neither added nor removed.
      if (cluster.ours().stream()
          .anyMatch(object -> object.getMetadata().getName().equals(EXPORTER_MONITOR))) {
        addExporterMonitor(app, namespace);
      }
      return ConditionUpdate.unknown(SCRAPED, "NotKnown", error);
    }
    List<String> others = otherMonitorsOfExporter(app, namespace);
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
    addExporterMonitor(app, namespace);
    return scrapedByOurMonitor(namespace);
  }

  private ConditionUpdate scrapedByOurMonitor(String exporterNamespace) {
    String byOurs = "By PodMonitor " + EXPORTER_MONITOR;
    if (!selection.isSelected()) {
      return new ConditionUpdate(
          SCRAPED,
          selection.condition().status(),
          selection.condition().reason(),
          byOurs + ", if that is selected: see " + SELECTED + ".");
    }
    if (selection.selectedBy().stream()
        .noneMatch(server -> server.allowsScrape(chart.namespace(), exporterNamespace))) {
      return new ConditionUpdate(
          SCRAPED,
          false,
          "NamespaceIgnored",
          "Prometheus has ignoreNamespaceSelectors set. Enable dcgmExporter.serviceMonitor in the"
              + " ClusterPolicy, with labels that Prometheus selects.");
    }
    return new ConditionUpdate(SCRAPED, true, "ByOurMonitor", byOurs + ".");
  }

  /** Returns the names of other people's monitors through which the exporter is scraped. */
  private List<String> otherMonitorsOfExporter(String app, String namespace) {
    Map<String, String> serviceLabels = Map.of(EXPORTER_LABEL, app);
    Map<String, String> podLabels =
        cluster.exporterLabels().isEmpty() ? serviceLabels : cluster.exporterLabels();
    return Stream.concat(
            otherMonitors(ForeignKind.SERVICE_MONITOR, namespace, serviceLabels),
            otherMonitors(ForeignKind.POD_MONITOR, namespace, podLabels))
        .sorted()
        .toList();
  }

  private Stream<String> otherMonitors(
      ForeignKind kind, String targetNamespace, Map<String, String> targetLabels) {
    SelectableKind selectable =
        kind == ForeignKind.POD_MONITOR
            ? SelectableKind.POD_MONITOR
            : SelectableKind.SERVICE_MONITOR;
    return cluster.monitors(kind).stream()
        .filter(monitor -> !monitor.name().equals(EXPORTER_MONITOR))
        .filter(monitor -> monitor.selector() != null && monitor.selector().matches(targetLabels))
        .filter(monitor -> isInUse(monitor, selectable, targetNamespace))
        .map(monitor -> kind.id() + " " + monitor.namespace() + "/" + monitor.name());
  }

  /**
   * A monitor counts if a Prometheus that reads our monitors reads it too. If the cluster has no
   * Prometheus resource, some other scraper may read any monitor, so all of them count.
   */
  private boolean isInUse(
      InstallState.Monitor monitor, SelectableKind kind, String targetNamespace) {
    return cluster.prometheuses().isEmpty()
        || selection.selectedBy().stream()
            .anyMatch(
                server ->
                    server.selects(kind, monitor.namespace(), monitor.labels())
                        && server.allowsScrape(monitor.namespace(), targetNamespace));
  }

  private void addComponentMonitor(String component) {
    ObjectNode endpoint = endpoint().put("honorLabels", true);
    if (chart.metricsAuth()) {
      addCredentials(endpoint, component);
    }
    addMonitor(
        "gpumon-" + component, chart.namespace(), Names.COMPONENT_LABEL, component, endpoint);
  }

  private static void addCredentials(ObjectNode endpoint, String component) {
    switch (component) {
      case Names.AGENT_COMPONENT, Names.SLURM_COMPONENT ->
          endpoint.putObject("authorization").set("credentials", secretKey(MetricsToken.KEY));
      case Names.FORWARDER_COMPONENT -> {
        ObjectNode basicAuth = endpoint.putObject("basicAuth");
        basicAuth.set("username", secretKey(TokenSecret.USER_KEY));
        basicAuth.set("password", secretKey(MetricsToken.KEY));
      }
      default -> {
        // The operator's metrics need no token.
      }
    }
  }

  private void addExporterMonitor(String app, String namespace) {
    // This way the exporter's series get the same labels as from NVIDIA's own ServiceMonitor.
    ObjectNode endpoint = endpoint().put("honorLabels", false);
    addMonitor(EXPORTER_MONITOR, namespace, EXPORTER_LABEL, app, endpoint);
  }

  /** Adds a monitor for the pods in {@code podNamespace} whose label has this value. */
  private void addMonitor(
      String name, String podNamespace, String label, String value, ObjectNode endpoint) {
    ObjectNode spec = Documents.JSON.createObjectNode();
    spec.putObject("namespaceSelector").putArray("matchNames").add(podNamespace);
    spec.putObject("selector").putObject("matchLabels").put(label, value);
    spec.putArray("podMetricsEndpoints").add(endpoint);
    monitors.add(
        ForeignKind.POD_MONITOR.object(
            ObjectMetadata.of(chart.namespace(), name, COMPONENT, selection.labels()).build(),
            spec));
  }

  private static ObjectNode endpoint() {
    return Documents.JSON.createObjectNode().put("port", "metrics");
  }

  private static ObjectNode secretKey(String key) {
    return Documents.JSON.createObjectNode().put("name", MetricsToken.SECRET).put("key", key);
  }
}
