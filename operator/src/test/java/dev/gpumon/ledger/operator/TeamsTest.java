package dev.gpumon.ledger.operator;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** The cache of namespaces' teams. */
class TeamsTest {
  @Test
  void aNamespaceThatLivesBetweenTwoPassesKeepsItsTeamUntilItIsStored() {
    Map<String, String> cluster =
        new HashMap<>(Map.of("old", "speech", "ci-7", "vision", "no-gpus", "web"));
    var teams = new Teams(label -> Map.copyOf(cluster));
    assertThat(teams.learn(Set.of("ci-7", "gone"), "team")).isTrue();
    assertThat(teams.learn(Set.of("ci-7", "gone"), "team")).isFalse();
    cluster.keySet().retainAll(Set.of("old"));
    assertThat(teams.forPass("team")).isEqualTo(Map.of("old", "speech", "ci-7", "vision"));
    teams.stored();
    assertThat(teams.forPass("team")).containsOnlyKeys("old");
  }
}
