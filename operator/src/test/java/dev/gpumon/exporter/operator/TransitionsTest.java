package dev.gpumon.exporter.operator;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TransitionsTest {
  private static final Instant START = Instant.parse("2027-01-01T00:00:00Z");
  private static final Phase.Blame BLAME = new Phase.Blame("image", "it crashed");
  private static final Map<String, Phase> PHASES =
      Map.of(
          "Waiting", new Phase.Waiting(Set.of()),
          "RollingOut", new Phase.RollingOut(START, Set.of(), false),
          "SecondTry", new Phase.RollingOut(START, Set.of("a"), true),
          "Unverified", new Phase.Unverified(new Phase.RollingOut(START, Set.of(), false), START),
          "Passed", new Phase.Passed(START, Set.of()),
          "RollingBack", new Phase.RollingBack(BLAME, Set.of("a"), Set.of()),
          "RolledBack", new Phase.RolledBack(BLAME, Set.of()));

  /**
   * The nodes are a, b and so on. A + says that the content has served there, and a ! that the node
   * is new.
   */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          Waiting     | other           | SERVING SERVING      | RollingOut RUN
          Waiting     | other held      | STARTING SERVING     | Waiting HOLD
          RollingOut  | other held      | SERVING SERVING      | Waiting HOLD
          RollingOut  | other           | SERVING SERVING      | RollingOut RUN
          RollingOut  |                 | SERVING+ OUTDATED    | RollingOut RUN
          RollingOut  |                 | SERVING+ STARTING    | RollingOut RUN
          RollingOut  | incomplete      | SERVING+             | RollingOut RUN
          RollingOut  |                 | SERVING+ SERVING+    | Passed RUN
          RollingOut  |                 | SERVING+ UNVERIFIED  | Passed RUN
          RollingOut  |                 | UNVERIFIED UNVERIFIED | Unverified RUN
          RollingOut  |                 | SERVING+ UNHEARD     | Unverified RUN
          RollingOut  |                 | SERVING+ UNHEARD!    | Passed RUN
          Unverified  |                 | SERVING+ UNHEARD     | Unverified RUN
          RollingOut  |                 | FAILING OUTDATED     | RollingBack FALL_BACK
          RollingOut  |                 | CRASHING OUTDATED    | RollingBack FALL_BACK
          RollingOut  |                 | SERVING+ FAILING     | RollingBack FALL_BACK
          RollingOut  |                 | CRASHING+ OUTDATED   | RollingOut RUN
          RollingOut  |                 | FAILING+ OUTDATED    | RollingOut RUN
          RollingOut  |                 | UNWELL OUTDATED      | RollingOut RUN
          RollingOut  |                 | CRASHING+ SERVING+   | Passed RUN
          RollingOut  |                 | CRASHING! SERVING+   | Passed RUN
          SecondTry   |                 | FAILING SERVING+     | Passed RUN
          SecondTry   |                 | FAILING              | RollingOut RUN
          SecondTry   |                 | FAILING FAILING      | RolledBack FALL_BACK
          Unverified  |                 | CRASHING UNVERIFIED  | Unverified RUN
          Unverified  |                 | FAILING UNVERIFIED   | RollingBack FALL_BACK
          Unverified  |                 | SERVING+ STARTING    | Unverified RUN
          Unverified  |                 | SERVING+ UNVERIFIED  | Passed RUN
          Passed      |                 | CRASHING FAILING     | Passed RUN
          Passed      | other           | CRASHING FAILING     | Passed RUN
          RollingBack |                 | CRASHING SERVING     | RollingBack FALL_BACK
          RollingBack | other           | OUTDATED SERVING     | RollingBack FALL_BACK
          RollingBack | other           | STARTING SERVING     | RollingBack FALL_BACK
          RollingBack | other           | SERVING+ FAILING     | RolledBack FALL_BACK
          RollingBack | other           | UNVERIFIED           | RolledBack FALL_BACK
          RollingBack | other           | CRASHING+ SERVING    | RollingOut RUN
          RollingBack | other held      | FAILING SERVING      | RollingBack FALL_BACK
          RollingBack | other incomplete |                     | RollingBack FALL_BACK
          RollingBack | other           |                      | RolledBack FALL_BACK
          RolledBack  | other           | CRASHING SERVING     | RolledBack FALL_BACK
          RolledBack  | other retry     | SERVING SERVING      | RollingOut RUN
          """)
  void eachPhaseMovesAsTheTableSays(String phase, String flags, String nodes, String expected) {
    Transitions.Move move =
        Transitions.next(PHASES.get(phase), seen(Objects.toString(flags, ""), nodes));

    assertThat(move.phase().id() + " " + move.action()).isEqualTo(expected);
    assertThat(PhaseAnnotations.read(PhaseAnnotations.write(move.phase()))).isEqualTo(move.phase());
  }

  @Test
  void aSecondTryExcusesTheNodesThatFailedWithoutTheContent() {
    Phase second =
        Transitions.next(PHASES.get("RollingBack"), seen("other", "FAILING SERVING")).phase();

    assertThat(second).isEqualTo(new Phase.RollingOut(START.plusSeconds(600), Set.of("a"), true));
  }

  @Test
  void theAnnotationsOfTheLastReleaseAreRead() {
    assertThat(
            PhaseAnnotations.read(
                Map.of(
                    "gpumon.dev/rolled-out-at", START.toString(), "gpumon.dev/sick-before", "a,b")))
        .isEqualTo(new Phase.Passed(START, Set.of("a", "b")));
    assertThat(
            PhaseAnnotations.read(
                Map.of("gpumon.dev/failed-on", "image", "gpumon.dev/failure", "it crashed")))
        .isEqualTo(PHASES.get("RolledBack"));
    assertThat(PhaseAnnotations.read(Map.of("gpumon.dev/sick-before", "a")))
        .isEqualTo(new Phase.Waiting(Set.of("a")));
  }

  private static Transitions.Observation seen(String flags, String nodes) {
    Map<String, NodeRolloutState> standings = new HashMap<>();
    for (String node : nodes == null ? new String[0] : nodes.split(" ", -1)) {
      standings.put(
          Character.toString('a' + standings.size()),
          new NodeRolloutState(
              NodeRolloutState.Kind.valueOf(node.replaceAll("\\W", "")),
              "why",
              node.contains("+"),
              node.contains("!") ? START.plusSeconds(1) : START.minusSeconds(1)));
    }
    return new Transitions.Observation(
        START.plusSeconds(600),
        flags.contains("retry") ? "new image" : "image",
        !flags.contains("other"),
        !flags.contains("held"),
        standings,
        !flags.contains("incomplete"),
        Set.of());
  }
}
