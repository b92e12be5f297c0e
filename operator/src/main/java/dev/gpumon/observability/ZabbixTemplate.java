package dev.gpumon.observability;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.monitoring.HealthSpec;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.metrics.Metric;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * Builds config/zabbix/gpumon.json, which has two templates for Zabbix 6.0: one for the agent on a
 * host, and one for the Slurm collector. Each template fetches /metrics once, in its master item,
 * and all its other items are extracted from that text.
 */
public final class ZabbixTemplate {
  private static final String GROUP = "Templates/HPC";

  private final ObjectNode template;
  private final String name;
  private final String masterKey;

  private ZabbixTemplate(ArrayNode templates, String name, String prefix, int port) {
    this.name = name;
    masterKey = prefix + ".metrics";
    template = addWithUuid(templates, "template").put("template", name).put("name", name);
    template.putArray("groups").addObject().put("name", GROUP);
    String macro = "{$" + prefix.toUpperCase(Locale.ROOT) + ".PORT}";
    template.putArray("macros").addObject().put("macro", macro).put("value", String.valueOf(port));
    addWithUuid(template.putArray("items"), masterKey)
        .put("name", name + ": metrics")
        .put("type", "HTTP_AGENT")
        .put("key", masterKey)
        .put("delay", "1m")
        .put("history", "0")
        .put("trends", "0")
        .put("value_type", "TEXT")
        .put("url", "http://{HOST.CONN}:" + macro + "/metrics");
  }

  public static ObjectNode build() {
    ObjectNode file = Documents.JSON.createObjectNode();
    ObjectNode export = file.putObject("zabbix_export").put("version", "6.0");
    export.putArray("groups").addObject().put("uuid", uuid(GROUP)).put("name", GROUP);
    ArrayNode templates = export.putArray("templates");
    new ZabbixTemplate(templates, "gpumon agent", "gpumon", 9402).agent();
    new ZabbixTemplate(templates, "gpumon Slurm", "gpumon.slurm", 9404).slurm();
    return file;
  }

  private void agent() {
    trigger(
        item("Last poll", "gpumon.poll", Metric.LAST_POLL.id(), "unixtime"),
        "nodata(%s,10m)=1",
        "The gpumon agent does not answer",
        "AVERAGE");
    trigger(
        item("Illegal GPU processes", "gpumon.illegal", Metric.ILLEGAL_PROCESSES.id()),
        "last(%s)>0",
        "A process uses a GPU without a grant",
        "WARNING");
    trigger(
        countItem("Blind spots", "gpumon.blind", Metric.SOURCE_UP.id() + " == 0"),
        "min(%s,10m)>0",
        "The gpumon agent has a blind spot",
        "WARNING");
    item("Logged-in users", "gpumon.users", Metric.LOGGED_IN_USERS.id());
    for (HealthSpec.Check check : HealthSpec.Check.ofNodes()) {
      trigger(
          countItem(
              "Failures of check " + check,
              "gpumon.check[" + check + "]",
              Metric.HEALTH_CHECK.id() + "{check=\"" + check + "\",result=\"fail\"}"),
          "min(%s,5m)>0",
          "Health check " + check + " fails",
          "HIGH");
    }
    countItem(
        "Checks that cannot be made",
        "gpumon.unknown",
        Metric.HEALTH_CHECK.id() + "{result=\"unknown\"}");
    gpus();
  }

  private void gpus() {
    ObjectNode gpus =
        discovery(
            "GPUs", "gpumon.gpus", Metric.GPU_INFO, Map.of("{#UUID}", "UUID", "{#GPU}", "gpu"));
    ArrayNode widgets =
        addWithUuid(template.putArray("dashboards"), "dashboard")
            .put("name", "GPUs")
            .putArray("pages")
            .addObject()
            .putArray("widgets");
    chart(gpus, widgets, "utilization", Metric.GPU_UTILIZATION, "%");
    chart(gpus, widgets, "memory used", Metric.GPU_MEMORY_USED, "B");
    chart(gpus, widgets, "power", Metric.GPU_POWER, "W");
    ObjectNode temperature = chart(gpus, widgets, "temperature", Metric.GPU_TEMPERATURE, "°C");
    gpuItem(gpus, "memory total", Metric.GPU_MEMORY_TOTAL, "B");
    template
        .withArray("/macros")
        .addObject()
        .put("macro", "{$GPUMON.TEMPERATURE.MAX}")
        .put("value", "85");
    trigger(temperature, "min(%s,5m)>={$GPUMON.TEMPERATURE.MAX}", "GPU {#GPU} is too hot", "HIGH");
  }

