package dev.gpumon.e2e;

import static java.util.stream.Collectors.joining;

import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;

/** Hides what may differ between two runs of one of the manual's samples on the demo's fleet. */
final class SampleMask {
  /** Dates, times, ages, process ids and the bars of a timeline. */
  private static final Pattern CHANGING =
      Pattern.compile(
          "\\d{4}-\\d\\d-\\d\\d|\\d\\d:\\d\\d|\\b(\\d+[dhms])+\\b|\\b41\\d\\d\\b|[▁-█]+");

  /** The figures of these commands depend on the calendar, or grow while the fleet runs. */
  private static final Pattern FIGURES_VARY = Pattern.compile(".*gpumon (usage|ledger|job|card).*");

  private static final Pattern CELL = Pattern.compile("\\S+( \\S+)*");

  /** No table shortens a cell to less than this. */
  private static final int NARROWEST_CELL = 14;

  private SampleMask() {}

  static String of(String command, String output) {
    String text = CELL.matcher(output).replaceAll(SampleMask::withFixedCut);
    text = CHANGING.matcher(text).replaceAll("#");
    if (FIGURES_VARY.matcher(command).matches()) {
      text = text.replaceAll("\\d[\\d,.]*", "#");
    }
    // Which team or project had the most hours depends on the month.
    Stream<String> lines =
        command.startsWith("gpumon usage") ? text.lines().sorted() : text.lines();
    return lines.collect(joining(" ")).replaceAll("\\s+", " ");
  }

  /** A longer age takes its room from a shortened name in the same table, and so moves the cut. */
  private static String withFixedCut(MatchResult cell) {
    String text = cell.group();
    return Matcher.quoteReplacement(
        text.contains("..") ? StringUtils.abbreviateMiddle(text, "..", NARROWEST_CELL) : text);
  }
}
