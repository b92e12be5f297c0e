package dev.gpumon.reconcile;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gpumon.base.input.BadInputException;
import dev.gpumon.reconcile.Part.Schedule;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.awaitility.core.ThrowingRunnable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class PartRunnerTest {
  private static final Duration MOMENT = Duration.ofMillis(5);
  private static final PartReport REPORT =
      PartReport.of(new ConditionUpdate("A", true, "Fine", ""));

  private final ManualClock clock = new ManualClock();
  private final AtomicInteger reconciles = new AtomicInteger();
  private final Snapshot snapshot = new SnapshotBuilder().build();
  private final CompletableFuture<PartReport> hang = new CompletableFuture<>();
  private FakePart part;
  private PartRunner runner;

  @AfterEach
  void stop() {
    hang.complete(REPORT);
    runner.close();
  }

  @Test
  void whatAPartThrowsBecomesItsResult() {
    start(Schedule.EACH_RECONCILE, Duration.ofMinutes(1));
    part.pass =
        () -> {
          throw new BadInputException("a typo");
        };
    assertThat(run()).isEqualTo(new Result.Invalid<>("a typo"));

    part.pass = () -> new Result.Failed<PartReport>("no watch").get();
    assertThat(run()).isEqualTo(new Result.Failed<>("no watch"));

    part.pass = () -> REPORT;
    assertThat(run().known()).contains(REPORT);
  }

  @Test
  void aLatePartFailsAtTheTimeoutIsNotStartedTwiceAndAsksForAReconcileWhenItEnds() {
    start(Schedule.EACH_RECONCILE, Duration.ofSeconds(1));
    part.pass = hang::join;
    var late = new Result.Failed<>("the test part has waited over 1 s for the API server");

    assertThat(run()).isEqualTo(late);
    assertThat(runner.run(snapshot)).isCompletedWithValueMatching(late::equals);
    assertThat(reconciles).hasValue(0);

    hang.complete(REPORT);
    eventually(() -> assertThat(reconciles).hasValue(1));
    assertThat(part.passes).hasValue(1);
    assertThat(run().known()).contains(REPORT);
  }

  @Test
  void theResultOfABackgroundPartCountsUntilItIsTooOld() {
    start(Schedule.BACKGROUND, MOMENT);
    var hanging = new AtomicBoolean();
    part.pass = () -> REPORT;
    eventually(() -> assertThat(run().known()).contains(REPORT));
    part.pass =
        () -> {
          hanging.set(true);
          return hang.join();
        };
    eventually(() -> assertThat(hanging).isTrue());

    clock.advanceSeconds(599);
    assertThat(run().known()).contains(REPORT);
    clock.advanceSeconds(1);
    assertThat(run()).isEqualTo(new Result.Failed<>("no pass has ended for 10m"));

    hang.complete(REPORT);
    eventually(() -> assertThat(run().known()).contains(REPORT));
  }

  @Test
  void anErrorInABackgroundPassIsAFailureAndTheNextPassRuns() {
    start(Schedule.BACKGROUND, MOMENT);
    part.pass =
        () -> {
          throw new StackOverflowError("too deep");
        };
    eventually(() -> assertThat(run()).isEqualTo(new Result.Failed<>("too deep")));

    part.pass = () -> REPORT;
    eventually(() -> assertThat(run().known()).contains(REPORT));
    eventually(() -> assertThat(reconciles).hasValue(2));
  }

  @Test
  void aBackgroundPartIsUnknownAtOnceWhenTheFleetIs() {
    start(Schedule.BACKGROUND, MOMENT);
    eventually(() -> assertThat(run().known()).isPresent());

    assertThat(runner.run(new SnapshotBuilder().buildWithFailedReports("no watch")).join())
        .isEqualTo(new Result.Failed<>("no watch"));
  }

  @Test
  void aWorkerRunsWhileTheFleetIsNotKnown() {
    start(Schedule.WORKER, MOMENT);

    var unused = runner.run(new SnapshotBuilder().buildWithFailedReports("no watch"));

    eventually(() -> assertThat(part.passes).hasValueGreaterThan(1));
  }

  @Test
  void aBackgroundCleanupIsNotWaitedForAndIsRepeatedUntilItIsDone() {
    start(Schedule.WORKER, MOMENT);
    var calls = new AtomicInteger();
    part.cleanup =
        () -> {
          hang.join();
          return calls.incrementAndGet() < 3 ? Cleanup.BUSY : Cleanup.DONE;
        };
    assertThat(runner.cleanUp(snapshot.resource()).join()).isInstanceOf(Result.Starting.class);

    hang.complete(REPORT);
    eventually(
        () ->
            assertThat(runner.cleanUp(snapshot.resource()).join().known()).contains(Cleanup.DONE));
    assertThat(runner.cleanUp(snapshot.resource()).join().known()).contains(Cleanup.DONE);
    assertThat(calls).hasValue(3);
  }

  private void start(Schedule schedule, Duration timeout) {
    part = new FakePart("test", schedule);
    var limits = new PartRunner.Limits(timeout, Duration.ofMinutes(10), MOMENT, MOMENT);
    runner = new PartRunner(part, limits, clock, reconciles::incrementAndGet);
  }

  private Result<PartReport> run() {
    return runner.run(snapshot).join();
  }

  private static void eventually(ThrowingRunnable assertion) {
    await().pollInSameThread().pollInterval(MOMENT).untilAsserted(assertion);
  }
}
