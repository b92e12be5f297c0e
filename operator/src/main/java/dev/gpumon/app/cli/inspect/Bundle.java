package dev.gpumon.app.cli.inspect;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.Names;
import dev.gpumon.app.cli.inspect.BundleObjects.Event;
import dev.gpumon.app.cli.inspect.BundleObjects.Pod;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.base.kube.Metadata;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.exporter.operator.ExporterState;
import dev.gpumon.fleet.ExporterPod;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.fleet.StoredNodeReport;
import dev.gpumon.reconcile.ClusterPolicy;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Collects the files of gpumon bundle from a cluster. {@link BundleObjects} says which fields it
 * takes. Something that cannot be read costs only its own file. Not thread-safe.
 */
final class Bundle {
  private static final int LOG_LINES = 2000;
  private static final int MAX_AGENT_LOGS = 10;
  private static final String OUR_OBJECTS = "app.kubernetes.io/name=gpumon";
  private static final String EXPORTER_PODS =
      "app in (" + ExporterPod.NAME + "," + ExporterPod.DRA_NAME + ")";

  /** Leaves out a field that the object does not have, as the API server does. */
  private static final ObjectMapper WITHOUT_NULLS =
      new ObjectMapper().setDefaultPropertyInclusion(JsonInclude.Include.NON_NULL);

  /** An entry of missing.json: a file that could not be read, and why. */
  private record Missing(String name, String message) {}

  /**
   * What was collected.
   *
   * @param files the text of each file, by its name
   * @param missing the names of the files that could not be read
   */
  record Contents(Map<String, String> files, List<String> missing) {}

  private final KubernetesClient client;
  private final String namespace;
  private final @Nullable String node;
  private final boolean redact;

  private final Map<String, JsonNode> documents = new TreeMap<>();
  private final List<Pod> ourPods = new ArrayList<>();
  private final List<Missing> missing = new ArrayList<>();

  private Bundle(KubernetesClient client, String namespace, @Nullable String node, boolean redact) {
    this.client = client;
    this.namespace = namespace;
    this.node = node;
    this.redact = redact;
  }

  /**
   * Reads the cluster.
   *
   * @param node leaves out the reports and logs of all other nodes, unless it is null
   * @param redact replaces names with aliases. It also leaves out the logs and the messages of
   *     Events: they name things that no longer exist, so nothing would tell us to hide those.
   */
  static Contents collect(
      KubernetesClient client, String namespace, @Nullable String node, boolean redact) {
    return new Bundle(client, namespace, node, redact).collect();
  }

  private Contents collect() {
    collectSummaries();
    collectOurObjects();
    addDocument("clusterpolicy", () -> Stream.ofNullable(ClusterPolicy.read(client)).toList())
        .ifPresent(policies -> policies.forEach(this::collectExporter));
    Map<String, String> files = redact ? new TreeMap<>() : readLogs();
    documents.put("missing", Documents.JSON.valueToTree(missing));
    (redact ? Redactor.redact(documents, namespaceAndNodeNames()) : documents)
        .forEach((name, json) -> files.put(name + ".json", json.toPrettyString() + "\n"));
    return new Contents(files, missing.stream().map(Missing::name).toList());
  }

  private void collectSummaries() {
    addDocument("kubernetes", client::getKubernetesVersion);
    addDocument("versions", () -> Versions.read(client));
    addDocument("status", () -> new StatusListing(Diagnosis.read(client)).document());
  }

  private void collectOurObjects() {
    String monitorings = StoredGpuMonitoring.PATH.replaceFirst("/[^/]+$", "");
    addList("gpumonitoring", query(monitorings, BundleObjects.Monitoring.class));
    Optional.ofNullable(documents.get("gpumonitoring")).ifPresent(Bundle::removeUrlSecrets);
    addList(
        "reports",
        onNode(query(StoredNodeReport.PATH, BundleObjects.Report.class), "metadata.name"));
    addList("nodes", onNode(query("/api/v1/nodes", BundleObjects.Node.class), "metadata.name"));
    ourPods.addAll(
        addList("pods", query(ApiPaths.core(namespace, "pods"), Pod.class).labelled(OUR_OBJECTS)));
    for (String kind : List.of("deployments", "daemonsets")) {
      String path = "/apis/apps/v1/namespaces/" + namespace + "/" + kind;
      addList(kind, query(path, BundleObjects.Workload.class).labelled(OUR_OBJECTS));
    }
    addList("events", this::readEvents);
  }

