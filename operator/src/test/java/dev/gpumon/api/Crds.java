package dev.gpumon.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.card.GpuCard;
import dev.gpumon.api.jobreport.GpuJobReport;
import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.api.monitoring.GpuMonitoringSpec;
import dev.gpumon.api.namespacereport.GpuNamespaceReport;
import dev.gpumon.api.nodereport.GpuNodeReport;
import dev.gpumon.api.nodeusage.GpuNodeUsage;
import dev.gpumon.api.usage.GpuUsage;
import dev.gpumon.base.Build;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.fleet.InstalledCrds;
import io.fabric8.crdv2.generator.CRDGenerator;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Generates the CRDs from the Java types, and adds what the generator has no annotation for. */
final class Crds {
  private static final String VERSION = "/spec/versions/0";
  private static final String FIELDS = VERSION + "/schema/openAPIV3Schema/properties";

  private static final Map<String, String> KIND_DESCRIPTIONS =
      Map.of(
          "GpuMonitoring",
          "Sets up GPU monitoring for the cluster. There is one, named cluster.",
          "GpuNodeReport",
          "What the agent sees on the node of this name.",
          "GpuNamespaceReport",
          "The GPUs that this namespace holds or misuses, and its GPU hours.",
          "GpuJobReport",
          "How one job used its GPUs. gpumon job explains it.",
          "GpuCard",
          "The incidents of one card, or of a node's other hardware. gpumon card explains it.",
          "GpuUsage",
          "One day of the ledger. gpumon usage reads it.",
          "GpuNodeUsage",
          "One agent's count of GPU time, until the ledger has taken it in.");

  private static final Map<String, Map<String, String>> KUBERNETES_TYPES =
      Map.of(
          "resources",
              Map.of(
                  "limits",
                  "The most that the container may use.",
                  "requests",
                  "What the scheduler sets aside for it."),
          "tolerations",
              Map.of(
                  "key",
                  "The taint's key. Empty means every key.",
                  "operator",
                  "Equal (default) or Exists.",
                  "value",
                  "The taint's value, for Equal.",
                  "effect",
                  "The taint's effect. Empty means every effect.",
                  "tolerationSeconds",
                  "How long a NoExecute taint is borne. Default: for ever."),
          "conditions",
              Map.of(
                  "type",
                  "What it is about.",
                  "status",
                  "True, False or Unknown.",
                  "reason",
                  "Why, in one word.",
                  "message",
                  "Why, and what to do.",
                  "lastTransitionTime",
                  "When its status last changed.",
                  "observedGeneration",
                  "The generation of the spec that it speaks of."));

  private Crds() {}

  /** Returns the YAML of each CRD, by its plural name. */
  static Map<String, String> all(Path scratch) throws IOException {
    return Map.of(
        "gpumonitorings",
        monitoring(scratch),
        "gpunodereports",
        nodeReport(scratch),
        "gpunamespacereports",
        namespaceReport(scratch),
        "gpujobreports",
        jobReport(scratch),
        "gpucards",
        card(scratch),
        "gpuusages",
        usage(scratch),
        "gpunodeusages",
        nodeUsage(scratch));
  }

  private static String usage(Path scratch) throws IOException {
    ObjectNode crd = withSpec(generate(GpuUsage.class, scratch));
    column(crd, "Closed", "boolean", ".spec.closed");
    column(crd, "From", "string", ".spec.from");
    column(crd, "Until", "string", ".spec.until");
    return finish(crd);
  }

  private static String card(Path scratch) throws IOException {
    ObjectNode crd = withSpec(generate(GpuCard.class, scratch));
    column(crd, "Node", "string", ".spec.incidents[0].node");
    column(crd, "Serial", "string", ".spec.incidents[0].hardware.serial");
    column(crd, "Held for", "string", ".spec.heldFor");
    column(crd, "Last", "date", ".spec.incidents[0].start");
    column(crd, "What", "string", ".spec.incidents[0].symptoms[0].message");
    return finish(crd);
  }

  private static String nodeUsage(Path scratch) throws IOException {
    ObjectNode crd = withSpec(generate(GpuNodeUsage.class, scratch));
    column(crd, "Node", "string", ".spec.node");
    column(crd, "From", "string", ".spec.days[0].from");
    return finish(crd);
  }

  private static ObjectNode withSpec(ObjectNode crd) {
    crd.withObject(VERSION + "/schema/openAPIV3Schema").putArray("required").add("spec");
    return crd;
  }

