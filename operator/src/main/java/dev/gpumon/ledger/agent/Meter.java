package dev.gpumon.ledger.agent;

import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.base.metrics.Series;
import dev.gpumon.holders.agent.ShareUsage;
import dev.gpumon.ledger.DaySum;
import dev.gpumon.node.JudgedProcess;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.verdict.Owner;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Counts the node's GPU time. What a poll sees stands for the time since the poll before. Time that
 * it cannot account for is left out, and so is unseen.
 */
public final class Meter {

  /** After a longer wait, as when the process was frozen, nothing is known of the time between. */
  private static final Duration MOST_LATE = Duration.ofMinutes(3);

  private static final double MOST_WATTS = 10_000;

  /** A book is closed at this size, so that its account stays small. */
  private static final int MOST_ROWS = 200;

  /** An account as it stands. Its id is the same for as long as it grows. */
  public record Reading(String id, NodeAccount account) {}

  private record Poll(
      NodeView view,
      @Nullable List<ShareUsage> holdings,
      int cards,
      AgentConfig config,
      Instant time,
      long nanos) {}

  private final String node;
  private final LongSupplier nanoTime;
  private final UsageCounters counters = new UsageCounters();
  private final IdentityHashMap<Owner, Tab> payers = new IdentityHashMap<>();
  private final Map<Payer, Tab> tabs = new HashMap<>();
  private final Tab nobody = new Tab(Payer.NOBODY);
  private UsageBuffer book = new UsageBuffer();
  private boolean booked;
  private boolean stopped;
  private @Nullable Poll last;

  /** {@code nanoTime} never jumps, as the time of day may. */
  public Meter(String node, LongSupplier nanoTime) {
    this.node = node;
    this.nanoTime = nanoTime;
  }

  /** Says that someone takes its readings. Otherwise only the counters are kept. */
  public synchronized void keepBook() {
    booked = true;
  }

  /**
   * {@code holdings} are null where the grants are not known. A card that has a fault may be
   * missing from the view.
   */
  public synchronized void count(
      Instant now,
      NodeView view,
      @Nullable List<ShareUsage> holdings,
      List<GpuFault> faults,
      AgentConfig config) {
    long missing =
        faults.isEmpty()
            ? 0
            : faults.stream()
                .flatMap(fault -> Stream.ofNullable(fault.gpuUuid()))
                .distinct()
                .filter(
                    uuid ->
                        view.gpus().stream().noneMatch(state -> state.gpu().uuid().equals(uuid)))
                .count();
    Poll before = last;
    var poll =
        new Poll(
            view, holdings, view.gpus().size() + (int) missing, config, now, nanoTime.getAsLong());
    last = poll;
    if (before == null
        || !before.config().usage().teamLabel().equals(config.usage().teamLabel())
        || payers.size() > 4 * (view.processes().size() + NodeStatus.MAX_HOLDERS / 4)) {
      payers.clear();
      tabs.clear();
    }
    if (before != null && !stopped) {
      spread(
          poll,
          before.view().gpus(),
          now,
          TimeUnit.NANOSECONDS.toMillis(poll.nanos())
              - TimeUnit.NANOSECONDS.toMillis(before.nanos()));
    }
  }

  /** Counts the time since the last poll, which will have no next one. */
  public synchronized void stop() {
    Poll poll = stopped ? null : last;
    stopped = true;
    if (poll != null) {
      long millis = TimeUnit.NANOSECONDS.toMillis(nanoTime.getAsLong() - poll.nanos());
      spread(poll, List.of(), poll.time().plusMillis(millis), millis);
    }
  }

  /**
   * Empty if nothing was counted. A book ends with its last reading of the day, so that it can be
   * deleted when that day closes.
   */
  public synchronized Optional<Reading> read(Instant now) {
    Optional<Reading> reading =
        book.isEmpty() ? Optional.empty() : Optional.of(new Reading(book.id, book.account(node)));
    if (book.size() > MOST_ROWS
        || !DaySum.dayOf(now.plus(DaySum.PERIOD).plusSeconds(60)).equals(DaySum.dayOf(now))) {
      book = new UsageBuffer();
    }
    return reading;
  }

  /** The last reading of this account. What is counted next goes in a new one. */
  synchronized Optional<Reading> closeBook() {
    Optional<Reading> reading = read(Instant.EPOCH);
    book = new UsageBuffer();
    return reading;
  }

  public synchronized void write(Series out) {
    counters.write(node, out);
  }

