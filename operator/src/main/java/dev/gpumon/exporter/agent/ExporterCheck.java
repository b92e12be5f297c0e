package dev.gpumon.exporter.agent;

import dev.gpumon.api.nodereport.ExporterScrape;
import dev.gpumon.api.nodereport.ExporterScrape.Result;
import dev.gpumon.base.Timings;
import dev.gpumon.base.kube.Timestamps;
import dev.gpumon.exporter.PodHealth;
import dev.gpumon.fleet.ExporterPod;
import dev.gpumon.verdict.Device;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether this node's dcgm-exporter serves metrics. Its pod stays Ready while every scrape
 * fails, so only a scrape can tell. The result goes into the node's report, and the operator rolls
 * new metrics back because of it. So a single answer changes nothing: an answer must last.
 *
 * <p>One thread calls {@link #advance}. Any thread may call the other methods.
 */
final class ExporterCheck {
  /** The time between two scrapes while an answer is not confirmed. */
  private static final Duration RETRY_INTERVAL = Duration.ofSeconds(4);

  /** How long an empty answer must last. An exporter may be empty until it has collected twice. */
  private static final Duration EMPTY_TIMEOUT = Duration.ofSeconds(75);

  /** How long bad answers of changing kinds may leave the last result in place. */
  private static final Duration MAX_UNCONFIRMED = Duration.ofSeconds(90);

  /** What the scrapes of the current pod have shown so far. */
  private sealed interface State {
    Instant nextScrape();
  }

  /** The pod has not been scraped yet. */
  private record NotScraped() implements State {
    @Override
    public Instant nextScrape() {
      return Instant.MIN;
    }
  }

  /** The last answer was good. */
  private record Good(Instant nextScrape) implements State {}

  /**
   * The last answer was bad.
   *
   * @param kindSince since when all answers have been of this kind
   * @param badSince since when no answer has been good
   */
  private record Bad(Scraper.Kind kind, Instant kindSince, Instant badSince, Instant nextScrape)
      implements State {}

  private final BiFunction<String, Set<String>, Scraper.Answer> scraper;
  private final Timings timings;
  private State state = new NotScraped();
  private volatile @Nullable ExporterScrape result;
  private volatile ExporterScrape.@Nullable Served lastServed;
  private volatile Map<Device, Double> activity = Map.of();

  /** {@code scraper} is given the exporter's address and the UUIDs of the node's GPUs. */
  ExporterCheck(BiFunction<String, Set<String>, Scraper.Answer> scraper, Timings timings) {
    this.scraper = scraper;
    this.timings = timings;
  }

  /** The latest result, or null on a node where no exporter is meant to run. */
  @Nullable ExporterScrape result() {
    return result;
  }

  /** The activity of each MIG instance at the last scrape. */
  Map<Device, Double> activity() {
    return activity;
  }

  /** Continues from the node's last report, so that a restart of the agent forgets nothing. */
  void restore(@Nullable ExporterScrape previous) {
    if (previous != null) {
      lastServed = lastServed != null ? lastServed : previous.lastServed();
      result = result != null ? result : previous;
    }
  }

  /**
   * Scrapes the pod if a scrape is due, and updates the result.
   *
   * @param expected whether the node should have an exporter
   */
  void advance(@Nullable ExporterPod pod, boolean expected, Set<String> gpus, Instant now) {
    if (pod == null || !pod.ready() || pod.address().isEmpty()) {
      onNoReadyPod(pod, expected);
      return;
    }
    if (hasJustStarted(pod)) {
      state = new NotScraped();
      publish(pod, Result.STARTING, "the exporter is starting");
    }
    if (now.isBefore(state.nextScrape())) {
      return;
    }
    Scraper.Answer answer = scraper.apply(pod.address(), gpus);
    activity = answer.activity();
    state =
        answer.kind() == Scraper.Kind.GOOD
            ? onGoodAnswer(pod, answer, now)
            : onBadAnswer(pod, answer, now);
  }

  private void onNoReadyPod(@Nullable ExporterPod pod, boolean expected) {
    activity = Map.of();
    if (pod == null && !expected) {
      result = null;
    } else {
      publish(pod, Result.DOWN, "the exporter has no Ready pod");
    }
  }

  private boolean hasJustStarted(ExporterPod pod) {
    ExporterScrape last = result;
    return last == null || !pod.name().equals(last.pod()) || last.result() == Result.DOWN;
  }

  private Good onGoodAnswer(ExporterPod pod, Scraper.Answer answer, Instant now) {
    // A first good answer may come before the exporter has collected the field that breaks it.
    boolean confirmed = new PodHealth(timings.exporterSoak(), now).isStable(pod);
    if (confirmed) {
      lastServed = new ExporterScrape.Served(pod.configMap(), Timestamps.format(pod.created()));
      publish(pod, Result.SERVING, answer.message());
    }
    return new Good(nextScrape(confirmed, now));
  }

  private Bad onBadAnswer(ExporterPod pod, Scraper.Answer answer, Instant now) {
    Scraper.Kind kind = answer.kind();
    Instant badSince = state instanceof Bad bad ? bad.badSince() : now;
    Instant kindSince = state instanceof Bad bad && bad.kind() == kind ? bad.kindSince() : now;
    Duration mustLast =
        kind == Scraper.Kind.EMPTY ? EMPTY_TIMEOUT : timings.exporterFailureTimeout();
    boolean confirmed = !now.isBefore(kindSince.plus(mustLast));
    if (confirmed) {
      publish(
          pod,
          kind == Scraper.Kind.UNREACHED ? Result.NOT_VERIFIED : Result.FAILING,
          answer.message());
    } else if (now.isAfter(badSince.plus(MAX_UNCONFIRMED)) && !resultIsBad()) {
      publish(pod, Result.NOT_VERIFIED, answer.message());
    }
    return new Bad(kind, kindSince, badSince, nextScrape(confirmed, now));
  }

  private boolean resultIsBad() {
    ExporterScrape last = result;
    return last != null
        && (last.result() == Result.FAILING || last.result() == Result.NOT_VERIFIED);
  }

  private Instant nextScrape(boolean confirmed, Instant now) {
    Duration interval = timings.exporterScrapeInterval();
    boolean retrySooner = !confirmed && RETRY_INTERVAL.compareTo(interval) < 0;
    return now.plus(retrySooner ? RETRY_INTERVAL : interval);
  }

  private void publish(@Nullable ExporterPod pod, Result next, String message) {
    result = new ExporterScrape(pod == null ? null : pod.name(), next, message, lastServed);
  }
}