  private static String monitoring(Path scratch) throws IOException {
    ObjectNode crd = generate(GpuMonitoring.class, scratch);
    // With observedGeneration's own default, this makes Helm 4 and Flux wait for the operator.
    crd.withObject(FIELDS + "/status").putObject("default");
    keyBy(crd.withObject(FIELDS + "/status/properties/conditions"), "type")
        .withObjectProperty("items")
        .putArray("required")
        .add("type")
        .add("status");
    ObjectNode metrics =
        crd.withObject(FIELDS + "/spec/properties/exporter/properties/metrics/properties");
    keyBy(metrics.withObjectProperty("extraFields"), "name");
    metrics.withObjectProperty("disabledGroups").put("x-kubernetes-list-type", "set");
    ObjectNode alert =
        keyBy(crd.withObject(FIELDS + "/spec/properties/alerts/properties/rules"), "name")
            .withObject("/items/properties");
    alert.withObjectProperty("metric").put("maxLength", 32);
    seriesLabels(
        alert.withObjectProperty("labels"), "!('alertname' in self) && !('severity' in self)");
    crd.withObject(FIELDS + "/spec/properties/health/properties/ignoredKernelErrors/items")
        .put("pattern", "^.{1,200}$");
    usageRules(crd.withObject(FIELDS + "/spec/properties/usage/properties"));
    ObjectNode forwarding = crd.withObject(FIELDS + "/spec/properties/forwarding/properties");
    seriesLabels(
        forwarding.withObjectProperty("addLabels"),
        "!('host' in self) && !('vm_id' in self) && !('k8s_cluster_id' in self)");
    forwarding.withObject("/dropLabels/items").put("pattern", GpuMonitoringSpec.SERIES_LABEL);
    forwarding.withObject("/resources/properties").remove("claims");
    keyBy(forwarding.withObject("/remoteWrite/properties/headers"), "name");
    ObjectNode rules = crd.withObject(FIELDS + "/spec/properties/illegalProcesses/properties");
    keyBy(rules.withObjectProperty("exemptions"), "name")
        .withObject("/items/properties/expires")
        .put("format", "date-time");
    rules
        .withObjectProperty("extraGpuResources")
        .put("x-kubernetes-list-type", "set")
        .withObjectProperty("items")
        .put("pattern", "^" + GpuMonitoringSpec.PREFIX + GpuMonitoringSpec.WORD + "$");
    rules.withObject("/reservationNamespaces/items").put("pattern", GpuMonitoringSpec.NAME);
    for (String labels :
        List.of(
            "agent/properties/nodeSelector",
            "illegalProcesses/properties/exemptions/items/properties/nodeSelector",
            "dashboards/properties/labels",
            "prometheus/properties/labels")) {
      crd.withObject(FIELDS + "/spec/properties/" + labels + "/additionalProperties")
          .put("pattern", "^(" + GpuMonitoringSpec.WORD + ")?$");
    }
    crd.withObject(FIELDS + "/spec/properties/agent/properties/resources/properties")
        .remove("claims");
    column(crd, "Ready", "string", ".status.conditions[?(@.type==\"Ready\")].status");
    column(crd, "GPUs", "integer", ".status.gpus");
    column(crd, "Illegal", "integer", ".status.illegalProcesses");
    column(crd, "Nodes seen", "string", ".status.nodes.summary");
    column(
        crd, "Exporter", "string", ".status.conditions[?(@.type==\"ExporterConfigured\")].reason");
    column(crd, "Healthy", "string", ".status.conditions[?(@.type==\"NodesHealthy\")].status");
    return finish(crd);
  }

  /** A price's pool is optional, and the key of a list cannot be. So a rule keeps prices unique. */
  private static void usageRules(ObjectNode usage) {
    usage.withObject("/labels/items").put("pattern", GpuMonitoringSpec.LABEL_KEY);
    usage.withObject("/prices/items/properties/model").put("maxLength", 64);
    usage.withObject("/prices/items/properties/pool").put("maxLength", 63);
    usage
        .withArray("/prices/x-kubernetes-validations")
        .addObject()
        .put(
            "rule",
            "self.all(a, self.exists_one(b, a.model == b.model && (has(a.pool) ? has(b.pool) &&"
                + " a.pool == b.pool : !has(b.pool))))")
        .put("message", "a model has two prices for one pool");
  }

  private static String nodeReport(Path scratch) throws IOException {
    ObjectNode crd = generate(GpuNodeReport.class, scratch);
    // Helm does not upgrade CRDs, and a closed list would cost a newer agent its whole report.
    crd.withObject(FIELDS + "/status/properties/exporter/properties/result").remove("enum");
    crd.withObject(FIELDS + "/status/properties/visibleDevices/properties/grantsTo").remove("enum");
    column(crd, "GPUs", "integer", ".status.gpuCount");
    column(crd, "Mode", "string", ".status.mode");
    column(crd, "Illegal", "integer", ".status.illegalProcessCount");
    column(crd, "Coverage", "string", ".status.coverage");
    column(crd, "Health", "string", ".status.overallHealth");
    column(crd, "Blind spot", "string", ".status.blindSpots[0].message");
    return finish(crd);
  }