  private void spread(Poll poll, List<GpuState> before, Instant end, long millis) {
    if (millis <= 0
        || millis > poll.config().interval().plus(MOST_LATE).toMillis()
        || poll.cards() == 0) {
      return;
    }
    double[] watts =
        poll.view().gpus().stream()
            .mapToDouble(state -> watts(state, before, millis / 1000.0))
            .toArray();
    Instant start = end.minusMillis(millis);
    Instant midnight = DaySum.start(DaySum.dayOf(end));
    if (start.isBefore(midnight)) {
      add(poll, watts, start, midnight);
      start = midnight;
    }
    if (start.isBefore(end)) {
      add(poll, watts, start, end);
    }
  }

  /**
   * By the card's own count of energy, which starts again with the driver; else by its power now.
   */
  private static double watts(GpuState state, List<GpuState> before, double seconds) {
    for (GpuState earlier : before) {
      double mean =
          earlier.gpu().uuid().equals(state.gpu().uuid())
              ? (state.joules() - earlier.joules()) / seconds
              : Double.NaN;
      if (mean >= 0 && mean <= MOST_WATTS) {
        return mean;
      }
    }
    return state.watts() <= MOST_WATTS ? state.watts() : Double.NaN;
  }

  private void add(Poll poll, double[] watts, Instant from, Instant until) {
    var entry =
        new Entry(
            booked && poll.config().usage().enabled() ? book.page(from, until, poll.cards()) : null,
            poll.config().usage().teamLabel(),
            until,
            Duration.between(from, until).toNanos() / 1e9);
    List<ShareUsage> holdings = poll.holdings();
    for (int card = 0; holdings != null && card < watts.length; card++) {
      addCard(entry, poll.view().gpus().get(card).gpu(), holdings, watts[card]);
    }
    Set<List<Object>> counted = new HashSet<>();
    for (JudgedProcess each : poll.view().processes()) {
      if (each.judgement().illegal()) {
        Tab payer = entry.payer(each.owner());
        if (counted.add(List.of(payer, each.gpu().uuid()))) {
          entry.add(payer, each.gpu(), each.judgement().reason().id(), 0, 0, 0, 0, 1, 0);
        }
      }
    }
  }

  private void addCard(Entry entry, Gpu gpu, List<ShareUsage> holdings, double measured) {
    double watts = Double.isNaN(measured) ? 0 : measured;
    if (watts > 0) {
      counters.notePower();
    }
    double free = 1;
    for (ShareUsage holding : holdings) {
      if (holding.stake().gpu().uuid().equals(gpu.uuid())) {
        double share = holding.stake().share();
        double used = holding.used();
        boolean known = !Double.isNaN(used);
        entry.add(
            entry.payer(holding.stake().owner()),
            gpu,
            "",
            known ? used : 0,
            known ? share - used : 0,
            known ? 0 : share,
            0,
            0,
            share * watts);
        free = Math.max(0, free - share);
      }
    }
    entry.add(nobody, gpu, "", 0, 0, 0, free, 0, free * watts);
  }

  /**
   * A payer, and the row that it was last put down in, which each poll would else look up again.
   */
  private static final class Tab {
    final Payer payer;
    private UsageBuffer.@Nullable Page page;
    private String model = "";
    private double[] row = {};

    Tab(Payer payer) {
      this.payer = payer;
    }

    double[] on(UsageBuffer.Page today, String gpuModel) {
      if (!today.equals(page) || !gpuModel.equals(model)) {
        page = today;
        model = gpuModel;
        row = today.sumsOf(payer.on(gpuModel));
      }
      return row;
    }
  }

  /** One stretch of time, as it goes into the book and the counters. */
  private final class Entry {
    private final UsageBuffer.@Nullable Page page;
    private final String teamLabel;
    private final Instant now;
    private final double seconds;

    Entry(UsageBuffer.@Nullable Page page, String teamLabel, Instant now, double seconds) {
      this.page = page;
      this.teamLabel = teamLabel;
      this.now = now;
      this.seconds = seconds;
    }

    Tab payer(Owner owner) {
      return payers.computeIfAbsent(
          owner, unused -> tabs.computeIfAbsent(Payer.of(owner, teamLabel, now), Tab::new));
    }

    /** There is a rate for each {@link UsageFigure}. */
    void add(Tab tab, Gpu gpu, String reason, double... rates) {
      double[] counted = counters.sumsOf(gpu.model(), tab.payer.namespace(), reason, now);
      double[] written = page == null ? new double[rates.length] : tab.on(page, gpu.model());
      for (int i = 0; i < rates.length; i++) {
        counted[i] += rates[i] * seconds;
        written[i] += rates[i] * seconds;
      }
    }
  }
}
