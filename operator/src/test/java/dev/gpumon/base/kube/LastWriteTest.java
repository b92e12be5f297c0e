package dev.gpumon.base.kube;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.time.InstantSource;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

class LastWriteTest {
  @Test
  void aWriteThatTheServerPrunedIsRepeatedEverMoreSeldom() {
    var now = new AtomicReference<>(Instant.EPOCH);
    InstantSource time = now::get;
    var last = new LastWrite<String>(time.withZone(ZoneOffset.UTC));
    List<Integer> writes = new ArrayList<>();
    for (int second = 0; second <= 2200; second++) {
      now.set(Instant.ofEpochSecond(second));
      if (!last.holds("whole", "pruned")) {
        last.record("whole", "pruned");
        writes.add(second);
      }
    }
    assertThat(writes).containsExactly(0, 30, 90, 210, 450, 930, 1530, 2130);
    assertThat(last.holds("other", "pruned")).isFalse();
  }
}
