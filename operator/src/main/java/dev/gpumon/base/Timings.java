package dev.gpumon.base;

import java.time.Duration;
import java.time.Instant;

/**
 * The waits that set the pace of the operator and the agent. Each program reads them once and hands
 * them to its parts. End-to-end tests shorten them; they are no setting for users.
 *
 * @param resync the longest time between two reconciles
 * @param retry how long the operator waits after a pass that failed
 * @param lease how long the operator's leadership lasts without a renewal
 * @param watchPeriod how long the API server keeps one of the operator's watches open
 * @param exporterSoak how long a new exporter pod must stay Ready before it counts as healthy
 * @param exporterScrapeInterval how often an agent scrapes an exporter that serves
 * @param unmountWait how long a deletion waits for the exporter to stop mounting our ConfigMap
 * @param reportInterval the shortest time between two writes of a node's report
 * @param staleReportDelay how long an agent may be gone before its report is marked as stale
 * @param namespaceReportInterval the shortest time between two writes of a namespace's report
 * @param ledgerPausePerNode what each GPU node adds to the time between two checks for new accounts
 * @param cordonInterval the shortest time between two cordons of one node
 * @param clusterCheckInterval the shortest time between two runs of a cluster check
 * @param jobReportDelay how long a job must have held no GPU before it counts as over, and the
 *     shortest time between two writes of its report
 * @param exporterFailureTimeout how long scrapes of an exporter must fail before it counts as
 *     broken
 */
public record Timings(
    Duration resync,
    Duration retry,
    Duration lease,
    Duration watchPeriod,
    Duration exporterSoak,
    Duration exporterScrapeInterval,
    Duration unmountWait,
    Duration reportInterval,
    Duration staleReportDelay,
    Duration namespaceReportInterval,
    Duration ledgerPausePerNode,
    Duration cordonInterval,
    Duration clusterCheckInterval,
    Duration jobReportDelay,
    Duration exporterFailureTimeout) {

  /** The real values, but for those that a property such as gpumon.timings.retry=PT1S replaces. */
  public static Timings fromSystemProperties() {
    return new Timings(
        property("resync", "PT15S"),
        property("retry", "PT5S"),
        property("lease", "PT15S"),
        property("watchPeriod", "PT20S"),
        property("exporterSoak", "PT30S"),
        property("exporterScrapeInterval", "PT1M"),
        property("unmountWait", "PT30S"),
        property("reportInterval", "PT10S"),
        property("staleReportDelay", "PT30S"),
        property("namespaceReportInterval", "PT5S"),
        property("ledgerPausePerNode", "PT5S"),
        property("cordonInterval", "PT1M"),
        property("clusterCheckInterval", "PT15S"),
        property("jobReportDelay", "PT30S"),
        property("exporterFailureTimeout", "PT10S"));
  }

  /** How long the operator waits after a failure that is unlikely to pass at once. */
  public Duration slowRetry() {
    return retry.multipliedBy(6);
  }

  /**
   * Whether {@code time} lies between the two. That is also so once the clock has been set back.
   */
  public static boolean hasPassed(Duration time, Instant start, Instant now) {
    return Duration.between(start, now).abs().compareTo(time) >= 0;
  }

  private static Duration property(String name, String realValue) {
    return Duration.parse(System.getProperty("gpumon.timings." + name, realValue));
  }
}
