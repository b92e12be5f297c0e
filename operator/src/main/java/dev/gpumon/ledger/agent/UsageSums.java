package dev.gpumon.ledger.agent;

/**
 * The running figures of one row or one group of counters, not yet rounded. All but {@code joules}
 * are GPU seconds, and the first six add up to the node's capacity. Not thread-safe.
 */
final class UsageSums {
  double used;
  double underused;
  double idle;
  double unmeasured;
  double unallocated;
  double unavailable;
  double illegal;
  double joules;
}