  private void slurm() {
    ObjectNode up =
        countItem(
            "Slurm sources failing", "gpumon.slurm.failing", Metric.SLURM_SOURCE_UP.id() + " == 0");
    trigger(up, "min(%s,10m)>0 or nodata(%s,10m)=1", "The Slurm collector is failing", "AVERAGE");
    Map<String, Metric> plain =
        new TreeMap<>(
            Map.of(
                "Running jobs",
                Metric.SLURM_RUNNING,
                "Pending jobs",
                Metric.SLURM_PENDING,
                "Recently completed jobs",
                Metric.SLURM_COMPLETED,
                "Recently failed jobs",
                Metric.SLURM_FAILED,
                "Allocated CPUs",
                Metric.SLURM_CPUS,
                "Allocated GPUs",
                Metric.SLURM_GPUS,
                "Nodes",
                Metric.SLURM_NODES));
    plain.forEach((title, metric) -> item(title, metric.id(), metric.id()));
    item("Nodes up", "gpumon.slurm.up", Metric.SLURM_NODE_STATES.id() + "{state=\"up\"}");
    trigger(
        item("Nodes down", "gpumon.slurm.down", Metric.SLURM_NODE_STATES.id() + "{state=\"down\"}"),
        "min(%s,30m)>0",
        "Slurm nodes are down",
        "WARNING");
    Stream.of("cpu", "gpu")
        .forEach(
            kind ->
                item(
                    "Free " + kind.toUpperCase(Locale.ROOT) + " nodes",
                    "gpumon.slurm.free[" + kind + "]",
                    Metric.SLURM_FREE_NODES.id() + "{kind=\"" + kind + "\"}"));
    quotas();
  }

  private void quotas() {
    ObjectNode quotas =
        discovery(
            "Quotas",
            "gpumon.quotas",
            Metric.QUOTA_RATIO,
            Map.of("{#GROUP}", "group", "{#POOL}", "pool"));
    trigger(
        valueItem(
            quotas.putArray("item_prototypes"),
            "BeeGFS quota used by {#GROUP} [{#POOL}]",
            "gpumon.quota[\"{#GROUP}\",\"{#POOL}\"]",
            Metric.QUOTA_RATIO.id() + "{group=\"{#GROUP}\",pool=\"{#POOL}\"}",
            "%"),
        "last(%s)>90",
        "The BeeGFS quota of {#GROUP} is nearly full",
        "WARNING");
  }

  private ObjectNode chart(
      ObjectNode gpus, ArrayNode widgets, String figure, Metric metric, String unit) {
    ObjectNode item = gpuItem(gpus, figure, metric, unit);
    String title = item.path("name").asText();
    addWithUuid(gpus.withArray("/graph_prototypes"), "graph " + title)
        .put("name", title)
        .put("ymin_type_1", "FIXED")
        .putArray("graph_items")
        .addObject()
        .put("color", "1A7C11")
        .putObject("item")
        .put("host", name)
        .put("key", item.path("key").asText());
    int at = widgets.size();
    ArrayNode fields =
        widgets
            .addObject()
            .put("type", "GRAPH_PROTOTYPE")
            .put("name", "GPU " + figure)
            .put("y", String.valueOf(at * 10))
            .put("width", "24")
            .put("height", "10")
            .putArray("fields");
    fields.addObject().put("type", "INTEGER").put("name", "columns").put("value", "4");
    fields.addObject().put("type", "INTEGER").put("name", "rows").put("value", "2");
    fields
        .addObject()
        .put("type", "GRAPH_PROTOTYPE")
        .put("name", "graphid")
        .putObject("value")
        .put("host", name)
        .put("name", title);
    return item;
  }

