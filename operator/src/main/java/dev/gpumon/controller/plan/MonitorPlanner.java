package dev.gpumon.controller.plan;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.ForwardingSettings;
import dev.gpumon.api.Names;
import dev.gpumon.api.Settings;
import dev.gpumon.controller.observe.Cluster;
import dev.gpumon.controller.observe.ClusterPolicy;
import dev.gpumon.controller.observe.Kind;
import dev.gpumon.support.Documents;
import dev.gpumon.support.MetricsToken;
import dev.gpumon.support.Text;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** PodMonitors for our pods, and for the exporter where nothing else scrapes it. */
final class MonitorPlanner {
  static final String COMPONENT = "monitor";
  static final String SELECTED = "MonitorsSelected";
  static final String SCRAPED = "ExporterScraped";

  private static final String EXPORTER_MONITOR = "gpumon-dcgm-exporter";

  private final Install install;
  private final Cluster cluster;
  private final Selection selection;
  private final List<HasMetadata> objects = new ArrayList<>();

  private MonitorPlanner(Settings settings, Install install, Cluster cluster) {
    this.install = install;
    this.cluster = cluster;
    selection =
        Selection.of(
            SELECTED,
            "podMonitor",
            install.namespace(),
            Metadata.labels(COMPONENT, settings.prometheusLabels()),
            cluster);
  }

  static Part plan(Settings settings, Install install, Cluster cluster) {
    if (!cluster.serves(Kind.POD_MONITOR)) {
      return new Part(
          List.of(),
          List.of(
              new Finding(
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
    List<Finding> findings = new ArrayList<>(List.of(planner.selection.finding()));
    ClusterPolicy policy = cluster.policy();
    if (settings.scrapeExporter()
        && policy != null
        && policy.namespace() != null
        && policy.exporterEnabled()) {
      findings.add(planner.exporter(policy.exporterName(), policy.namespace()));
    }
    return new Part(planner.objects, findings);
  }

  private Finding exporter(String app, String namespace) {
    String problem = cluster.unknown().get(Kind.SERVICE_MONITOR);
    if (problem != null) {
      if (cluster.ours().stream()
          .anyMatch(object -> object.getMetadata().getName().equals(EXPORTER_MONITOR))) {
        monitor(EXPORTER_MONITOR, namespace, "app", app);
      }
      return Finding.unknown(SCRAPED, "NotKnown", problem);
    }
    Map<String, String> podLabels =
        cluster.exporterLabels().isEmpty() ? Map.of("app", app) : cluster.exporterLabels();
    List<String> others =
        Stream.concat(
                scrapers(Kind.SERVICE_MONITOR, "serviceMonitor", namespace, Map.of("app", app)),
                scrapers(Kind.POD_MONITOR, "podMonitor", namespace, podLabels))
            .sorted()
            .toList();
    if (others.size() > 1) {
      return new Finding(
          SCRAPED,
          true,
          "ScrapedTwice",
          Text.some(others)
              + " each scrape the exporter. Our dashboards count it once, but others may not: keep"
              + " one.");
    }
    if (others.size() == 1) {
      return new Finding(SCRAPED, true, "ByAnotherMonitor", "By " + others.get(0) + ".");
    }
    monitor(EXPORTER_MONITOR, namespace, "app", app);
    if (!selection.by().isEmpty()
        && selection.by().stream()
            .noneMatch(server -> reaches(server, install.namespace(), namespace))) {
      return new Finding(
          SCRAPED,
          false,
          "NamespaceIgnored",
          "Prometheus has ignoreNamespaceSelectors set. Enable dcgmExporter.serviceMonitor in the"
              + " ClusterPolicy, with labels that Prometheus selects.");
    }
    return new Finding(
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
      Kind kind, String field, String namespace, Map<String, String> labels) {
    return cluster.all(kind).stream()
        .filter(
            monitor -> {
              ObjectMeta meta = monitor.getMetadata();
              return !meta.getName().equals(EXPORTER_MONITOR)
                  && Selectors.match(Selection.specOf(monitor).path("selector"), labels)
                  && (cluster.all(Kind.PROMETHEUS).isEmpty()
                      || selection.by().stream()
                          .anyMatch(
                              server ->
                                  server.selects(field, meta.getNamespace(), meta.getLabels())
                                      && reaches(server, meta.getNamespace(), namespace)));
            })
        .map(Cluster::describe);
  }

  private static boolean reaches(Selection.Server server, String from, String to) {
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
        Kind.POD_MONITOR.object(
            Metadata.of(install.namespace(), name, COMPONENT, selection.labels()).build(), spec));
  }

  private static ObjectNode tokenKey(String key) {
    return Documents.JSON.createObjectNode().put("name", MetricsToken.SECRET).put("key", key);
  }
}
