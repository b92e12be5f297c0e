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
 * Replaces the names in a bundle with aliases, for gpumon bundle --redact. Only the fields that are
 * listed here keep their text. They are matched by name at any depth, so a new field is hidden
 * unless it reuses one of these names. JSON numbers and booleans always stay. One name always gets
 * the same alias. It works on trees because it must cover every field of every file.
 */
final class Redactor {
  /**
   * Fields whose text comes from gpumon, Kubernetes or a vendor, and holds none of a customer's
   * names.
   */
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
          "partNumber",
          "vbios",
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

  /** Fields with messages that gpumon writes. Only the names in them are replaced. */
  private static final Set<String> PROSE = Set.of("message", "reason", "notes");

  /**
   * Fields that people write freely. They are hidden whole, and their words are not added to {@link
   * #names}. A reason is one of these in the spec, and one of our messages elsewhere.
   */
  private static final Set<String> FREE_TEXT = Set.of("reason", "note", "help", "image");

  /** Maps whose keys people choose. */
  private static final Set<String> USER_MAPS =
      Set.of(
          "labels",
          "annotations",
          "nodeSelector",
          "matchLabels",
          "addLabels",
          "exemptProcesses",
          "capacity",
          "allocatable");

  /** The empty string, booleans, times, and names that begin like ours or the exporter's. */
  private static final Pattern HARMLESS =
      Pattern.compile(
          "|true|false|[0-9]{4}-[0-9-]{5}T[0-9:.]+Z|gpumon(-[-a-z0-9]+)?|nvidia-dcgm-exporter(-[-a-z0-9]+)?|DCGM_[A-Z0-9_]+|cluster|agent|operator");

  /**
   * A string of digits may be an account or a cost centre, so it stays only where it is known to be
   * an amount.
   */
  private static final Pattern AMOUNT = Pattern.compile("[0-9]{1,15}[A-Za-z]{0,2}");

  private static final Pattern AMOUNT_FIELD =
      Pattern.compile(
          "(?i)for|cpu|memory|resourceVersion|max[a-z]+|[a-z]*(interval|period|window|after|timeout)");

  private static final Pattern VENDOR_KEY =
      Pattern.compile("cpu|memory|pods|(nvidia|amd)[.]com/.+|gpumon[.]dev/.+");

  /** The vendor's keys that keep their text. Any other may hold a person's choice, or a UUID. */
  private static final Pattern DESCRIPTIVE_KEY =
      Pattern.compile(
          ".*[./](product|family|component|(sharing-)?strategy|state|full|deploy[.][-a-z]+)");

  /** One unit of a sentence: a word, an address, or words joined by slashes. */
  private static final Pattern WORD = Pattern.compile("[\\w@\\\\]([-\\w.:/@\\\\]*[\\w])?");

  /**
   * Matches namespace/name, a host name, an address or a UUID. These are hidden by their form,
   * because the thing that they name may no longer be in the cluster.
   */
  private static final Pattern LOOKS_LIKE_NAME =
      Pattern.compile(
          """
          # Not a field of ours, a page of the manual, a vendor's key or a system path:
          (?! (spec|status|prevention|illegalProcesses|dcgmExporter|agent)[.] | docs/ | config/
            | (nvidia|amd)[.]com/ | gpumon[.]dev/ | (etc|usr|var|proc|dev|sys|run)/ )
          ( .*[a-z].*/.*                      # namespace/name
          | .*[.][a-z]{2,}(:[0-9]+)?          # a host name
          | ([0-9]+[.]){3}[0-9]+.*            # IPv4
          | .*::.* | (\\p{XDigit}+:){4}.*     # IPv6
          | .*\\p{XDigit}{8}-\\p{XDigit}{4}.* # a UUID
          | .*\\p{XDigit}{12}.* )             # a container's id
          """,
          Pattern.COMMENTS);

