package dev.gpumon.ledger.operator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.ledger.NamespaceFacts;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** The cache of namespaces' teams and labels. */
class NamespaceCacheTest {

  private static final UsageSettings SETTINGS = UsageSettings.of(null, null);

  @Test
  void aNamespaceThatLivesBetweenTwoPassesKeepsItsTeamUntilItIsStored() {
    var facts = new NamespaceFacts("uid", "vision", Map.of());
    Map<String, NamespaceFacts> cluster =
        new HashMap<>(Map.of("old", facts, "ci-7", facts, "no-gpus", facts));
    var cache = new NamespaceCache(settings -> Map.copyOf(cluster));

    assertThat(cache.learn(Set.of("ci-7", "gone"), SETTINGS)).isTrue();
    assertThat(cache.learn(Set.of("ci-7", "gone"), SETTINGS)).isFalse();
    cluster.keySet().retainAll(Set.of("old"));

    assertThat(cache.forPass(SETTINGS)).isEqualTo(Map.of("old", facts, "ci-7", facts));
    cache.stored();
    assertThat(cache.forPass(SETTINGS)).containsOnlyKeys("old");
  }
}
