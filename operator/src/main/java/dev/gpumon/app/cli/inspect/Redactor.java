package dev.gpumon.app.cli.inspect;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.gpumon.base.input.Documents;
import dev.gpumon.exporter.csv.MetricsCsv;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Replaces what a cluster's people have named. Only the fields that are listed here keep their
 * text, so a new field is hidden until someone decides otherwise. One name always gets the same
 * alias.
 */
final class Redactor {
  private static final Set<String> TECHNICAL =
      Set.of(
          "type",
          "status",
          "phase",
          "state",
          "kind",
          "check",
          "result",
          "action",
          "cause",
          "source",
          "coverage",
          "overallHealth",
          "mode",
          "grantsTo",
          "model",
          "driverVersion",
          "version",
          "agentVersion",
          "client",
          "operator",
          "oldCrds",
          "gitVersion",
          "platform",
          "exporterTag",
          "summary",
          "architecture",
          "containerRuntimeVersion",
          "kernelVersion",
          "kubeletVersion",
          "osImage",
          "pciAddress",
          "effect",
          "finalizers",
          "conflictPolicy",
          "disabledGroups",
          "disabledChecks",
          "disabledAlerts",
          "slurmJobs",
          "metric",
          "severity",
          "fix",
          "alerts",
          "panels");

  /** Our sentences, which may hold names. */
  private static final Set<String> PROSE = Set.of("message", "reason", "notes");

  /** Maps whose keys people choose. */
  private static final Set<String> NAMED_KEYS =
      Set.of(
          "labels",
          "annotations",
          "nodeSelector",
          "matchLabels",
          "addLabels",
          "exemptProcesses",
          "capacity",
          "allocatable");

  private static final Pattern HARMLESS =
      Pattern.compile(
          "|true|false|[0-9]{4}-[0-9-]{5}T[0-9:.]+Z|gpumon(-[-a-z0-9]+)?|nvidia-dcgm-exporter(-[-a-z0-9]+)?|DCGM_[A-Z0-9_]+|cluster|agent|operator");

  /**
   * A number may be an account or a cost centre, so it stays only where it is known to be a
   * measure.
   */
  private static final Pattern AMOUNT = Pattern.compile("[0-9]{1,15}[A-Za-z]{0,2}");

  private static final Pattern MEASURE =
      Pattern.compile(
          "(?i)for|cpu|memory|resourceVersion|max[a-z]+|[a-z]*(interval|period|window|after|timeout)");

  private static final Pattern VENDORS_KEY =
      Pattern.compile("cpu|memory|pods|(nvidia|amd)[.]com/.+|gpumon[.]dev/.+");

  /** The values of the others may be a person's choice, or a UUID. */
  private static final Pattern DESCRIBES =
      Pattern.compile(
          ".*[./](product|family|component|(sharing-)?strategy|state|full|deploy[.][-a-z]+)");

  /** In a sentence: a word, or an address, or words joined by slashes. */
  private static final Pattern WORD = Pattern.compile("[\\w@\\\\]([-\\w.:/@\\\\]*[\\w])?");

  /**
   * Whether or not it is still in the cluster: namespace/name, a host name, an address or a UUID.
   */
  private static final Pattern LOOKS_NAMED =
      Pattern.compile(
          "(?!(spec|status|prevention|illegalProcesses|dcgmExporter|agent)[.]|docs/|config/|(nvidia|amd)[.]com/|gpumon[.]dev/|(etc|usr|var|proc|dev|sys|run)/)"
              + "(.*[a-z].*/.*|.*[.][a-z]{2,}(:[0-9]+)?|([0-9]+[.]){3}[0-9]+.*|.*::.*|(\\p{XDigit}+:){4}.*|.*\\p{XDigit}{8}-\\p{XDigit}{4}.*|.*\\p{XDigit}{12}.*)");

  private final Map<String, String> aliases = new HashMap<>();
  private final Set<String> names = new HashSet<>();

  /** {@code more} are names that the sentences may hold, and the fields do not. */
  static Map<String, JsonNode> redact(Map<String, JsonNode> files, Collection<String> more) {
    var redactor = new Redactor();
    redactor.names.addAll(more);
    // The first pass learns the names that the second takes out of sentences.
    files.values().forEach(file -> redactor.copy("", "", file));
    Map<String, JsonNode> redacted = new TreeMap<>();
    files.forEach((name, file) -> redacted.put(name, redactor.copy("", "", file)));
    return redacted;
  }

  private JsonNode copy(String parent, String key, JsonNode value) {
    if (value.isArray()) {
      return Documents.JSON
          .createArrayNode()
          .addAll(value.valueStream().map(item -> copy(parent, key, item)).toList());
    }
    if (value.isObject()) {
      ObjectNode object = Documents.JSON.createObjectNode();
      value.forEachEntry(
          (name, field) -> {
            if (!NAMED_KEYS.contains(key)) {
              object.set(name, copy(key, name, field));
            } else if (VENDORS_KEY.matcher(name).matches()) {
              object.set(
                  name,
                  !field.isTextual()
                          || AMOUNT.matcher(field.asText()).matches()
                          || DESCRIBES.matcher(name).matches()
                      ? field
                      : TextNode.valueOf(hide(field.asText(), false)));
            } else {
              object.set(
                  hide(name, false),
                  field.isTextual() ? TextNode.valueOf(hide(field.asText(), false)) : field);
            }
          });
      return object;
    }
    if (!value.isTextual()
        || TECHNICAL.contains(key)
        || key.equals(MetricsCsv.KEY)
        || (MEASURE.matcher(key).matches() && AMOUNT.matcher(value.asText()).matches())) {
      return value;
    }
    return TextNode.valueOf(
        PROSE.contains(key) && !parent.equals("exemptions")
            ? sentence(value.asText())
            : hide(value.asText(), !Set.of("reason", "note", "help", "image").contains(key)));
  }

  private String sentence(String text) {
    return WORD.matcher(text)
        .replaceAll(
            word ->
                Matcher.quoteReplacement(
                    names.contains(word.group()) || LOOKS_NAMED.matcher(word.group()).matches()
                        ? hide(word.group(), false)
                        : word.group()));
  }

  private String hide(String text, boolean learn) {
    if (HARMLESS.matcher(text).matches()) {
      return text;
    }
    // A short number in a sentence is a count, whatever else has that name.
    if (learn && !text.matches("[0-9]{1,3}")) {
      // An owner is like "user ubuntu in session-7.scope", and a workload like "Job/train".
      WORD.matcher(text.replace('/', ' '))
          .results()
          .map(MatchResult::group)
          .filter(
              word ->
                  word.equals(text) || !word.matches("[A-Z][A-Za-z]+|user|in|docker|container|job"))
          .forEach(names::add);
    }
    return aliases.computeIfAbsent(text, unused -> "name-" + (aliases.size() + 1));
  }
}
