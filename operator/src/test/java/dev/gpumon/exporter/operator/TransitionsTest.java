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
  private static final Phase.Failure FAILURE = new Phase.Failure("image", "it crashed");
  private static final Map<String, Phase> PHASES =
      Map.of(
          "Waiting", new Phase.Waiting(Set.of()),
          "RollingOut", new Phase.RollingOut(START, Set.of(), false),
          "SecondTry", new Phase.RollingOut(START, Set.of("a"), true),
          "Unverified", new Phase.Unverified(new Phase.RollingOut(START, Set.of(), false), START),
          "Passed", new Phase.Passed(START, Set.of()),
          "RollingBack", new Phase.RollingBack(FAILURE, Set.of("a"), Set.of()),
          "RolledBack", new Phase.RolledBack(FAILURE, Set.of()));

  /**
   * The columns are the phase, the circumstances, the nodes and the expected move.
   *
   * <p>The circumstances: "other" means that another revision is deployed, "held" that no trial may
   * start, "incomplete" that some pods are still to come, and "retry" that the retry key is new.
   *
   * <p>The nodes are named a, b and so on. A + means that the deployed revision has served on the
   * node, and a ! that the node joined during the trial.
   */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          Waiting     | other            | SERVING SERVING       | RollingOut DEPLOY
          Waiting     | other held       | STARTING SERVING      | Waiting HOLD
          RollingOut  | other held       | SERVING SERVING       | Waiting HOLD
          RollingOut  | other            | SERVING SERVING       | RollingOut DEPLOY
          RollingOut  |                  | SERVING+ OUTDATED     | RollingOut DEPLOY
          RollingOut  |                  | SERVING+ STARTING     | RollingOut DEPLOY
          RollingOut  | incomplete       | SERVING+              | RollingOut DEPLOY
          RollingOut  |                  | SERVING+ SERVING+     | Passed DEPLOY
          RollingOut  |                  | SERVING+ UNVERIFIED   | Passed DEPLOY
          RollingOut  |                  | UNVERIFIED UNVERIFIED | Unverified DEPLOY
          RollingOut  |                  | SERVING+ UNREPORTED   | Unverified DEPLOY
          RollingOut  |                  | SERVING+ UNREPORTED!  | Passed DEPLOY
          Unverified  |                  | SERVING+ UNREPORTED   | Unverified DEPLOY
          RollingOut  |                  | FAILING OUTDATED      | RollingBack FALL_BACK
          RollingOut  |                  | CRASHING OUTDATED     | RollingBack FALL_BACK
          RollingOut  |                  | SERVING+ FAILING      | RollingBack FALL_BACK
          RollingOut  |                  | CRASHING+ OUTDATED    | RollingOut DEPLOY
          RollingOut  |                  | FAILING+ OUTDATED     | RollingOut DEPLOY
          RollingOut  |                  | UNHEALTHY OUTDATED    | RollingOut DEPLOY
          RollingOut  |                  | CRASHING+ SERVING+    | Passed DEPLOY
          RollingOut  |                  | CRASHING! SERVING+    | Passed DEPLOY
          SecondTry   |                  | FAILING SERVING+      | Passed DEPLOY
          SecondTry   |                  | FAILING               | RollingOut DEPLOY
          SecondTry   |                  | FAILING FAILING       | RolledBack FALL_BACK
          Unverified  |                  | CRASHING UNVERIFIED   | Unverified DEPLOY
          Unverified  |                  | FAILING UNVERIFIED    | RollingBack FALL_BACK
          Unverified  |                  | SERVING+ STARTING     | Unverified DEPLOY
          Unverified  |                  | SERVING+ UNVERIFIED   | Passed DEPLOY
          Passed      |                  | CRASHING FAILING      | Passed DEPLOY
          Passed      | other            | CRASHING FAILING      | Passed DEPLOY
          RollingBack |                  | CRASHING SERVING      | RollingBack FALL_BACK
          RollingBack | other            | OUTDATED SERVING      | RollingBack FALL_BACK
          RollingBack | other            | STARTING SERVING      | RollingBack FALL_BACK
          RollingBack | other            | SERVING+ FAILING      | RolledBack FALL_BACK
          RollingBack | other            | UNVERIFIED            | RolledBack FALL_BACK
          RollingBack | other            | CRASHING+ SERVING     | RollingOut DEPLOY
          RollingBack | other held       | FAILING SERVING       | RollingBack FALL_BACK
          RollingBack | other incomplete |                       | RollingBack FALL_BACK
          RollingBack | other            |                       | RolledBack FALL_BACK
          RolledBack  | other            | CRASHING SERVING      | RolledBack FALL_BACK
          RolledBack  | other retry      | SERVING SERVING       | RollingOut DEPLOY
          """)
  void eachPhaseMovesAsTheTableSays(String phase, String flags, String nodes, String expected) {
    Transitions.Move move =
        Transitions.next(PHASES.get(phase), seen(Objects.toString(flags, ""), nodes));

    assertThat(move.phase().id() + " " + move.action()).isEqualTo(expected);
    assertThat(PhaseAnnotations.read(PhaseAnnotations.write(move.phase()))).isEqualTo(move.phase());
  }

  @Test
  void aSecondTryIgnoresTheNodesThatAlsoFailedWithoutTheRevision() {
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
    Map<String, NodeRolloutState> states = new HashMap<>();
    for (String node : nodes == null ? new String[0] : nodes.split(" ", -1)) {
      states.put(
          Character.toString('a' + states.size()),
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
        states,
        !flags.contains("incomplete"),
        Set.of());
  }
}
