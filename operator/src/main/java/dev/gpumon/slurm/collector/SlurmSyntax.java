package dev.gpumon.slurm.collector;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Slurm's ways of writing numbers, states and ranges, in every version of its API. */
final class SlurmSyntax {
  private static final Pattern RANGE =
      Pattern.compile("([0-9]{1,10})(?:-([0-9]{1,10})(?::([1-9][0-9]{0,8}))?)?");

  private static final Pattern HOSTS = Pattern.compile("(?:[^,\\[]++|\\[[^]]*+])++");

  private SlurmSyntax() {}

  /** Bare, or wrapped with set and infinite. NaN where it is not set. */
  static double number(JsonNode value) {
    JsonNode bare =
        value.path("set").asBoolean() && !value.path("infinite").asBoolean()
            ? value.path("number")
            : value;
    return bare.isNumber() && Double.isFinite(bare.asDouble()) ? bare.asDouble() : Double.NaN;
  }

  /** The base state first, then its flags. */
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
   * How many jobs a record stands for: 412-9999%5 is 9,588 tasks of an array. NaN where Slurm has
   * cut the list short.
   */
  static double tasks(String text) {
    if (text.contains("...")) {
      return Double.NaN;
    }
    if (text.matches("0x\\p{XDigit}+")) {
      return new BigInteger(text.substring(2), 16).bitCount();
    }
    return (double)
        Math.max(
            1,
            RANGE
                .matcher(text.replaceFirst("%.*", ""))
                .results()
                .mapToLong(
                    range ->
                        range.group(2) == null
                            ? 1
                            : (Long.parseLong(range.group(2)) - Long.parseLong(range.group(1)))
                                    / Long.parseLong(requireNonNullElse(range.group(3), "1"))
                                + 1)
                .sum());
  }

  /** An amount in a list like cpu=2,gres/gpu=4. */
  static double tres(String text, String name) {
    return Arrays.stream(text.split(",", -1))
        .filter(each -> each.matches(name + "=[0-9]{1,12}"))
        .mapToDouble(each -> Double.parseDouble(each.substring(name.length() + 1)))
        .findFirst()
        .orElse(Double.NaN);
  }

  /** The first so many names in a list like gpu[01-03,7],login. */
  static List<String> hosts(String list, int most) {
    List<String> names = new ArrayList<>();
    HOSTS.matcher(list).results().forEach(match -> addHosts("", match.group(), names, most));
    return names;
  }

  private static void addHosts(String done, String rest, List<String> names, int most) {
    int open = rest.indexOf('[');
    int close = rest.indexOf(']');
    if (open >= 0 && close > open) {
      for (Iterator<String> numbers = expand(rest.substring(open + 1, close)).iterator();
          numbers.hasNext() && names.size() < most; ) {
        addHosts(
            done + rest.substring(0, open) + numbers.next(),
            rest.substring(close + 1),
            names,
            most);
      }
    } else if (names.size() < most) {
      names.add(done + rest);
    }
  }

  /** Leading zeros are kept. */
  static Stream<String> expand(String ranges) {
    return RANGE
        .matcher(ranges)
        .results()
        .flatMap(
            range ->
                LongStream.rangeClosed(
                        Long.parseLong(range.group(1)),
                        Long.parseLong(requireNonNullElse(range.group(2), range.group(1))))
                    .limit(100_000)
                    .mapToObj(
                        number ->
                            "0"
                                    .repeat(
                                        Math.max(
                                            0,
                                            range.group(1).length()
                                                - Long.toString(number).length()))
                                + number));
  }
}
