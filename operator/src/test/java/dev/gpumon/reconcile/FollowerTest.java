package dev.gpumon.reconcile;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Test;

class FollowerTest {
  @Test
  void anErrorInAPassIsAFailureAndTheNextPassRuns() {
    var broken = new AtomicBoolean(true);
    var follower =
        new Follower(
            "test",
            List.of(),
            input -> {
              if (broken.get()) {
                throw new StackOverflowError("too deep");
              }
              return List.of();
            },
            () -> {});
    var input = new Result.Known<>(new Follower.Input(null, null, null));

    Awaitility.await()
        .untilAsserted(() -> assertThat(follower.follow(input).toString()).contains("too deep"));
    broken.set(false);
    Awaitility.await()
        .untilAsserted(() -> assertThat(follower.follow(input).toString()).contains("Known"));
  }
}
