package dev.gpumon.app.operator;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gpumon.reconcile.Cleanup;
import dev.gpumon.reconcile.EventReason;
import dev.gpumon.reconcile.FakePart;
import dev.gpumon.reconcile.ManualClock;
import dev.gpumon.reconcile.Part;
import dev.gpumon.reconcile.PartRunner;
import dev.gpumon.reconcile.RecordedEvents;
import dev.gpumon.reconcile.SnapshotBuilder;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class DeletionTest {
  private final ManualClock clock = new ManualClock();
  private final Instant requested = clock.instant();
  private final RecordedEvents events = new RecordedEvents();
  private final FakePart part = new FakePart("test", Part.Schedule.EACH_RECONCILE);
  private final PartRunner runner =
      new PartRunner(part, PartRunner.Limits.DEFAULT, clock, () -> {});
  private final Deletion deletion =
      new Deletion(List.of(runner), events, () -> {}, clock, Duration.ofSeconds(30));

  @AfterEach
  void stop() {
    runner.close();
  }

  @Test
  void aWaitingPartGetsOnlySoMuchTimeAndThenSaysWhatItLeaves() {
    var warning = new Cleanup.Warning(EventReason.ConfigMapLeftBehind, "still mounted");
    part.cleanup = () -> new Cleanup(Cleanup.State.WAITING, List.of(warning));
    clock.advanceSeconds(29);
    assertThat(advance()).isFalse();
    assertThat(events.all()).isEmpty();

    clock.advanceSeconds(1);
    assertThat(advance()).isTrue();
    assertThat(events.reasons()).containsExactly("ConfigMapLeftBehind");
  }

  @Test
  void aBusyPartHoldsTheDeletionHoweverLongItTakes() {
    part.cleanup = () -> Cleanup.BUSY;
    clock.advanceSeconds(3600);

    assertThat(advance()).isFalse();
  }

  @Test
  void aFailureBlocksTheDeletionOnlyIfThePartSaysSo() {
    part.cleanup =
        () -> {
          throw new IllegalStateException("forbidden");
        };
    assertThat(advance()).isTrue();

    part.blocksDeletion = true;
    assertThatThrownBy(this::advance).hasMessage("forbidden");
    assertThat(events.reasons()).containsExactly("DeletionBlocked");
  }

  private boolean advance() {
    return deletion.advance(new SnapshotBuilder().resource(), requested);
  }
}