  private static String namespaceReport(Path scratch) throws IOException {
    ObjectNode crd = generate(GpuNamespaceReport.class, scratch);
    // Only the operator writes it. Without the subresource, one write sets all of it.
    crd.withObject(VERSION).remove("subresources");
    column(crd, "Held", "number", ".status.heldGpus");
    column(crd, "Idle", "number", ".status.idleGpus");
    column(crd, "Illegal", "integer", ".status.illegalProcessCount");
    column(crd, "Intruders", "integer", ".status.intruders");
    column(crd, "Coverage", "string", ".status.coverage");
    column(crd, "Hours this month", "number", ".status.usage[0].allocatedHours");
    return finish(crd);
  }

  private static String jobReport(Path scratch) throws IOException {
    ObjectNode crd = generate(GpuJobReport.class, scratch);
    crd.withObject(VERSION).remove("subresources");
    column(crd, "Workload", "string", ".status.summary.workload");
    column(crd, "Phase", "string", ".status.summary.phase");
    column(crd, "GPUs", "number", ".status.summary.gpus");
    column(crd, "Busy%", "integer", ".status.summary.busyPercent");
    column(crd, "Hours", "number", ".status.summary.gpuHours");
    column(crd, "Wasted", "number", ".status.summary.wastedHours");
    column(crd, "Notes", "string", ".status.summary.findings");
    return finish(crd);
  }

  private static ObjectNode generate(Class<? extends HasMetadata> type, Path scratch)
      throws IOException {
    new CRDGenerator()
        .customResourceClasses(List.of(type))
        .inOutputDir(scratch.toFile())
        .generate();
    JsonNode crd =
        Documents.read(scratch.resolve(HasMetadata.getFullResourceName(type) + "-v1.yml")).get(0);
    // A record component's rule is found twice: on its field and on its accessor.
    for (JsonNode rules : crd.findValues("x-kubernetes-validations")) {
      List<JsonNode> distinct = rules.valueStream().distinct().toList();
      ((ArrayNode) rules).removeAll().addAll(distinct);
    }
    // The generator writes a large bound with an exponent.
    crd.findParents("maximum").stream()
        .filter(field -> field.get("maximum").isTextual())
        .forEach(
            field -> ((ObjectNode) field).put("maximum", (long) field.get("maximum").asDouble()));
    return (ObjectNode) crd;
  }

  private static void seriesLabels(ObjectNode map, String notReserved) {
    map.withObjectProperty("additionalProperties").put("pattern", "^.{1,256}$");
    ArrayNode rules = map.withArrayProperty("x-kubernetes-validations");
    rules
        .addObject()
        .put("rule", "self.all(key, key.matches('" + GpuMonitoringSpec.SERIES_LABEL + "'))")
        .put("message", "a label name is of letters, digits and underscores");
    rules.addObject().put("rule", notReserved).put("message", "that label name is reserved");
  }

  private static ObjectNode keyBy(ObjectNode list, String key) {
    list.put("x-kubernetes-list-type", "map").putArray("x-kubernetes-list-map-keys").add(key);
    return list;
  }

  private static void column(ObjectNode crd, String name, String type, String path) {
    crd.withArray(VERSION + "/additionalPrinterColumns")
        .addObject()
        .put("name", name)
        .put("type", type)
        .put("jsonPath", path);
  }

  private static String finish(ObjectNode crd) {
    column(crd, "Age", "date", ".metadata.creationTimestamp");
    crd.withObject("/metadata/annotations").put(InstalledCrds.RELEASE, Build.VERSION);
    if (crd.at("/spec/names/plural").asText().matches(".*usages|gpujobreports|gpucards")) {
      // Deleting a CRD deletes its objects, and these are history.
      crd.withObject("/metadata/annotations")
          .put("argocd.argoproj.io/sync-options", "Prune=false,Delete=false")
          .put("helm.sh/resource-policy", "keep")
          .put("kustomize.toolkit.fluxcd.io/prune", "disabled");
    }
    describe(
        crd.withObject(VERSION + "/schema/openAPIV3Schema"), crd.at("/spec/names/kind").asText());
    return "# Generated from the Java types by e2e/generate.\n" + Kube.SERIALIZATION.asYaml(crd);
  }

  /** Adds descriptions. The generator has none for a kind, nor for Kubernetes' own types. */
  private static void describe(ObjectNode schema, String kind) {
    schema.put("description", KIND_DESCRIPTIONS.get(kind));
    for (String part : List.of("spec", "status")) {
      if (schema.at("/properties/" + part) instanceof ObjectNode field) {
        field.put("description", field.has("properties") ? description(kind, part) : "Not used.");
      }
    }
    KUBERNETES_TYPES.forEach(
        (type, descriptions) ->
            schema.findValues(type).stream()
                .filter(field -> field.has("type"))
                .map(field -> field.findPath("properties"))
                .forEach(
                    fields ->
                        descriptions.forEach(
                            (name, text) ->
                                ((ObjectNode) fields.get(name)).put("description", text))));
  }

  private static String description(String kind, String part) {
    if (part.equals("status")) {
      return "What gpumon has found. Only gpumon writes it.";
    }
    return kind.equals("GpuMonitoring")
        ? "What you want. Every field is optional."
        : "What gpumon has counted. Only gpumon writes it.";
  }
}
