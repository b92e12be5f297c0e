package dev.gpumon.exporter.agent;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.nodereport.ExporterScrape;
import dev.gpumon.api.nodereport.ExporterScrape.Result;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.fleet.ExporterPod;
import dev.gpumon.verdict.Device;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * Whether this node's dcgm-exporter serves. Its pod stays Ready while every scrape fails, so only a
 * scrape can tell.
 */
public final class ExporterCheck {
  private static final Duration PAUSE = Duration.ofMinutes(1);
  private static final Duration DOUBT_PAUSE = Duration.ofSeconds(4);

  /**
   * How long a bad answer must last. An exporter may have nothing to say until it has collected
   * twice.
   */
  private static final Map<Scraper.Kind, Duration> PATIENCE =
      Map.of(
          Scraper.Kind.BROKEN,
          Duration.ofSeconds(10),
          Scraper.Kind.UNREACHED,
          Duration.ofSeconds(10),
          Scraper.Kind.EMPTY,
          Duration.ofSeconds(75));

  /** How long bad answers of changing kinds may leave the last verdict standing. */
  private static final Duration LONGEST_DOUBT = Duration.ofSeconds(90);

  private final BiFunction<String, Set<String>, Scraper.Answer> scraper;
  private volatile @Nullable ExporterScrape result;
  private volatile ExporterScrape.@Nullable Served lastServed;
  private volatile Map<Device, Double> activity = Map.of();
  private Instant next = Instant.MIN;
  private Scraper.Kind last = Scraper.Kind.GOOD;
  private Instant lastSince = Instant.MIN;
  private @Nullable Instant badSince;

  public ExporterCheck(BiFunction<String, Set<String>, Scraper.Answer> scraper) {
    this.scraper = scraper;
  }

  /** Null where no exporter is meant to run. */
  public @Nullable ExporterScrape result() {
    return result;
  }

  /** Of each MIG instance, at the last scrape. */
  public Map<Device, Double> activity() {
    return activity;
  }

  /** Takes over from the node's last report, so that a restart forgets nothing. */
  public void restore(@Nullable ExporterScrape previous) {
    if (previous != null) {
      lastServed = lastServed != null ? lastServed : previous.lastServed();
      result = result != null ? result : previous;
    }
  }

  /**
   * Scrapes if it is time to. For one thread.
   *
   * @param expected whether the node should have an exporter
   */
  public void advance(@Nullable ExporterPod pod, boolean expected, Set<String> gpus, Instant now) {
    ExporterScrape before = result;
    if (pod == null || !pod.ready() || pod.address().isEmpty()) {
      activity = Map.of();
      result =
          pod == null && !expected
              ? null
              : new ExporterScrape(
                  pod == null ? null : pod.name(),
                  Result.DOWN,
                  "the exporter has no Ready pod",
                  lastServed);
      return;
    }
    if (before == null || !pod.name().equals(before.pod()) || before.result() == Result.DOWN) {
      before =
          new ExporterScrape(pod.name(), Result.STARTING, "the exporter is starting", lastServed);
      result = before;
      next = now;
      last = Scraper.Kind.GOOD;
      badSince = null;
    }
    if (now.isBefore(next)) {
      return;
    }
    Scraper.Answer answer = scraper.apply(pod.address(), gpus);
    activity = answer.activity();
    lastSince = answer.kind() == last ? lastSince : now;
    last = answer.kind();
    badSince = last == Scraper.Kind.GOOD ? null : requireNonNullElse(badSince, now);
    // A first good answer may come before the field that spoils it has been collected.
    boolean certain =
        last == Scraper.Kind.GOOD
            ? pod.settled(now)
            : !now.isBefore(lastSince.plus(requireNonNull(PATIENCE.get(last))));
    next = now.plus(certain ? PAUSE : DOUBT_PAUSE);
    if (certain) {
      Result verdict =
          switch (last) {
            case GOOD -> Result.SERVING;
            case BROKEN, EMPTY -> Result.FAILING;
            case UNREACHED -> Result.NOT_VERIFIED;
          };
      lastServed =
          verdict == Result.SERVING
              ? new ExporterScrape.Served(pod.configMap(), Kube.timestamp(pod.created()))
              : lastServed;
      result = new ExporterScrape(pod.name(), verdict, answer.message(), lastServed);
    } else if (badSince != null
        && now.isAfter(badSince.plus(LONGEST_DOUBT))
        && before.result() != Result.FAILING
        && before.result() != Result.NOT_VERIFIED) {
      result = new ExporterScrape(pod.name(), Result.NOT_VERIFIED, answer.message(), lastServed);
    }
  }
}
