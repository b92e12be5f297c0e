package dev.gpumon.illegal.cli;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.monitoring.GpuMonitoringSpec.ExemptionRule;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.settings.Exemptions;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.Durations;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Colored;
import dev.gpumon.base.terminal.Columns;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.fleet.cli.ClusterView;
import dev.gpumon.verdict.Exemption;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The exemption rules in words, with how many processes each matches. {@code gpumon exemptions}
 * prints it, and {@code gpumon status} takes the expired rules from it.
 *
 * @param countsComplete whether every node is fully seen, so that no match can be missing
 */
public record ExemptionListing(List<Row> rows, boolean countsComplete, Instant now) {

  /** One rule. {@code matches} is null if no node is seen. */
  public record Row(
      String name,
      String covers,
      @Nullable Integer matches,
      @Nullable Instant expires,
      @Nullable String reason) {}

  /** What {@code -o json} prints. */
  private record Document(JsonNode exemptions, List<String> blindSpots) {}

  /** Throws a BadInputException if a rule is not valid. */
  public static ExemptionListing of(ClusterView view, Instant now) {
    List<Map<String, Integer>> countsOfNodes =
        view.fleet().nodes().stream()
            .filter(node -> node.coverage() != NodeStatus.Coverage.NONE)
            .flatMap(node -> Stream.ofNullable(requireNonNull(node.report()).exemptProcesses()))
            .toList();
    List<ExemptionRule> written = view.resource().exemptions();
    List<Exemption> rules = Exemptions.of(written);
    List<Row> rows = new ArrayList<>();
    for (int i = 0; i < rules.size(); i++) {
      Exemption rule = rules.get(i);
      Integer matches = countsOfNodes.isEmpty() ? null : sumOfMatches(rule, countsOfNodes);
      rows.add(
          new Row(rule.name(), describe(rule), matches, rule.expires(), written.get(i).reason()));
    }
    boolean countsComplete =
        countsOfNodes.size() == view.fleet().count(NodeStatus.Coverage.FULL)
            && view.fleet().blindSpots().isEmpty();
    return new ExemptionListing(rows, countsComplete, now);
  }

  private static int sumOfMatches(Exemption rule, List<Map<String, Integer>> countsOfNodes) {
    return countsOfNodes.stream().mapToInt(counts -> counts.getOrDefault(rule.name(), 0)).sum();
  }

  private static String describe(Exemption rule) {
    String target =
        rule.target() instanceof Exemption.Pods pods
            ? describePods(pods)
            : "processes of systemd unit " + ((Exemption.Unit) rule.target()).name();
    if (rule.nodeSelector().isEmpty()) {
      return target;
    }
    return target
        + ", on nodes with "
        + rule.nodeSelector().entrySet().stream()
            .map(label -> label.getKey() + "=" + label.getValue())
            .collect(joining(" and "));
  }

  private static String describePods(Exemption.Pods pods) {
    var text = new StringBuilder();
    if (pods.name() != null) {
      text.append("pod ").append(pods.name());
    } else {
      text.append(pods.workload() == null && pods.requirements().isEmpty() ? "every pod" : "pods");
    }
    if (pods.workload() != null) {
      text.append(" of ").append(pods.workload());
    }
    text.append(" in namespace ").append(pods.namespace());
    if (!pods.requirements().isEmpty()) {
      text.append(
          pods.requirements().stream()
              .map(ExemptionListing::describeRequirement)
              .collect(joining(" and ", " ", "")));
    }
    return text.toString();
  }

  private static String describeRequirement(Exemption.Requirement requirement) {
    String label =
        requirement.values().isEmpty()
            ? "a label " + requirement.key()
            : requirement.key() + "=" + String.join(" or ", new TreeSet<>(requirement.values()));
    return (requirement.negated() ? "without " : "with ") + label;
  }

  public boolean expired(Row row) {
    return row.expires() != null && !now.isBefore(row.expires());
  }

  /** {@code gaps} say why the counts may be too low. */
  void print(Output output, List<String> gaps) {
    if (output.format() == Format.JSON) {
      output.printJson(new Document(columns().toJson(rows), gaps));
    } else if (rows.isEmpty()) {
      output.println(
          "There is no exemption rule. gpumon exemptions --help shows how to write one.");
    } else {
      output.printRows(columns(), rows);
    }
    gaps.forEach(output::warn);
  }

  private Columns<Row> columns() {
    var columns = new Columns<Row>();
    columns.add("NAME", "name", Row::name).shortenToFit();
    columns.addField("covers", Row::covers);
    columns.add("MATCHES", "matches", Row::matches, this::matchesCell);
    columns.add("EXPIRES", "expires", Row::expires, this::expiresCell);
    columns.addField("expired", this::expired);
    columns.addField("reason", Row::reason);
    columns.addCell("COVERS", ExemptionListing::coversCell).wrapToFit();
    return columns;
  }

  private String matchesCell(@Nullable Integer matches) {
    if (matches == null) {
      return "?";
    }
    return countsComplete ? matches.toString() : matches + "+";
  }

  private Object expiresCell(@Nullable Instant expires) {
    if (expires == null) {
      return "never";
    }
    return now.isBefore(expires)
        ? "in " + Durations.rounded(Duration.between(now, expires))
        : Colored.error("expired " + Cells.age(expires, now) + " ago");
  }

  private static String coversCell(Row row) {
    return Text.sentence(row.covers()) + (row.reason() == null ? "" : " Reason: " + row.reason());
  }
}
