package dev.gpumon.illegal.operator;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.reconcile.EventBudget;
import dev.gpumon.reconcile.EventReason;
import dev.gpumon.reconcile.ManualClock;
import dev.gpumon.reconcile.RecordedEvents;
import dev.gpumon.testing.Reports;
import io.fabric8.kubernetes.api.model.ObjectReference;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class EventPublisherTest {
  private final RecordedEvents events = new RecordedEvents();
  private final ManualClock clock = new ManualClock();
  private int warnings;
  private EventPublisher publisher = restarted();

  @Test
  void findingsThatHaveTheirEventsCostNothingAfterARestart() {
    publish("a", pending(300, 0));
    publisher = restarted();
    publisher.markAsBacklog("a", pending(300, 0).stream().map(PendingEvent::since));
    publish("a", pending(300, 0));

    assertThat(publish("b", pending(300, 1))).isEmpty();
    assertThat(events.all()).hasSize(600);
    assertThat(warnings).isZero();
  }

  @Test
  void aBacklogIsWorkedOffAndNeverKeepsANewFindingWaiting() {
    assertThat(publish("a", pending(550, 0))).contains(Duration.ofMinutes(5));
    assertThat(events.all()).hasSize(300);
    assertThat(warnings).isEqualTo(1);

    clock.advanceSeconds(300);
    assertThat(publish("a", pending(550, 0))).isPresent();
    assertThat(publish("b", pending(1, 5))).isEmpty();
    assertThat(events.all()).hasSize(501);

    clock.advanceSeconds(300);
    assertThat(publish("a", pending(550, 0))).isEmpty();
    assertThat(events.all()).hasSize(551);
  }

  @Test
  void aFailedWriteIsMadeAgain() {
    events.failOnce();
    assertThatThrownBy(() -> publish("a", pending(2, 0)))
        .isInstanceOf(KubernetesClientException.class);

    publish("a", pending(2, 0));
    assertThat(events.all()).hasSize(2);
  }

  @Test
  void aTenantsEventDoesNotNameTheHolder() {
    IllegalProcess finding = Reports.finding(0, "ml", "secret/project");

    assertThat(PendingEvent.forFinding("node", finding, new ObjectReference()).message())
        .contains("granted to another pod")
        .doesNotContain("secret");
  }

  private EventPublisher restarted() {
    return new EventPublisher(events, new EventBudget(clock, end -> warnings++));
  }

  private Optional<Duration> publish(String node, List<PendingEvent> pending) {
    return publisher.publish(node, pending);
  }

  /** Returns Events for findings that began in this minute. */
  private static List<PendingEvent> pending(int count, int minute) {
    String since = "2027-01-01T00:0" + minute + ":00Z";
    return IntStream.range(0, count)
        .mapToObj(
            i ->
                new PendingEvent(
                    since + "/" + i,
                    since,
                    new ObjectReference(),
                    EventReason.IllegalGpuProcess,
                    "m"))
        .toList();
  }
}
