package dev.gpumon.ledger.agent;

import static java.util.Objects.requireNonNull;

import dev.gpumon.holders.agent.Pause;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The time of pauses that may yet turn out to be idle, for the {@link Meter}. An account shows such
 * time as underused, and it moves to idle when the pause has lasted five minutes. A Prometheus
 * counter must never fall, so it gets the time only once that is decided. Not thread-safe.
 */
final class PausedTime {

  private record PauseId(String holder, Instant since) {}

  /** The seconds of one pause so far, by the sums that they belong to. */
  private static final class Undecided {
    final Map<UsageSums, Double> forCounters = new HashMap<>();
    final Map<UsageSums, Double> inAccounts = new HashMap<>();
  }

  private final Map<PauseId, Undecided> pauses = new HashMap<>();

  /** Decides the pauses that have ended or have turned idle in this poll. */
  void settle(List<CardParts.Part> parts) {
    if (pauses.isEmpty()) {
      return;
    }
    Map<PauseId, Pause> current = new HashMap<>();
    for (CardParts.Part part : parts) {
      if (part instanceof CardParts.Held held && held.pause() != null) {
        current.put(new PauseId(held.holder(), held.pause().since()), held.pause());
      }
    }
    for (PauseId id : List.copyOf(pauses.keySet())) {
      Pause pause = current.get(id);
      if (pause == null) {
        requireNonNull(pauses.remove(id))
            .forCounters
            .forEach((sums, seconds) -> sums.underused += seconds);
      } else if (pause.idle()) {
        countAsIdle(requireNonNull(pauses.remove(id)));
      }
    }
  }

  private static void countAsIdle(Undecided time) {
    time.forCounters.forEach((sums, seconds) -> sums.idle += seconds);
    time.inAccounts.forEach(
        (sums, seconds) -> {
          sums.underused = Math.max(0, sums.underused - seconds);
          sums.idle += seconds;
        });
  }

  /** Adds time of a pause that is not idle yet. {@code account} is null if none is kept. */
  void add(
      String holder, Pause pause, double seconds, UsageSums counter, @Nullable UsageSums account) {
    Undecided time =
        pauses.computeIfAbsent(new PauseId(holder, pause.since()), id -> new Undecided());
    time.forCounters.merge(counter, seconds, Double::sum);
    if (account != null) {
      account.underused += seconds;
      time.inAccounts.merge(account, seconds, Double::sum);
    }
  }
}
