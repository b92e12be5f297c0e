package dev.gpumon.slurm.collector;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Parses numbers, states, ranges and host lists, as any version of slurmrestd writes them. */
final class SlurmSyntax {
  private static final int MAX_RANGE_LENGTH = 100_000;

  /** The groups are the first number, the last and the step: 7, 1-9 or 1-9:2. */
  private static final Pattern RANGE =
      Pattern.compile("([0-9]{1,10})(?:-([0-9]{1,10})(?::([1-9][0-9]{0,8}))?)?");

  /** One item of a host list. Commas separate items, except inside brackets. */
  private static final Pattern HOST_ITEM = Pattern.compile("(?:[^,\\[]++|\\[[^]]*+])++");

  private SlurmSyntax() {}

  /**
   * Reads a plain number, or an object with the fields set, infinite and number. Returns NaN for a
   * number that is not set or is infinite.
   */
  static double number(JsonNode value) {
    JsonNode bare =
        value.path("set").asBoolean() && !value.path("infinite").asBoolean()
            ? value.path("number")
            : value;
    return bare.isNumber() && Double.isFinite(bare.asDouble()) ? bare.asDouble() : Double.NaN;
  }

  /**
   * Reads states in upper case: the base state first, and then its flags. Slurm writes them as a
   * list, or as one text such as IDLE+DRAIN, in which a * means that the node does not respond.
   */
  static List<String> states(JsonNode... fields) {
    return Stream.of(fields)
        .flatMap(field -> field.isArray() ? field.valueStream() : Stream.of(field))
        .filter(JsonNode::isTextual)
        .flatMap(
            state ->
                Arrays.stream(
                    state
                        .asText()
                        .toUpperCase(Locale.ROOT)
                        .replace("*", "+NOT_RESPONDING")
                        .split("\\+", -1)))
        .toList();
  }

  /**
   * Counts the tasks of a job array: 412-9999%5 is 9,588 tasks, of which 5 may run at once. A job
   * that is no array counts as one. Returns NaN if Slurm has cut the list short.
   */
  static double countTasks(String text) {
    if (text.contains("...")) {
      return Double.NaN;
    }
    if (text.matches("0x\\p{XDigit}+")) {
      return new BigInteger(text.substring(2), 16).bitCount();
    }
    long tasks =
        RANGE.matcher(text.replaceFirst("%.*", "")).results().mapToLong(SlurmSyntax::size).sum();
    return (double) Math.max(1, tasks);
  }

  private static long size(MatchResult range) {
    long step = Long.parseLong(requireNonNullElse(range.group(3), "1"));
    return (last(range) - first(range)) / step + 1;
  }

  private static long first(MatchResult range) {
    return Long.parseLong(range.group(1));
  }

  private static long last(MatchResult range) {
    return range.group(2) == null ? first(range) : Long.parseLong(range.group(2));
  }

  /** Reads one amount from a list such as cpu=2,gres/gpu=4. Returns NaN if it is not there. */
  static double tres(String text, String name) {
    return Arrays.stream(text.split(",", -1))
        .filter(each -> each.matches(name + "=[0-9]{1,12}"))
        .mapToDouble(each -> Double.parseDouble(each.substring(name.length() + 1)))
        .findFirst()
        .orElse(Double.NaN);
  }

  /** Expands a host list such as gpu[01-03,7],login into at most {@code max} names. */
  static List<String> hosts(String list, int max) {
    List<String> names = new ArrayList<>();
    HOST_ITEM.matcher(list).results().forEach(item -> addHosts("", item.group(), names, max));
    return names;
  }

  /** Expands the first brackets in {@code rest}, and then calls itself for any later ones. */
  private static void addHosts(String prefix, String rest, List<String> names, int max) {
    int open = rest.indexOf('[');
    int close = rest.indexOf(']');
    if (open >= 0 && close > open) {
      Iterator<String> numbers = expand(rest.substring(open + 1, close)).iterator();
      while (numbers.hasNext() && names.size() < max) {
        String longerPrefix = prefix + rest.substring(0, open) + numbers.next();
        addHosts(longerPrefix, rest.substring(close + 1), names, max);
      }
    } else if (names.size() < max) {
      names.add(prefix + rest);
    }
  }

  /** Expands ranges such as 01-03,7 into their numbers, and keeps leading zeros. */
  static Stream<String> expand(String ranges) {
    return RANGE.matcher(ranges).results().flatMap(SlurmSyntax::numbersOf);
  }

  private static Stream<String> numbersOf(MatchResult range) {
    int width = range.group(1).length();
    return LongStream.rangeClosed(first(range), last(range))
        .limit(MAX_RANGE_LENGTH)
        .mapToObj(Long::toString)
        .map(digits -> "0".repeat(Math.max(0, width - digits.length())) + digits);
  }
}
