package dev.gpumon.health.cards;

import static java.util.stream.Collectors.groupingBy;

import dev.gpumon.health.cards.CardDigest.Entry;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * Decides which cards are repeat offenders, and which incidents are no evidence of that. Pure.
 *
 * @param limit how many incidents within the window make one; 0 for never
 * @param links the checks whose failures count beside the faults
 */
public record RepeatRule(int limit, Duration window, Set<String> links) {

  /** Recent faults predict the next one, and old ones hardly do. */
  public static final Duration WINDOW = Duration.ofDays(30);

  /** So many cards with the same symptom within this time have a cause in common. */
  private static final int MANY = 5;

  /** On fewer nodes than this, that cause may well be a node's own hardware. */
  private static final int MANY_NODES = 3;

  private static final long TOGETHER_SECONDS = Duration.ofHours(1).toSeconds();

  private record Failure(String card, Entry entry) {}

  /**
   * The incident for which a card must stay out: the last that reached the limit, unless the card
   * was inspected for it. Time ends no hold, but an incident that has left the window begins none.
   */
  public Optional<String> holdOf(CardDigest card, Instant now) {
    List<Entry> repeats = repeats(card, each -> each.link() == null || links.contains(each.link()));
    long oldest = now.minus(window).getEpochSecond();
    return card.entries().stream()
        .takeWhile(each -> !each.inspected())
        .filter(
            each ->
                limit > 0 && repeats.contains(each) && countUpTo(repeats, each, window) >= limit)
        .findFirst()
        .filter(each -> card.heldFor() != null || each.start() > oldest)
        .map(Entry::id);
  }

  /** How many incidents of its own a card had in the window that ends with this one. */
  public static int repeatsUpTo(CardDigest card, String incident) {
    List<Entry> own = repeats(card, each -> true);
    return own.stream()
        .filter(each -> each.id().equals(incident))
        .mapToInt(last -> countUpTo(own, last, WINDOW))
        .sum();
  }

  /** One event may hit several switches or ports at once. Only the first of those counts. */
  private static List<Entry> repeats(CardDigest card, Predicate<Entry> counts) {
    List<Entry> own =
        card.entries().stream().filter(each -> !each.shared() && counts.test(each)).toList();
    return IntStream.range(0, own.size())
        .filter(
            i ->
                i + 1 == own.size()
                    || own.get(i).boot() != own.get(i + 1).boot()
                    || own.get(i).start() - own.get(i + 1).start()
                        > Reliability.AT_ONCE.toSeconds())
        .mapToObj(own::get)
        .toList();
  }

  private static int countUpTo(List<Entry> entries, Entry last, Duration window) {
    return (int)
        entries.stream()
            .skip(entries.indexOf(last))
            .filter(each -> last.start() - each.start() <= window.toSeconds())
            .count();
  }

  /**
   * By card, the ids of the incidents that many cards had together, and that are not yet marked so.
   */
  public static Map<String, Set<String>> newlyShared(Collection<CardDigest> cards) {
    Map<String, Set<String>> shared = new HashMap<>();
    cards.stream()
        .flatMap(card -> card.entries().stream().map(entry -> new Failure(card.name(), entry)))
        .sorted(Comparator.comparingLong(each -> each.entry().start()))
        .collect(groupingBy(each -> each.entry().symptom()))
        .values()
        .stream()
        .flatMap(alike -> inCrowds(alike).stream())
        .filter(each -> !each.entry().shared())
        .forEach(
            each ->
                shared
                    .computeIfAbsent(each.card(), card -> new TreeSet<>())
                    .add(each.entry().id()));
    return shared;
  }

  /** Slides a window over the failures, which are in the order of time. */
  private static List<Failure> inCrowds(List<Failure> failures) {
    List<Failure> found = new ArrayList<>();
    Map<String, Integer> inWindow = new HashMap<>();
    Map<String, Integer> nodes = new HashMap<>();
    int first = 0;
    int taken = 0;
    for (int last = 0; last < failures.size(); last++) {
      inWindow.merge(failures.get(last).card(), 1, Integer::sum);
      nodes.merge(failures.get(last).entry().node(), 1, Integer::sum);
      while (failures.get(last).entry().start() - failures.get(first).entry().start()
          > TOGETHER_SECONDS) {
        Failure past = failures.get(first++);
        inWindow.computeIfPresent(past.card(), (card, count) -> count > 1 ? count - 1 : null);
        nodes.computeIfPresent(past.entry().node(), (node, count) -> count > 1 ? count - 1 : null);
      }
      if (inWindow.size() >= MANY && nodes.size() >= MANY_NODES) {
        found.addAll(failures.subList(Math.max(first, taken), last + 1));
        taken = last + 1;
      }
    }
    return found;
  }
}
