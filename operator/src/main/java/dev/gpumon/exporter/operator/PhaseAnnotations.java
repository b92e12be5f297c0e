package dev.gpumon.exporter.operator;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.Names;
import dev.gpumon.base.kube.Timestamps;
import java.time.Instant;
import java.util.Arrays;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Stores a {@link Phase} as annotations on its revision's ConfigMap, and reads it back. An upgraded
 * operator reads what earlier releases wrote, so the keys and the formats must not change.
 */
final class PhaseAnnotations {
  /** The number of node names that fit in an annotation. */
  static final int MAX_IGNORED_NODES = 500;

  private static final String PASSED_AT = Names.GROUP + "/rolled-out-at";
  private static final String RETRY_KEY = Names.GROUP + "/failed-on";
  private static final String FAILURE_CAUSE = Names.GROUP + "/failure";
  private static final String IGNORED_NODES = Names.GROUP + "/sick-before";
  private static final String STARTED_AT = Names.GROUP + "/started-at";
  private static final String UNVERIFIED_AT = Names.GROUP + "/ran-unverified-at";
  private static final String FAILED_NODES = Names.GROUP + "/failed-nodes";
  private static final String SECOND_TRY = Names.GROUP + "/second-try";

  private PhaseAnnotations() {}

  static Phase read(Map<String, String> annotations) {
    Set<String> ignored = splitNames(annotations.get(IGNORED_NODES));
    if (annotations.containsKey(RETRY_KEY)) {
      var failure =
          new Phase.Failure(
              annotations.get(RETRY_KEY),
              annotations.getOrDefault(FAILURE_CAUSE, "the cause is not recorded"));
      return annotations.containsKey(FAILED_NODES)
          ? new Phase.RollingBack(failure, splitNames(annotations.get(FAILED_NODES)), ignored)
          : new Phase.RolledBack(failure, ignored);
    }
    if (annotations.containsKey(PASSED_AT)) {
      return new Phase.Passed(timeOrEpoch(annotations.get(PASSED_AT)), ignored);
    }
    if (!annotations.containsKey(STARTED_AT)) {
      return new Phase.Waiting(ignored);
    }
    var trial =
        new Phase.RollingOut(
            timeOrEpoch(annotations.get(STARTED_AT)), ignored, annotations.containsKey(SECOND_TRY));
    return annotations.containsKey(UNVERIFIED_AT)
        ? new Phase.Unverified(trial, timeOrEpoch(annotations.get(UNVERIFIED_AT)))
        : trial;
  }

  static Map<String, String> write(Phase phase) {
    Map<String, String> annotations = new TreeMap<>();
    if (!phase.ignoredNodes().isEmpty()) {
      annotations.put(IGNORED_NODES, joinNames(phase.ignoredNodes()));
    }
    phase
        .failed()
        .ifPresent(
            failure -> {
              annotations.put(RETRY_KEY, failure.retryKey());
              annotations.put(FAILURE_CAUSE, failure.cause());
            });
    if (phase instanceof Phase.RollingBack rollingBack) {
      annotations.put(FAILED_NODES, joinNames(rollingBack.failedNodes()));
    } else if (phase instanceof Phase.Passed passed) {
      annotations.put(PASSED_AT, Timestamps.format(passed.at()));
    } else if (phase instanceof Phase.Unverified unverified) {
      annotations.putAll(write(unverified.trial()));
      annotations.put(UNVERIFIED_AT, Timestamps.format(unverified.at()));
    } else if (phase instanceof Phase.RollingOut trial) {
      annotations.put(STARTED_AT, Timestamps.format(trial.started()));
      if (trial.secondTry()) {
        annotations.put(SECOND_TRY, "true");
      }
    }
    return annotations;
  }

  /** Parses a stored time. One that is missing, or that someone has damaged, counts as long ago. */
  static Instant timeOrEpoch(@Nullable String text) {
    return Timestamps.parse(requireNonNullElse(text, "")).orElse(Instant.EPOCH);
  }

  private static String joinNames(Set<String> nodes) {
    return String.join(",", new TreeSet<>(nodes));
  }

  private static Set<String> splitNames(@Nullable String list) {
    return Stream.ofNullable(list)
        .flatMap(nodes -> Arrays.stream(nodes.split(",", -1)))
        .collect(toSet());
  }
}
