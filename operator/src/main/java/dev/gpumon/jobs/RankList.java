package dev.gpumon.jobs;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.jobreport.GpuUse;
import dev.gpumon.api.jobreport.JobDay.Rank;
import dev.gpumon.api.jobreport.JobDay.Ranks;
import dev.gpumon.api.jobreport.Mean;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Compares a job's GPUs with each other, and chooses those that its report lists. Pure. */
public final class RankList {
  private static final int MAX_LISTED = 16;
  private static final int SPREAD_BINS = 10;

  /** So many of the slots go to each kind of outlier first, so that no kind hides another. */
  private static final int LISTED_OF_A_KIND = 4;

  private static final Comparator<Rank> BY_NAME =
      Comparator.comparing((Rank rank) -> rank.pod().length())
          .thenComparing(Rank::pod)
          .thenComparingInt(rank -> rank.gpu().index())
          .thenComparing(Rank::key);

  private RankList() {}

  /**
   * Sums up one day.
   *
   * @param alike all ranks, in groups that have the same role, model and share
   * @param settled whether a rank's pod has lived long enough to be judged
   */
  public static Ranks of(Collection<List<Rank>> alike, Predicate<Rank> settled) {
    List<Rank> all = alike.stream().flatMap(group -> withMedians(group).stream()).toList();
    List<Rank> judged = all.stream().filter(settled).toList();
    int[] spread = new int[SPREAD_BINS];
    for (Rank rank : all) {
      if (!Double.isNaN(rank.use().utilization())) {
        spread[
            Math.max(
                0, Math.min(SPREAD_BINS - 1, (int) (rank.use().utilization() * SPREAD_BINS)))]++;
      }
    }
    return new Ranks(
        all.size(),
        judged.isEmpty() ? null : (int) judged.stream().filter(RankList::didNoWork).count(),
        IntStream.of(spread).boxed().toList(),
        toList(all));
  }

  /** Adds a later day. A GPU counts as unused only if there was such a GPU on every day. */
  static Ranks plus(Ranks earlier, Ranks later, boolean laterIsFuller) {
    Map<String, Rank> byKey = new HashMap<>();
    earlier.listed().forEach(rank -> byKey.put(rank.key(), rank));
    later.listed().forEach(rank -> byKey.merge(rank.key(), rank, RankList::plus));
    return new Ranks(
        Math.max(byKey.size(), Math.max(earlier.count(), later.count())),
        Stream.concat(Stream.ofNullable(earlier.unused()), Stream.ofNullable(later.unused()))
            .min(Integer::compare)
            .orElse(null),
        laterIsFuller ? later.spread() : earlier.spread(),
        toList(byKey.values()));
  }

  private static Rank plus(Rank earlier, Rank later) {
    Rank longer = later.use().seconds() > earlier.use().seconds() ? later : earlier;
    return new Rank(
        later.pod(),
        later.node(),
        earlier.gpu().plus(later.gpu()),
        longer.usualUtilization(),
        longer.usualClock());
  }

  public static boolean didNoWork(Rank rank) {
    GpuUse use = rank.use();
    return use.workSeconds() == 0 && use.gpuSeconds() > 0 && isMeasured(use);
  }

  public static boolean isMeasured(GpuUse use) {
    return use.measuredGpuSeconds() >= (1 - Threshold.UNMEASURED_SHARE.value()) * use.gpuSeconds();
  }

  public static boolean wasSlowed(Rank rank) {
    return rank.use().hindered().slowedSeconds() >= Threshold.SLOWED_TIME.value();
  }

  public static boolean hadIntruder(Rank rank) {
    return rank.use().hindered().intruderSeconds() >= Threshold.INTRUDER_TIME.value();
  }

  public static boolean lagsInUtilization(Rank rank) {
    return amongBusyRanks(rank)
        && rank.use().utilization()
            < requireNonNull(rank.usualUtilization()) * Threshold.LAGGING_UTILIZATION.value();
  }

  public static boolean lagsInClock(Rank rank) {
    Mean clock = rank.use().activity().clock();
    return amongBusyRanks(rank)
        && clock != null
        && rank.usualClock() != null
        && clock.value() < rank.usualClock() * Threshold.LAGGING_CLOCK.value();
  }

  private static boolean amongBusyRanks(Rank rank) {
    return rank.usualUtilization() != null
        && rank.usualUtilization() >= Threshold.BUSY_ALIKE.value();
  }

  /** A pod that was retried, or has only just started, is not compared with those that ran on. */
  private static List<Rank> withMedians(List<Rank> group) {
    double longest = group.stream().mapToDouble(rank -> rank.use().seconds()).max().orElse(0);
    Predicate<Rank> comparable =
        rank -> rank.use().seconds() >= Math.max(longest / 2, Threshold.SHORTEST_JOB.value());
    List<Rank> peers = group.stream().filter(comparable).toList();
    Double utilization = median(peers, GpuUse.Activity::utilization);
    Double clock = median(peers, GpuUse.Activity::clock);
    return group.stream()
        .map(
            rank ->
                comparable.test(rank)
                    ? new Rank(rank.pod(), rank.node(), rank.gpu(), utilization, clock)
                    : rank)
        .toList();
  }

  private static @Nullable Double median(
      List<Rank> ranks, Function<GpuUse.Activity, @Nullable Mean> figure) {
    double[] values =
        ranks.stream()
            .flatMap(rank -> Stream.ofNullable(figure.apply(rank.use().activity())))
            .mapToDouble(Mean::value)
            .sorted()
            .toArray();
    return values.length < Threshold.FEWEST_ALIKE.value() ? null : values[values.length / 2];
  }

  private static List<Rank> toList(Collection<Rank> all) {
    List<Rank> mostWastefulFirst =
        all.stream()
            .sorted(
                Comparator.comparingDouble((Rank rank) -> -rank.use().wastedGpuSeconds())
                    .thenComparing(BY_NAME))
            .toList();
    Stream<Predicate<Rank>> kinds =
        Stream.of(
            RankList::wasSlowed,
            RankList::hadIntruder,
            RankList::lagsInClock,
            RankList::lagsInUtilization);
    return Stream.concat(
            kinds.flatMap(kind -> mostWastefulFirst.stream().filter(kind).limit(LISTED_OF_A_KIND)),
            mostWastefulFirst.stream())
        .distinct()
        .limit(MAX_LISTED)
        .sorted(BY_NAME)
        .toList();
  }
}
