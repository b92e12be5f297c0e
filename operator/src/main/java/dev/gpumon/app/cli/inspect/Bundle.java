package dev.gpumon.app.cli.inspect;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.Names;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.ApiStream;
import dev.gpumon.base.kube.Fields;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.exporter.csv.MetricsCsv;
import dev.gpumon.exporter.operator.ExporterState;
import dev.gpumon.fleet.ExporterPod;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.fleet.StoredNodeReport;
import dev.gpumon.reconcile.ClusterPolicy;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Collects what a bug report needs. It names each field that it takes, and none is an environment
 * or a command line.
 */
final class Bundle {
  private static final int LOG_LINES = 2000;
  private static final int MOST_AGENT_LOGS = 10;
  private static final String OURS = "app.kubernetes.io/name=gpumon";
  private static final String NAMED =
      "metadata/creationTimestamp,deletionTimestamp,generation,finalizers";
  private static final String CONTAINER = "/containers/name,image,resources,securityContext";
  private static final Fields POD =
      Fields.of(
          NAMED,
          "metadata/labels",
          "spec/nodeName,runtimeClassName",
          "spec" + CONTAINER,
          "status/phase,reason,conditions",
          "status/containerStatuses/name,ready,restartCount",
          "status/containerStatuses/state/waiting,running",
          "status/containerStatuses/lastState/terminated/reason,exitCode,finishedAt");
  private static final Fields WORKLOAD =
      Fields.of(
          NAMED,
          "status",
          "spec/updateStrategy",
          "spec/template/spec/nodeSelector,tolerations",
          "spec/template/spec" + CONTAINER);

  final Map<String, JsonNode> objects = new TreeMap<>();
  final Map<String, String> logs = new TreeMap<>();

  private final KubernetesClient client;
  private final String namespace;
  private final @Nullable String node;
  private final ArrayNode gaps = Documents.JSON.createArrayNode();

  Bundle(KubernetesClient client, String namespace, @Nullable String node) {
    this.client = client;
    this.namespace = namespace;
    this.node = node;
  }

  /** What cannot be read costs only its own file. */
  void collectObjects() {
    take("kubernetes", () -> Documents.JSON.valueToTree(client.getKubernetesVersion()));
    take("versions", () -> Documents.JSON.valueToTree(Versions.read(client)));
    take("status", () -> Documents.JSON.valueToTree(StatusListing.read(client).json()));
    take(
        "gpumonitoring",
        () ->
            withoutQueries(
                list(
                    StoredGpuMonitoring.PATH.replaceFirst("/[^/]+$", ""),
                    Fields.of(NAMED, "spec", "status"))));
    take(
        "reports",
        () -> list(ofNode(StoredNodeReport.PATH, "metadata.name"), Fields.of(NAMED, "status")));
    take(
        "nodes",
        () ->
            list(
                ofNode("/api/v1/nodes", "metadata.name"),
                Fields.of(
                    NAMED,
                    "metadata/labels",
                    "spec/taints,unschedulable",
                    "status/capacity,allocatable,conditions",
                    "status/nodeInfo/architecture,containerRuntimeVersion,kernelVersion,kubeletVersion,osImage")));
    take("pods", () -> list(labelled(Kube.path(namespace, "pods"), OURS), POD));
    take(
        "deployments",
        () ->
            list(
                labelled("/apis/apps/v1/namespaces/" + namespace + "/deployments", OURS),
                WORKLOAD));
    take(
        "daemonsets",
        () ->
            list(
                labelled("/apis/apps/v1/namespaces/" + namespace + "/daemonsets", OURS), WORKLOAD));
    Fields event =
        Fields.of("type,reason,message,count,lastTimestamp", "involvedObject/kind,namespace,name");
    take(
        "events",
        () ->
            list(Kube.path(namespace, "events"), event)
                .addAll(
                    list(
                        ApiStream.with(
                            Kube.path(null, "events"), "fieldSelector", "source=" + Names.OPERATOR),
                        event)));
    take(
        "clusterpolicy",
        () -> Documents.JSON.valueToTree(Stream.ofNullable(ClusterPolicy.read(client)).toList()));
    for (String stack :
        objects
            .getOrDefault("clusterpolicy", MissingNode.getInstance())
            .findValuesAsText("namespace")) {
      take(
          "exporter-pods",
          () ->
              list(
                  ofNode(
                      labelled(
                          Kube.path(stack, "pods"),
                          "app in (" + ExporterPod.NAME + "," + ExporterPod.DRA_NAME + ")"),
                      "spec.nodeName"),
                  POD));
      take(
          "exporter-metrics",
          () ->
              list(
                  labelled(
                      Kube.path(stack, "configmaps"),
                      Names.COMPONENT_LABEL + "=" + ExporterState.COMPONENT),
                  Fields.of(NAMED, "data/" + MetricsCsv.KEY)));
    }
    objects.put("missing", gaps);
  }

