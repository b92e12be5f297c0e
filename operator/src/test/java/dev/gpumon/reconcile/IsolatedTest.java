package dev.gpumon.reconcile;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class IsolatedTest {
  @Test
  void aPartThatThrowsOrStillHangsGivesAResult() {
    var part = new Isolated("exporter", () -> {});
    assertThat(part.start(() -> Integer.parseInt("x")).join()).isInstanceOf(Result.Failed.class);

    var hang = new CompletableFuture<Integer>();
    var first = part.start(hang::join);
    assertThat(part.start(() -> 2).join().excuse("A").message())
        .contains("exporter part has waited");

    hang.complete(1);
    assertThat(first.join().known()).contains(1);
  }
}
