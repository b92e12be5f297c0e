package dev.gpumon.ledger.agent;

import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.nodeusage.PodRecord;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.base.metrics.Series;
import dev.gpumon.holders.agent.ShareUsage;
import dev.gpumon.ledger.LedgerTime;
import dev.gpumon.node.JudgedProcess;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.GpuState;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Counts the node's GPU time, for the agent's Prometheus counters and for the account that the
 * {@link AccountWriter} stores. What a poll sees stands for all the time since the poll before.
 * Time of which nothing is known is left out, and the operator then counts it as unseen.
 * Thread-safe.
 */
public final class Meter {

  /** If a poll is later than this, as when the process was frozen, its time is left out. */
  private static final Duration MAX_POLL_DELAY = Duration.ofMinutes(3);

  /** No card draws more, so a higher figure is an error. */
  private static final double MAX_WATTS = 10_000;

  /** An account ends when it has more rows than this, so that its object stays small. */
  private static final int MAX_ROWS = 200;

  /** An account as it is now. Its id stays the same while it grows. */
  record AccountSnapshot(String id, NodeAccount account) {}

  /**
   * What one poll saw.
   *
   * @param parts empty if the grants are not known
   * @param cards includes those that have a fault and are missing from the view
   */
  private record Poll(
      NodeView view,
      List<CardParts.Part> parts,
      int cards,
      String pool,
      AgentConfig config,
      Instant time,
      long nanos) {}

  private final String node;
  private final LongSupplier nanoTime;
  private final UsageCounters counters = new UsageCounters();
  private final CardParts cardParts = new CardParts();
  private final PausedTime paused = new PausedTime();
  private UsageBuffer buffer = new UsageBuffer();
  private @Nullable PodRecorder pods;
  private boolean keepsAccount;
  private boolean stopped;
  private @Nullable Poll lastPoll;

  /** Lengths of time are measured with {@code nanoTime}, because the time of day may jump. */
  public Meter(String node, LongSupplier nanoTime) {
    this.node = node;
    this.nanoTime = nanoTime;
  }

  /** Starts to keep an account. Until someone who reads it calls this, there are only counters. */
  synchronized void keepAccount() {
    keepsAccount = true;
  }

  /** Adds a record of each pod to the account. */
  public synchronized void recordPodsWith(PodRecorder recorder) {
    pods = recorder;
  }

  /**
   * Counts the time since the last poll.
   *
   * @param shares null if the grants are not known
   */
  public synchronized void count(
      Instant now,
      NodeView view,
      @Nullable List<ShareUsage> shares,
      MeteredNode state,
      AgentConfig config) {
    Poll before = lastPoll;
    var poll =
        new Poll(
            view,
            shares == null ? List.of() : cardParts.of(view, shares, state, config.usage()),
            view.gpus().size() + state.missingCards(view).size(),
            state.labels().getOrDefault(config.usage().poolLabel(), ""),
            config,
            now,
            nanoTime.getAsLong());
    if (shares != null) {
      paused.settle(poll.parts());
    }
    lastPoll = poll;
    if (before != null && !stopped) {
      long millis =
          TimeUnit.NANOSECONDS.toMillis(poll.nanos())
              - TimeUnit.NANOSECONDS.toMillis(before.nanos());
      countInterval(poll, before.view().gpus(), now, millis);
    }
  }

  /** Counts the time since the last poll as that poll saw it, and counts nothing afterwards. */
  synchronized void stop() {
    Poll poll = stopped ? null : lastPoll;
    stopped = true;
    if (poll != null) {
      long millis = TimeUnit.NANOSECONDS.toMillis(nanoTime.getAsLong() - poll.nanos());
      countInterval(poll, List.of(), poll.time().plusMillis(millis), millis);
    }
  }

  /**
   * Returns the account, unless nothing was counted. The last call of a day ends the account, so
   * that the operator can delete it when that day closes.
   */
  synchronized Optional<AccountSnapshot> snapshot(Instant now) {
    Instant nextCall = now.plus(LedgerTime.ACCOUNT_INTERVAL).plusSeconds(60);
    boolean lastOfDay = !LedgerTime.dayOf(nextCall).equals(LedgerTime.dayOf(now));
    boolean full = buffer.rowCount() > MAX_ROWS || (pods != null && pods.isFull());
    return lastOfDay || full ? endAccount() : currentAccount();
  }

