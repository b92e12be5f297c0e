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
 * The GPUs in a list of Slurm's generic resources, such as {@code gpu:h100:4(IDX:0-2,5),shard:8}. A
 * figure is NaN where the text about it does not parse. Other resources are passed over.
 *
 * @param gpus whole GPUs, or MIG instances
 * @param parts shards and MPS percents, by the resource's name
 * @param share how much of GPUs those parts are; NaN also where the list does not say
 * @param indexes Slurm's own numbers for the GPUs that are used, whole or in part
 */
record Gres(double gpus, Map<String, Double> parts, double share, List<String> indexes) {
  private static final Gres NONE = new Gres(0, Map.of(), 0, List.of());
  static final Gres UNKNOWN = new Gres(Double.NaN, Map.of(), Double.NaN, List.of());
  private static final int MOST_INDEXES = 256;

  private static final Pattern ITEMS = Pattern.compile("(?:[^,(]++|\\([^)]*+\\)?)++");
  private static final Pattern NAME = Pattern.compile("(?:gres[:/])?([A-Za-z][\\w-]*+)(.*)");

  /**
   * What follows the name: a type, no_consume, a count and a detail, each of which may be missing.
   */
  private static final Pattern REST =
      Pattern.compile(
          "(?::(?:\\(null\\)|[^:=()]+))??(?::no_consume)?(?:[:=](?<count>[0-9]{1,12}[KMG]?))?(?:\\((?<detail>[^()]*)\\))?");

  private static final Pattern USED_OF_TOTAL = Pattern.compile("(-|[0-9]{1,9})/([0-9]{1,9})");

  static Gres parse(String text) {
    return Set.of("(null)", "N/A").contains(text.strip())
        ? NONE
        : ITEMS
            .matcher(text)
            .results()
            .map(item -> item(item.group().strip()))
            .reduce(NONE, Gres::plus);
  }

  boolean understood() {
    return !Double.isNaN(gpus) && parts.values().stream().noneMatch(count -> count.isNaN());
  }

  /**
   * Whole GPUs and parts together. Before Slurm 23.11, only the node's list says how large a part
   * is.
   */
  double amountOn(Gres node) {
    return gpus
        + (Double.isNaN(share)
            ? parts.entrySet().stream()
                .mapToDouble(
                    part ->
                        part.getValue()
                            * node.gpus
                            / node.parts.getOrDefault(part.getKey(), Double.NaN))
                .sum()
            : share);
  }

  /** Says so if the text is not understood. {@code whose} is a node or a job. */
  static Gres read(String text, String whose, Consumer<String> note) {
    Gres gres = parse(text);
    if (!gres.understood()) {
      note.accept(
          "the GPUs of "
              + whose
              + " are not counted: cannot read '"
              + Text.printable(text, 200)
              + "'");
    }
    return gres;
  }

  private static Gres item(String text) {
    Matcher name = NAME.matcher(text);
    // An open bracket swallows the items after it.
    if (!name.matches() || text.lastIndexOf('(') > text.lastIndexOf(')')) {
      return text.isEmpty() ? NONE : UNKNOWN;
    }
    if (!Set.of("gpu", "shard", "mps").contains(name.group(1))) {
      return NONE;
    }
    Matcher rest = REST.matcher(name.group(2));
    boolean parsed = rest.matches();
    String detail = parsed ? requireNonNullElse(rest.group("detail"), "") : "";
    double count =
        count(
            detail.startsWith("CNT:")
                ? detail.substring(4)
                : parsed ? requireNonNullElse(rest.group("count"), "") : "");
    List<String> indexes =
        detail.startsWith("IDX:")
            ? SlurmSyntax.expand(detail).limit(MOST_INDEXES).toList()
            : List.of();
    return name.group(1).equals("gpu")
        ? new Gres(count, Map.of(), 0, indexes)
        : part(name.group(1), count, detail, indexes);
  }

  /** The detail has a pair for each GPU of the node. A dash marks one that is taken whole. */
  private static Gres part(String name, double count, String detail, List<String> named) {
    List<MatchResult> pairs = USED_OF_TOTAL.matcher(detail).results().limit(MOST_INDEXES).toList();
    List<String> indexes = new ArrayList<>(named);
    double share = pairs.isEmpty() && count != 0 ? Double.NaN : 0;
    for (int gpu = 0; gpu < pairs.size(); gpu++) {
      double used = count(pairs.get(gpu).group(1));
      if (used > 0) {
        share += used / Math.max(used, count(pairs.get(gpu).group(2)));
        indexes.add(String.valueOf(gpu));
      }
    }
    return new Gres(0, Map.of(name, count), share, indexes);
  }

  private static double count(String text) {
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
        Stream.concat(indexes.stream(), other.indexes.stream()).limit(MOST_INDEXES).toList());
  }
}
