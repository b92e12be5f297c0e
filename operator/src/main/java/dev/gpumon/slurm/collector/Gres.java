package dev.gpumon.slurm.collector;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.base.Text;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The GPUs in a list of Slurm's generic resources (GRES), such as {@code
 * gpu:h100:4(IDX:0-2,5),shard:8}. Nodes and jobs both have such lists. A figure is NaN if the text
 * about it does not parse. Resources other than GPUs are ignored.
 *
 * @param gpus the number of whole GPUs or MIG instances
 * @param parts the number of shards and of MPS percents, by the resource's name
 * @param share how many GPUs those parts add up to; NaN also if the list does not say
 * @param indexes Slurm's own numbers for the GPUs that are used, whole or in part
 */
record Gres(double gpus, Map<String, Double> parts, double share, List<String> indexes) {
  static final Gres NONE = new Gres(0, Map.of(), 0, List.of());
  static final Gres UNKNOWN = new Gres(Double.NaN, Map.of(), Double.NaN, List.of());
  private static final int MAX_INDEXES = 256;

  /** One item of the list. Commas separate items, except inside brackets. */
  private static final Pattern ITEM = Pattern.compile("(?:[^,(]++|\\([^)]*+\\)?)++");

  private static final Pattern NAME =
      Pattern.compile("(?:gres[:/])?(?<name>[A-Za-z][\\w-]*+)(?<rest>.*)");

  /** What follows the name: a type, no_consume, a count and a detail. Each may be missing. */
  private static final Pattern AFTER_NAME =
      Pattern.compile(
          "(?::(?:\\(null\\)|[^:=()]+))??"
              + "(?::no_consume)?"
              + "(?:[:=](?<count>[0-9]{1,12}[KMG]?))?"
              + "(?:\\((?<detail>[^()]*)\\))?");

  private static final Pattern USED_OF_TOTAL = Pattern.compile("(-|[0-9]{1,9})/([0-9]{1,9})");

  static Gres parse(String text) {
    return Set.of("(null)", "N/A").contains(text.strip())
        ? NONE
        : ITEM.matcher(text)
            .results()
            .map(item -> parseItem(item.group().strip()))
            .reduce(NONE, Gres::plus);
  }

  /** Parses a list, and warns if it is not understood. {@code owner} names the node or the job. */
  static Gres parseOrWarn(String text, String owner, Consumer<String> warn) {
    Gres gres = parse(text);
    if (!gres.understood()) {
      warn.accept(
          "the GPUs of "
              + owner
              + " are not counted: cannot read '"
              + Text.printable(text, 200)
              + "'");
    }
    return gres;
  }

  boolean understood() {
    return !Double.isNaN(gpus) && parts.values().stream().noneMatch(count -> count.isNaN());
  }

  /**
   * The number of GPUs that a job holds on a node, whole ones and parts together. Before Slurm
   * 23.11 a job's list does not say how large a part is, so that comes from the node's list.
   */
  double amountOn(Gres node) {
    if (!Double.isNaN(share)) {
      return gpus + share;
    }
    return gpus
        + parts.entrySet().stream()
            .mapToDouble(
                part ->
                    part.getValue()
                        * node.gpus
                        / node.parts.getOrDefault(part.getKey(), Double.NaN))
            .sum();
  }

  private static Gres parseItem(String text) {
    if (text.isEmpty()) {
      return NONE;
    }
    Matcher item = NAME.matcher(text);
    // A bracket that is not closed has swallowed the later items, and those may be GPUs.
    if (!item.matches() || text.lastIndexOf('(') > text.lastIndexOf(')')) {
      return UNKNOWN;
    }
    String name = item.group("name");
    if (!Set.of("gpu", "shard", "mps").contains(name)) {
      return NONE;
    }
    Matcher rest = AFTER_NAME.matcher(item.group("rest"));
    boolean parsed = rest.matches();
    String detail = parsed ? requireNonNullElse(rest.group("detail"), "") : "";
    String countText = parsed ? requireNonNullElse(rest.group("count"), "") : "";
    double count = parseCount(detail.startsWith("CNT:") ? detail.substring(4) : countText);
    List<String> indexes =
        detail.startsWith("IDX:")
            ? SlurmSyntax.expand(detail).limit(MAX_INDEXES).toList()
            : List.of();
    return name.equals("gpu")
        ? new Gres(count, Map.of(), 0, indexes)
        : parsePart(name, count, detail, indexes);
  }

  /**
   * Reads shards or MPS percents. A detail such as 0/4,2/4 has a pair of used and total for each
   * GPU of the node. A dash in place of the first number marks a GPU that is taken whole.
   */
  private static Gres parsePart(String name, double count, String detail, List<String> listed) {
    List<MatchResult> pairs = USED_OF_TOTAL.matcher(detail).results().limit(MAX_INDEXES).toList();
    List<String> indexes = new ArrayList<>(listed);
    double share = pairs.isEmpty() && count != 0 ? Double.NaN : 0;
    for (int gpu = 0; gpu < pairs.size(); gpu++) {
      double used = parseCount(pairs.get(gpu).group(1));
      if (used > 0) {
        share += used / Math.max(used, parseCount(pairs.get(gpu).group(2)));
        indexes.add(String.valueOf(gpu));
      }
    }
    return new Gres(0, Map.of(name, count), share, indexes);
  }

  /** The suffixes K, M and G are powers of 1,024. Returns NaN for anything but a count. */
  private static double parseCount(String text) {
    return text.matches("[0-9]{1,12}[KMG]?")
        ? Double.parseDouble(text.replaceFirst("[KMG]", ""))
            * Math.pow(1024, "KMG".indexOf(text.charAt(text.length() - 1)) + 1)
        : Double.NaN;
  }

  private Gres plus(Gres other) {
    Map<String, Double> all = new HashMap<>(parts);
    other.parts.forEach((name, count) -> all.merge(name, count, Double::sum));
    return new Gres(
        gpus + other.gpus,
        all,
        share + other.share,
        Stream.concat(indexes.stream(), other.indexes.stream()).limit(MAX_INDEXES).toList());
  }
}
