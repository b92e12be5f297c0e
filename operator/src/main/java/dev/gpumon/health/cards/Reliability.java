package dev.gpumon.health.cards;

import dev.gpumon.api.card.Incident;
import dev.gpumon.api.nodereport.HardwareHistory;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * How often some nodes fail. Pure.
 *
 * @param nodeDays for how long they were watched
 * @param incidents in that time; those that begin on one node within two minutes count as one
 * @param nodeDaysDown for how long a node had a fault; faults that overlap count once
 */
public record Reliability(double nodeDays, int incidents, double nodeDaysDown) {

  static final Duration AT_ONCE = Duration.ofMinutes(2);
  private static final double DAY_SECONDS = 86_400;

  /** A time for which one node was watched under one driver. */
  public record Spell(String node, String model, String driver, Instant from, Instant until) {

    /** A node's spells between two times, from the drivers in its report. */
    public static List<Spell> of(
        String node, List<HardwareHistory.Driver> newestFirst, Instant from, Instant until) {
      List<Spell> spells = new ArrayList<>();
      Instant end = until;
      for (HardwareHistory.Driver driver : newestFirst) {
        Instant start = Collections.max(List.of(from, Instant.parse(driver.since())));
        if (start.isBefore(end)) {
          spells.add(new Spell(node, driver.model(), driver.version(), start, end));
          end = start;
        }
      }
      return spells;
    }
  }

  /** Counts the incidents that began in these spells. */
  public static Reliability of(
      Collection<Spell> spells, Map<String, List<Incident>> byNode, Instant now) {
    long watched = 0;
    long down = 0;
    int count = 0;
    for (Spell spell : spells) {
      List<Incident> own =
          byNode.getOrDefault(spell.node(), List.of()).stream()
              .filter(each -> each.started().isBefore(spell.until()))
              .sorted(Comparator.comparing(Incident::started))
              .toList();
      watched += Duration.between(spell.from(), spell.until()).toSeconds();
      count += count(own.stream().filter(each -> !each.started().isBefore(spell.from())).toList());
      down += secondsDown(own, spell, now);
    }
    return new Reliability(watched / DAY_SECONDS, count, down / DAY_SECONDS);
  }

  private static int count(List<Incident> inOrder) {
    return (int)
        IntStream.range(0, inOrder.size())
            .filter(
                i ->
                    i == 0
                        || inOrder
                            .get(i)
                            .started()
                            .isAfter(inOrder.get(i - 1).started().plus(AT_ONCE)))
            .count();
  }

  private static long secondsDown(List<Incident> inOrder, Spell spell, Instant now) {
    long seconds = 0;
    long counted = spell.from().getEpochSecond();
    for (Incident each : inOrder) {
      if (each.link().isEmpty()) {
        long from = Math.max(counted, each.started().getEpochSecond());
        counted =
            Math.max(
                from, Math.min(spell.until().getEpochSecond(), each.until(now).getEpochSecond()));
        seconds += counted - from;
      }
    }
    return seconds;
  }

  /** Null if nothing was watched. */
  public @Nullable Double perThousandNodeDays() {
    return nodeDays > 0 ? 1000 * incidents / nodeDays : null;
  }

  /** The mean time between one node's incidents. Null if there was none. */
  public @Nullable Double nodeDaysBetween() {
    return incidents > 0 ? nodeDays / incidents : null;
  }
}