  /** Returns the account for the last time. What is counted next goes into a new one. */
  synchronized Optional<AccountSnapshot> endAccount() {
    Optional<AccountSnapshot> account = currentAccount();
    buffer = new UsageBuffer();
    if (pods != null && account.isPresent()) {
      pods.startAccount();
    }
    return account;
  }

  private Optional<AccountSnapshot> currentAccount() {
    List<PodRecord> records = pods == null ? List.of() : pods.records();
    return buffer.isEmpty()
        ? Optional.empty()
        : Optional.of(new AccountSnapshot(buffer.id(), buffer.toAccount(node, records)));
  }

  /** Writes the Prometheus counters. */
  public synchronized void write(Series out) {
    counters.write(node, out);
  }

  /** Counts the {@code millis} before {@code end}, in two parts if midnight lies within them. */
  private void countInterval(Poll poll, List<GpuState> before, Instant end, long millis) {
    long maxMillis = poll.config().interval().plus(MAX_POLL_DELAY).toMillis();
    if (millis <= 0 || millis > maxMillis || poll.cards() == 0) {
      return;
    }
    Map<String, Double> watts = new HashMap<>();
    for (GpuState state : poll.view().gpus()) {
      watts.put(state.gpu().uuid(), meanWatts(state, before, millis / 1000.0));
    }
    Instant start = end.minusMillis(millis);
    Instant midnight = LedgerTime.startOf(LedgerTime.dayOf(end));
    if (start.isBefore(midnight)) {
      countWithinDay(poll, watts, start, midnight);
      start = midnight;
    }
    if (start.isBefore(end)) {
      countWithinDay(poll, watts, start, end);
    }
  }

  /**
   * The card's power by its own count of energy. That count starts again with the driver, and not
   * every card has one, so the present power may have to stand in. Zero if neither is known.
   */
  private static double meanWatts(GpuState state, List<GpuState> before, double seconds) {
    for (GpuState earlier : before) {
      if (earlier.gpu().uuid().equals(state.gpu().uuid())) {
        double mean = (state.joules() - earlier.joules()) / seconds;
        if (mean >= 0 && mean <= MAX_WATTS) {
          return mean;
        }
      }
    }
    return state.watts() <= MAX_WATTS ? state.watts() : 0;
  }

  /** {@code watts} is by the card's UUID. */
  private void countWithinDay(Poll poll, Map<String, Double> watts, Instant from, Instant until) {
    UsageSettings settings = poll.config().usage();
    UsageBuffer.Day day =
        keepsAccount && settings.enabled() ? buffer.cover(from, until, poll.cards()) : null;
    double seconds = Duration.between(from, until).toNanos() / 1e9;
    var entry = new MeterEntry(counters, paused, day, poll.pool(), until, seconds);
    for (CardParts.Part part : poll.parts()) {
      double cardWatts = watts.getOrDefault(part.uuid(), 0.0);
      if (cardWatts > 0) {
        counters.noteEnergyKnown();
      }
      entry.add(part, cardWatts);
    }
    countIllegal(entry, poll.view().processes(), settings);
    if (day != null && pods != null) {
      pods.count(
          new PodRecorder.Stretch(from, until, poll.pool(), poll.view(), heldByPods(poll, watts)));
    }
  }

  private static List<PodRecorder.HeldCard> heldByPods(Poll poll, Map<String, Double> watts) {
    List<PodRecorder.HeldCard> cards = new ArrayList<>();
    for (GpuState state : poll.view().gpus()) {
      for (CardParts.Part part : poll.parts()) {
        if (part instanceof CardParts.Held held
            && held.pod() != null
            && held.uuid().equals(state.gpu().uuid())) {
          cards.add(
              new PodRecorder.HeldCard(
                  held.pod(),
                  held.payer().team(),
                  state,
                  held.share(),
                  held.used(),
                  watts.getOrDefault(held.uuid(), 0.0),
                  held.usage()));
        }
      }
    }
    return cards;
  }

  /** A payer's illegal time counts once for each card, however many processes it has there. */
  private static void countIllegal(
      MeterEntry entry, List<JudgedProcess> processes, UsageSettings settings) {
    record PayerOnCard(Payer payer, String gpuUuid) {}
    Set<PayerOnCard> counted = new HashSet<>();
    for (JudgedProcess process : processes) {
      if (process.judgement().illegal()) {
        Payer payer = Payer.of(process.owner(), settings);
        if (counted.add(new PayerOnCard(payer, process.gpu().uuid()))) {
          entry.addIllegal(payer, process.gpu(), process.judgement().reason());
        }
      }
    }
  }
}
