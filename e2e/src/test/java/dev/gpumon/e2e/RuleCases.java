package dev.gpumon.e2e;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.monitoring.GpuMonitoringSpec;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.observability.query.Selector;
import dev.gpumon.observability.rules.Rules;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.IntToDoubleFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Made-up series for promtool, one sample a minute, and the alerts that they should raise. Each
 * node is one case; a name that ends in "almost" is a near miss.
 */
final class RuleCases {
  /** The names of the alerts about the forwarder, Slurm and BeeGFS. */
  static final String OF_NO_NODE = "(GpuForwarding|Slurm|BeeGfs).+";

  private final int minutes;
  private final ArrayNode series = Documents.JSON.createArrayNode();
  private final Map<String, String> values = new LinkedHashMap<>();
  private final Set<String> expected = new TreeSet<>();
  private String node = "";
  private boolean atTheEnd;
  private IntToDoubleFunction load = minute -> 0;
  private String workload = "";
  private final List<String> mustBeEmpty = new ArrayList<>();
  private final Set<String> summaries = new TreeSet<>();

  RuleCases(int minutes) {
    this.minutes = minutes;
  }

  /** Cases in a cluster whose operator runs and is scraped. */
  static RuleCases operated(int minutes) {
    return new RuleCases(minutes).cluster().with("gpumon_nodes{coverage='full'}", 1);
  }

  /** Only what fires in the last minute counts. */
  RuleCases judgedAtTheEnd() {
    atTheEnd = true;
    return this;
  }

  /** Starts a case: a node with one GPU that a job of the same name uses well. */
  RuleCases node(String name) {
    node = name;
    workload = "";
    return with("gpumon_last_poll_timestamp_seconds{$N}", minute -> 60.0 * minute)
        .with("gpumon_gpu_info{$G}", 1)
        .with("gpumon_source_up{$N,source='nvml'}", 1)
        .utilization(minute -> 0.9)
        .temperature(minute -> 60)
        .with("gpumon_gpu_power_watts{$G}", 300)
        .with("gpumon_gpu_power_limit_watts{$G}", 400)
        .with("gpumon_gpu_allocated_ratio{$G}", 1)
        .heldBy("Job", name);
  }

  /** Of the card, and of its holder. */
  RuleCases utilization(IntToDoubleFunction byMinute) {
    load = byMinute;
    with("gpumon_gpu_utilization_ratio{$G}", byMinute);
    return workload.isEmpty() ? this : holder("$P,workload='" + workload + "'", 1, byMinute);
  }

  /** {@code use} is of its share. */
  RuleCases holder(String labels, double share, IntToDoubleFunction use) {
    return with("gpumon_holder_allocated_ratio{$G," + labels + "}", share)
        .with("gpumon_holder_utilization_ratio{$G," + labels + "}", use);
  }

  RuleCases unheld() {
    workload = "";
    return without("gpumon_container_gpu_allocated_ratio")
        .without("gpumon_holder_allocated_ratio")
        .without("gpumon_holder_utilization_ratio");
  }

  /** Some alert about this node has this team. */
  RuleCases routedTo(String team) {
    mustBeEmpty.add(
        "absent(max_over_time(ALERTS{alertstate=\"firing\",node=\"%s\",team=\"%s\"}[%dm]))"
            .formatted(node, team, minutes));
    return this;
  }

  /** No alert has had another team, or none, since this minute. */
  RuleCases keepsItsTeam(String team, int since) {
    mustBeEmpty.add(
        "max_over_time(ALERTS{node=\"%s\",namespace!=\"\",team!=\"%s\"}[%dm])"
            .formatted(node, team, minutes - since));
    return this;
  }

  /** Some alert has just this summary, with 1 for its value. */
  RuleCases says(String summary) {
    summaries.add(summary);
    return this;
  }

  RuleCases temperature(IntToDoubleFunction byMinute) {
    return with("gpumon_gpu_temperature_celsius{$G}", byMinute);
  }

  RuleCases heldBy(String kind, String name) {
    unheld();
    workload = kind + " " + name;
    return utilization(load)
        .with(
            "gpumon_container_gpu_allocated_ratio{$G,$P,workload_kind='"
                + kind
                + "',workload_name='"
                + name
                + "'}",
            1);
  }

  RuleCases without(String metric) {
    values.keySet().removeIf(key -> key.startsWith(metric + "{node=\"" + node + "\""));
    return this;
  }

  RuleCases with(String name, double value) {
    return with(name, minute -> value);
  }

  /**
   * In the name, $N is the node's label, $G its GPU's, $U the UUID alone and $P its pod's. NaN is a
   * gap, which starts with a stale marker as after a real scrape.
   */
  RuleCases with(String name, IntToDoubleFunction byMinute) {
    String whole =
        name.replace("$G", "$N,$U,gpu='0'")
            .replace("$N", "node='" + node + "'")
            .replace("$U", "UUID='GPU-" + node + "'")
            .replace("$P", "pod_namespace='ml',pod_name='" + node + "'")
            .replace('\'', '"');
    values.put(
        whole,
        IntStream.rangeClosed(0, minutes)
            .mapToDouble(byMinute)
            .mapToObj(
                value -> Double.isNaN(value) ? "_" : BigDecimal.valueOf(value).toPlainString())
            .collect(joining(" "))
            .replaceAll("(?<=[0-9]) _", " stale"));
    return this;
  }