  /** Returns the Events of our namespace, and those that the operator wrote anywhere. */
  private List<Event> readEvents() {
    List<Event> events =
        new ArrayList<>(query(ApiPaths.core(namespace, "events"), Event.class).list(client));
    events.addAll(
        query(ApiPaths.core(null, "events"), Event.class)
            .where("source=" + Names.OPERATOR)
            .list(client));
    return redact ? events.stream().map(Event::withoutMessage).toList() : events;
  }

  private void collectExporter(ClusterPolicy policy) {
    String exporterNamespace = policy.namespace();
    if (exporterNamespace == null) {
      return;
    }
    ResourceQuery<Pod> pods = query(ApiPaths.core(exporterNamespace, "pods"), Pod.class);
    addList("exporter-pods", onNode(pods.labelled(EXPORTER_PODS), "spec.nodeName"));
    addList(
        "exporter-metrics",
        query(ApiPaths.core(exporterNamespace, "configmaps"), BundleObjects.MetricsConfigMap.class)
            .labelled(Names.COMPONENT_LABEL + "=" + ExporterState.COMPONENT));
  }

  private Map<String, String> readLogs() {
    Map<String, String> logs = new TreeMap<>();
    for (Pod pod : podsWorthALog()) {
      String name = pod.metadata().name();
      addLog(logs, "logs/" + name + ".log", () -> readLog(name, false));
      if (pod.hasRestarted()) {
        addLog(logs, "logs/" + name + ".previous.log", () -> readLog(name, true));
      }
    }
    return logs;
  }

  private void addLog(Map<String, String> logs, String file, Supplier<String> reader) {
    attempt(file, reader).ifPresent(text -> logs.put(file, text));
  }

  /**
   * Returns the operator, the Slurm collector and a few agents. Agents that have restarted or are
   * not Ready come first.
   */
  private List<Pod> podsWorthALog() {
    Stream<Pod> central =
        ourPods.stream()
            .filter(
                pod ->
                    pod.belongsTo(Names.OPERATOR_COMPONENT)
                        || pod.belongsTo(Names.SLURM_COMPONENT));
    Stream<Pod> agents =
        ourPods.stream()
            .filter(pod -> pod.belongsTo(Names.AGENT_COMPONENT))
            .filter(pod -> node == null || node.equals(pod.spec().nodeName()))
            .sorted(Comparator.comparing(Pod::runsWell))
            .limit(MAX_AGENT_LOGS);
    return Stream.concat(central, agents).toList();
  }

  private String readLog(String pod, boolean previous) {
    String path =
        ApiPaths.core(namespace, "pods")
            + "/"
            + pod
            + "/log?tailLines="
            + LOG_LINES
            + "&previous="
            + previous;
    // The JVM starts by printing a variable of its environment.
    return requireNonNullElse(client.raw(path), "").replaceAll("(?m)^(NOTE: )?Picked up .*\\n", "");
  }

  private List<String> namespaceAndNodeNames() {
    return Stream.of("namespaces", "nodes")
        .map(kind -> query(ApiPaths.core(null, kind), Metadata.OnlyBasic.class))
        .flatMap(query -> query.listIfAllowed(client).stream())
        .map(object -> object.metadata().name())
        .toList();
  }

  private <T> Optional<T> addDocument(String name, Supplier<T> reader) {
    Optional<T> document = attempt(name, reader);
    document.ifPresent(value -> documents.put(name, Documents.JSON.valueToTree(value)));
    return document;
  }

  private <T> List<T> addList(String name, ResourceQuery<T> query) {
    return addList(name, () -> query.list(client));
  }

  private <T> List<T> addList(String name, Supplier<List<T>> reader) {
    Optional<List<T>> objects = attempt(name, reader);
    objects.ifPresent(list -> documents.put(name, WITHOUT_NULLS.valueToTree(list)));
    return objects.orElse(List.of());
  }

  /** Returns what the reader gives. If it fails, this notes the file as missing. */
  private <T> Optional<T> attempt(String name, Supplier<T> reader) {
    try {
      return Optional.ofNullable(reader.get());
    } catch (KubernetesClientException | IllegalStateException | BadInputException e) {
      missing.add(new Missing(name, Text.cause(e)));
      return Optional.empty();
    }
  }

  private static <T> ResourceQuery<T> query(String path, Class<T> type) {
    return ResourceQuery.of(path, path, type);
  }

  private <T> ResourceQuery<T> onNode(ResourceQuery<T> query, String nodeField) {
    return node == null ? query : query.where(nodeField + "=" + node);
  }

  /** People put tokens in a URL, before its host or after its path. */
  private static void removeUrlSecrets(JsonNode document) {
    for (JsonNode parent : document.findParents("url")) {
      String url = parent.get("url").asText();
      ((ObjectNode) parent).put("url", url.replaceFirst("//.*@", "//").replaceFirst("[?#].*", ""));
    }
  }
}