  /** The fixed words of an owner, like "user ubuntu in session-7.scope", or of "Job/train". */
  private static final Pattern OWNER_KEYWORD =
      Pattern.compile("[A-Z][A-Za-z]+|user|in|docker|container|job");

  private final Map<String, String> aliases = new HashMap<>();
  private final Set<String> names = new HashSet<>();

  private Redactor() {}

  /** Returns redacted copies. {@code moreNames} may occur in sentences, but in no field. */
  static Map<String, JsonNode> redact(Map<String, JsonNode> files, Collection<String> moreNames) {
    var redactor = new Redactor();
    redactor.names.addAll(moreNames);
    // The first pass learns the names that the second takes out of sentences.
    files.values().forEach(file -> redactor.redactField("", "", file));
    Map<String, JsonNode> redacted = new TreeMap<>();
    files.forEach((name, file) -> redacted.put(name, redactor.redactField("", "", file)));
    return redacted;
  }

  private JsonNode redactField(String parent, String field, JsonNode value) {
    if (value.isArray()) {
      return Documents.JSON
          .createArrayNode()
          .addAll(value.valueStream().map(item -> redactField(parent, field, item)).toList());
    }
    if (value.isObject()) {
      return USER_MAPS.contains(field) ? redactUserMap(value) : redactObject(field, value);
    }
    return value.isTextual() ? TextNode.valueOf(redactText(parent, field, value.asText())) : value;
  }

  private JsonNode redactObject(String field, JsonNode object) {
    ObjectNode copy = Documents.JSON.createObjectNode();
    object.forEachEntry((name, value) -> copy.set(name, redactField(field, name, value)));
    return copy;
  }

  private JsonNode redactUserMap(JsonNode map) {
    ObjectNode copy = Documents.JSON.createObjectNode();
    map.forEachEntry(
        (key, value) -> {
          boolean vendorKey = VENDOR_KEY.matcher(key).matches();
          boolean keepValue =
              !value.isTextual() || (vendorKey && isVendorFact(key, value.asText()));
          copy.set(
              vendorKey ? key : alias(key),
              keepValue ? value : TextNode.valueOf(alias(value.asText())));
        });
    return copy;
  }

  private static boolean isVendorFact(String key, String value) {
    return AMOUNT.matcher(value).matches() || DESCRIPTIVE_KEY.matcher(key).matches();
  }

  private String redactText(String parent, String field, String text) {
    boolean amount = AMOUNT_FIELD.matcher(field).matches() && AMOUNT.matcher(text).matches();
    if (amount || TECHNICAL.contains(field) || field.equals(MetricsCsv.KEY)) {
      return text;
    }
    // A person wrote the reason of an exemption, so it is no sentence of ours.
    if (PROSE.contains(field) && !parent.equals("exemptions")) {
      return redactSentence(text);
    }
    if (!FREE_TEXT.contains(field)) {
      learnNames(text);
    }
    return alias(text);
  }

  private String redactSentence(String text) {
    return WORD.matcher(text)
        .replaceAll(word -> Matcher.quoteReplacement(redactWord(word.group())));
  }

  private String redactWord(String word) {
    return names.contains(word) || LOOKS_LIKE_NAME.matcher(word).matches() ? alias(word) : word;
  }

  private void learnNames(String text) {
    // A short number in a sentence is a count, even if something has that number as its name.
    if (HARMLESS.matcher(text).matches() || text.matches("[0-9]{1,3}")) {
      return;
    }
    WORD.matcher(text.replace('/', ' '))
        .results()
        .map(MatchResult::group)
        .filter(word -> word.equals(text) || !OWNER_KEYWORD.matcher(word).matches())
        .forEach(names::add);
  }

  private String alias(String text) {
    if (HARMLESS.matcher(text).matches()) {
      return text;
    }
    return aliases.computeIfAbsent(text, unused -> "name-" + (aliases.size() + 1));
  }
}
