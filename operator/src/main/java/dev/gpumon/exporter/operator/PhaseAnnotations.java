package dev.gpumon.exporter.operator;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.node.TextNode;
import dev.gpumon.api.Names;
import dev.gpumon.base.kube.Kube;
import java.time.Instant;
import java.util.Arrays;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A {@link Phase} as annotations on its content's ConfigMap. Earlier releases wrote the first four,
 * and their formats stay.
 */
final class PhaseAnnotations {
  /** So many names fit in an annotation. */
  static final int MOST_EXCUSED = 500;

  private static final String ROLLED_OUT = Names.GROUP + "/rolled-out-at";
  private static final String FAILED_ON = Names.GROUP + "/failed-on";
  private static final String FAILURE = Names.GROUP + "/failure";
  private static final String SICK = Names.GROUP + "/sick-before";
  private static final String STARTED = Names.GROUP + "/started-at";
  private static final String RAN = Names.GROUP + "/ran-unverified-at";
  private static final String SUSPECTS = Names.GROUP + "/failed-nodes";
  private static final String SECOND_TRY = Names.GROUP + "/second-try";

  private PhaseAnnotations() {}

  static Phase read(Map<String, String> notes) {
    Set<String> excused = names(notes.get(SICK));
    if (notes.containsKey(FAILED_ON)) {
      var blame =
          new Phase.Blame(
              notes.get(FAILED_ON), notes.getOrDefault(FAILURE, "the cause is not recorded"));
      return notes.containsKey(SUSPECTS)
          ? new Phase.RollingBack(blame, names(notes.get(SUSPECTS)), excused)
          : new Phase.RolledBack(blame, excused);
    }
    if (notes.containsKey(ROLLED_OUT)) {
      return new Phase.Passed(time(notes.get(ROLLED_OUT)), excused);
    }
    if (!notes.containsKey(STARTED)) {
      return new Phase.Waiting(excused);
    }
    var trial =
        new Phase.RollingOut(time(notes.get(STARTED)), excused, notes.containsKey(SECOND_TRY));
    return notes.containsKey(RAN) ? new Phase.Unverified(trial, time(notes.get(RAN))) : trial;
  }

  static Map<String, String> write(Phase phase) {
    Map<String, String> notes = new TreeMap<>();
    if (!phase.excused().isEmpty()) {
      notes.put(SICK, String.join(",", new TreeSet<>(phase.excused())));
    }
    phase
        .blamed()
        .ifPresent(blame -> notes.putAll(Map.of(FAILED_ON, blame.attempt(), FAILURE, blame.why())));
    if (phase instanceof Phase.RollingBack back) {
      notes.put(SUSPECTS, String.join(",", new TreeSet<>(back.suspects())));
    } else if (phase instanceof Phase.Passed passed) {
      notes.put(ROLLED_OUT, Kube.timestamp(passed.at()));
    } else if (phase instanceof Phase.Unverified ran) {
      notes.putAll(write(ran.trial()));
      notes.put(RAN, Kube.timestamp(ran.at()));
    } else if (phase instanceof Phase.RollingOut trial) {
      notes.put(STARTED, Kube.timestamp(trial.started()));
      if (trial.secondTry()) {
        notes.put(SECOND_TRY, "true");
      }
    }
    return notes;
  }

  /** Long ago, for one that is missing or that someone has spoilt. */
  static Instant time(@Nullable String text) {
    return Kube.time(TextNode.valueOf(requireNonNullElse(text, ""))).orElse(Instant.EPOCH);
  }

  private static Set<String> names(@Nullable String list) {
    return Stream.ofNullable(list)
        .flatMap(nodes -> Arrays.stream(nodes.split(",", -1)))
        .collect(toSet());
  }
}