  /** For the cases that follow: series about no node. */
  RuleCases cluster() {
    node = "";
    return this;
  }

  /**
   * Each is an alert's name, with @namespace if it should carry one. A case that names none must
   * stay quiet throughout.
   */
  RuleCases fires(String... alerts) {
    Stream.of(alerts)
        .forEach(
            alert ->
                expected.add(
                    "{alertname=\"%s\",namespace=\"%s\",node=\"%s\"}"
                        .formatted(
                            alert.replaceFirst("@.*", ""), alert.replaceFirst("[^@]*@?", ""), node)
                        .replaceAll(",\\w+=\"\"", "")));
    return this;
  }

  /**
   * Whatever fired at any time, among the alerts that match, must be exactly what was expected, and
   * no summary may have a gap.
   */
  void check(Path dir, String spec, String alertNames) {
    values.forEach((name, text) -> series.addObject().put("series", name).put("values", text));
    JsonNode all =
        Documents.JSON.valueToTree(
            Rules.of(
                Settings.of(
                    Kube.SERIALIZATION.unmarshal("---\n" + spec, GpuMonitoringSpec.class))));
    // A long case is slow with every rule, so those that it cannot see are left out.
    List<JsonNode> groups = all.findValues("rules");
    groups.forEach(
        group ->
            ((ArrayNode) group)
                .removeIf(
                    rule -> rule.has("alert") && !rule.path("alert").asText().matches(alertNames)));
    String used = String.join(" ", all.findValuesAsText("expr"));
    groups.forEach(
        group ->
            ((ArrayNode) group).removeIf(rule -> !used.contains(rule.path("record").asText())));
    // Labels are filled in as annotations are, and only labels can be queried.
    all.findParents("alert")
        .forEach(
            rule ->
                ((ObjectNode) rule.path("labels"))
                    .put(
                        "summary",
                        rule.at("/annotations/summary").asText().replace("$value", "1.0")));
    Path rules = Disk.write(dir.resolve("rules.yaml"), Kube.SERIALIZATION.asYaml(all));
    ObjectNode file = Documents.JSON.createObjectNode().put("evaluation_interval", "1m");
    file.putArray("rule_files").add(rules.toString());
    file.putArray("group_eval_order")
        .add("gpumon.usage")
        .add("gpumon.hosts")
        .add("gpumon.alerts")
        .add("gpumon.user");
    ObjectNode test = file.putArray("tests").addObject().put("interval", "1m");
    test.set("input_series", series);
    ArrayNode samples =
        test.putArray("promql_expr_test")
            .addObject()
            .put("eval_time", minutes + "m")
            .put(
                "expr",
                "group"
                    + " by(alertname,node,namespace)(max_over_time(ALERTS{alertstate=\"firing\",alertname=~\""
                    + alertNames
                    + "\"}["
                    + (atTheEnd ? "30s" : minutes + "m")
                    + "]))")
            .putArray("exp_samples");
    expected.forEach(labels -> samples.addObject().put("labels", labels).put("value", 1));
    String ever = "max_over_time(ALERTS{alertstate=\"firing\",summary%s}[" + minutes + "m])";
    mustBeEmpty.add(ever.formatted("=~\"|[^A-Za-z].*|.*(  | [.,:)/]|\\\\(\\\\)|\\\\{).*\""));
    summaries.forEach(
        summary ->
            mustBeEmpty.add("absent(" + ever.formatted("=" + Selector.quoted(summary)) + ")"));
    for (String query : mustBeEmpty) {
      test.withArray("/promql_expr_test")
          .addObject()
          .put("eval_time", minutes + "m")
          .put("expr", query)
          .putArray("exp_samples");
    }
    try (var programs = new Programs(dir)) {
      Programs.Result result =
          programs.attempt(
              List.of(
                  Programs.tool("promtool"),
                  "test",
                  "rules",
                  Disk.write(dir.resolve("test.yaml"), file.toString()).toString()),
              "");
      List<String> fired =
          Pattern.compile("\\{alertname[^}]*}")
              .matcher(result.text().replaceFirst("(?s).*got:", ""))
              .results()
              .map(match -> match.group().replace(", ", ","))
              .toList();
      assertThat(result.code())
          .as(
              () ->
                  result.text().contains("got:") && !result.text().contains("summary")
                      ? "missing "
                          + expected.stream().filter(each -> !fired.contains(each)).toList()
                          + ", unexpected "
                          + fired.stream().filter(each -> !expected.contains(each)).toList()
                      : result.text())
          .isZero();
    }
  }
}