  private ObjectNode gpuItem(ObjectNode gpus, String figure, Metric metric, String unit) {
    return valueItem(
        gpus.withArray("/item_prototypes"),
        "GPU {#GPU}: " + figure,
        metric.id() + "[{#UUID}]",
        metric.id() + "{UUID=\"{#UUID}\"}",
        unit);
  }

  private ObjectNode item(String title, String key, String selector) {
    return item(title, key, selector, /* unit= */ "");
  }

  private ObjectNode item(String title, String key, String selector, String unit) {
    return valueItem(template.withArray("/items"), title, key, selector, unit);
  }

  /**
   * Adds an item with a series' value. If the series is missing, the item gets no value, never a
   * zero.
   */
  private ObjectNode valueItem(
      ArrayNode list, String title, String key, String selector, String unit) {
    ObjectNode item = dependentItem(list, title, key).put("value_type", "FLOAT").put("units", unit);
    ArrayNode steps = item.putArray("preprocessing");
    step(
            steps,
            "PROMETHEUS_PATTERN",
            selector,
            "function",
            selector.equals(Metric.ILLEGAL_PROCESSES.id()) ? "sum" : "max")
        .put("error_handler", "DISCARD_VALUE");
    if (unit.equals("%")) {
      step(steps, "MULTIPLIER", "100");
    }
    return item;
  }

  /** Adds an item that counts the series that match. */
  private ObjectNode countItem(String title, String key, String selector) {
    ObjectNode item = dependentItem(template.withArray("/items"), title, key);
    step(item.putArray("preprocessing"), "PROMETHEUS_PATTERN", selector, "function", "count");
    return item;
  }

  private ObjectNode discovery(
      String title, String key, Metric metric, Map<String, String> labelsByMacro) {
    ObjectNode rule = dependentItem(template.withArray("/discovery_rules"), title, key);
    new TreeMap<>(labelsByMacro)
        .forEach(
            (macro, label) ->
                rule.withArray("/lld_macro_paths")
                    .addObject()
                    .put("lld_macro", macro)
                    .put("path", "$.labels." + label));
    step(rule.putArray("preprocessing"), "PROMETHEUS_TO_JSON", metric.id());
    return rule;
  }

  private ObjectNode dependentItem(ArrayNode list, String title, String key) {
    ObjectNode item =
        addWithUuid(list, key)
            .put("name", title)
            .put("type", "DEPENDENT")
            .put("key", key)
            .put("delay", "0");
    item.putObject("master_item").put("key", masterKey);
    return item;
  }

  /** In the expression, %s stands for the item. A key with a macro belongs to a discovered item. */
  private void trigger(ObjectNode item, String expression, String title, String priority) {
    String key = item.path("key").asText();
    addWithUuid(item.withArray(key.contains("{#") ? "/trigger_prototypes" : "/triggers"), title)
        .put("expression", expression.replace("%s", "/" + name + "/" + key))
        .put("name", title)
        .put("priority", priority);
  }

  private static ObjectNode step(ArrayNode steps, String type, String... parameters) {
    ObjectNode step = steps.addObject().put("type", type);
    Stream.of(parameters).forEach(step.putArray("parameters")::add);
    return step;
  }

  private ObjectNode addWithUuid(ArrayNode list, String what) {
    return list.addObject().put("uuid", uuid(name + "/" + what));
  }

  /**
   * Returns the same UUID in every build, so that an import updates the existing objects. It is
   * made to look like version 4, because Zabbix demands that.
   */
  private static String uuid(String of) {
    String digits = UUID.nameUUIDFromBytes(of.getBytes(UTF_8)).toString().replace("-", "");
    return digits.substring(0, 12) + "4" + digits.substring(13);
  }
}
