package dev.gpumon.illegal.cli;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.node.ArrayNode;
import dev.gpumon.api.monitoring.GpuMonitoringSpec.ExemptionRule;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.settings.Exemptions;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.Durations;
import dev.gpumon.base.terminal.Json;
import dev.gpumon.base.terminal.Table;
import dev.gpumon.fleet.cli.ClusterView;
import dev.gpumon.verdict.Exemption;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What exemptions prints. */
public record ExemptionListing(List<Row> rows, boolean whole, Instant now) {

  /** {@code matches} is null where no node is seen. */
  public record Row(
      String name,
      String covers,
      @Nullable Integer matches,
      @Nullable Instant expires,
      @Nullable String reason) {}

  /** Throws {@link BadInputException} for a rule that is not valid. */
  public static ExemptionListing of(ClusterView view, Instant now) {
    List<Map<String, Integer>> counts =
        view.fleet().nodes().stream()
            .filter(node -> node.coverage() != NodeStatus.Coverage.NONE)
            .flatMap(node -> Stream.ofNullable(requireNonNull(node.report()).exemptProcesses()))
            .toList();
    List<ExemptionRule> written = view.resource().exemptions();
    List<Exemption> rules = Exemptions.of(written);
    return new ExemptionListing(
        IntStream.range(0, rules.size())
            .mapToObj(
                i -> {
                  Exemption rule = rules.get(i);
                  return new Row(
                      rule.name(),
                      covers(rule),
                      counts.isEmpty()
                          ? null
                          : counts.stream()
                              .mapToInt(each -> each.getOrDefault(rule.name(), 0))
                              .sum(),
                      rule.expires(),
                      written.get(i).reason());
                })
            .toList(),
        counts.size() == view.fleet().count(NodeStatus.Coverage.FULL)
            && view.fleet().blindSpots().isEmpty(),
        now);
  }

  private static String covers(Exemption rule) {
    String nodes =
        rule.nodeSelector().isEmpty()
            ? ""
            : rule.nodeSelector().entrySet().stream()
                .map(Object::toString)
                .collect(joining(" and ", ", on nodes with ", ""));
    if (rule.target() instanceof Exemption.Pods pods) {
      boolean all = pods.name() == null && pods.workload() == null && pods.requirements().isEmpty();
      return (all ? "every pod" : pods.name() == null ? "pods" : "pod " + pods.name())
          + (pods.workload() == null ? "" : " of " + pods.workload())
          + " in namespace "
          + pods.namespace()
          + (pods.requirements().isEmpty()
              ? ""
              : pods.requirements().stream()
                  .map(ExemptionListing::words)
                  .collect(joining(" and ", " ", "")))
          + nodes;
    }
    return "processes of systemd unit " + ((Exemption.Unit) rule.target()).name() + nodes;
  }

  private static String words(Exemption.Requirement term) {
    return (term.negated() ? "without " : "with ")
        + (term.values().isEmpty()
            ? "a label " + term.key()
            : term.key() + "=" + String.join(" or ", new TreeSet<>(term.values())));
  }

  public boolean expired(Row row) {
    return row.expires() != null && !now.isBefore(row.expires());
  }

  public Table table() {
    Map<String, Function<Row, @Nullable Object>> columns = new LinkedHashMap<>();
    columns.put("NAME", Row::name);
    columns.put("MATCHES", row -> row.matches() == null ? "?" : row.matches() + (whole ? "" : "+"));
    columns.put(
        "EXPIRES",
        row ->
            row.expires() == null
                ? "never"
                : expired(row)
                    ? Table.Tinted.bad(
                        "expired "
                            + Durations.rounded(Duration.between(row.expires(), now))
                            + " ago")
                    : "in " + Durations.rounded(Duration.between(now, row.expires())));
    columns.put(
        "COVERS",
        row ->
            Text.sentence(row.covers()) + (row.reason() == null ? "" : " Reason: " + row.reason()));
    return Table.of(columns, rows).shortening("NAME").wrapping();
  }

  ArrayNode json() {
    Map<String, Function<Row, @Nullable Object>> fields = new LinkedHashMap<>();
    fields.put("name", Row::name);
    fields.put("covers", Row::covers);
    fields.put("matches", Row::matches);
    fields.put("expires", Row::expires);
    fields.put("expired", this::expired);
    fields.put("reason", Row::reason);
    return Json.of(fields, rows);
  }
}