  /**
   * Of the operator, the collector and some agents: those that have restarted or are not Ready
   * first.
   */
  void collectLogs() {
    List<JsonNode> pods =
        objects.getOrDefault("pods", MissingNode.getInstance()).valueStream().toList();
    Function<JsonNode, String> component =
        pod -> pod.at("/metadata/labels").path(Names.COMPONENT_LABEL).asText();
    Stream.concat(
            pods.stream().filter(pod -> Set.of("operator", "slurm").contains(component.apply(pod))),
            pods.stream()
                .filter(
                    pod ->
                        component.apply(pod).equals(Names.AGENT_COMPONENT)
                            && (node == null || node.equals(pod.at("/spec/nodeName").asText())))
                .sorted(
                    Comparator.comparing((JsonNode pod) -> Kube.isReady(pod) && !restarted(pod)))
                .limit(MOST_AGENT_LOGS))
        .forEach(
            pod -> {
              log(pod.at("/metadata/name").asText(), false);
              if (restarted(pod)) {
                log(pod.at("/metadata/name").asText(), true);
              }
            });
  }

  /**
   * Like a log, they name things that no longer exist, and that nothing else would tell us to hide.
   */
  void dropEventTexts() {
    objects
        .getOrDefault("events", MissingNode.getInstance())
        .forEach(event -> ((ObjectNode) event).remove("message"));
  }

  List<String> gaps() {
    return gaps.findValuesAsText("name");
  }

  private static boolean restarted(JsonNode pod) {
    return pod.at("/status/containerStatuses/0/restartCount").asInt() > 0;
  }

  private void log(String pod, boolean previous) {
    String name = "logs/" + pod + (previous ? ".previous" : "") + ".log";
    attempt(
        name,
        () ->
            logs.put(
                name,
                requireNonNullElse(
                        client.raw(
                            Kube.path(namespace, "pods")
                                + "/"
                                + pod
                                + "/log?tailLines="
                                + LOG_LINES
                                + "&previous="
                                + previous),
                        "")
                    // The JVM starts by printing a variable of its environment.
                    .replaceAll("(?m)^(NOTE: )?Picked up .*\\n", "")));
  }

  private void take(String name, Supplier<JsonNode> reading) {
    attempt(name, () -> objects.put(name, reading.get()));
  }

  private void attempt(String name, Runnable step) {
    try {
      step.run();
    } catch (KubernetesClientException | IllegalStateException | BadInputException e) {
      gaps.addObject().put("name", name).put("message", Text.cause(e));
    }
  }

  private ArrayNode list(String path, Fields fields) {
    return Documents.JSON
        .createArrayNode()
        .addAll(new ResourceQuery<JsonNode>(path, path, fields, object -> object).list(client));
  }

  private String ofNode(String path, String field) {
    return node == null ? path : ApiStream.with(path, "fieldSelector", field + "=" + node);
  }

  private static String labelled(String path, String selector) {
    return ApiStream.with(path, "labelSelector", selector);
  }

  /** People put tokens in a URL, before its host or after its path. */
  private static JsonNode withoutQueries(JsonNode resource) {
    resource
        .findParents("url")
        .forEach(
            parent ->
                ((ObjectNode) parent)
                    .put(
                        "url",
                        parent
                            .path("url")
                            .asText()
                            .replaceFirst("//.*@", "//")
                            .replaceFirst("[?#].*", "")));
    return resource;
  }
}
