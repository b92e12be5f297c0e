package dev.gpumon.illegal.operator;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.reconcile.Events;
import io.fabric8.kubernetes.api.model.ObjectReference;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class EventPublisherTest {
  private final Set<String> stored = new HashSet<>();
  private Instant now = Instant.parse("2027-01-01T00:00:00Z");
  private int failures;
  private int warnings;
  private EventPublisher announcer = restarted();

  @Test
  void findingsThatHaveTheirEventsCostNothingAfterARestart() {
    announce("a", findings(300, 0));
    announcer = restarted();
    announcer.inherit("a", findings(300, 0).stream().map(IllegalProcess::firstSeen));
    announce("a", findings(300, 0));

    assertThat(announce("b", findings(300, 1))).isEmpty();
    assertThat(stored).hasSize(600);
    assertThat(warnings).isZero();
  }

  @Test
  void aBacklogIsWorkedOffAndNeverKeepsANewFindingWaiting() {
    assertThat(announce("a", findings(550, 0))).contains(Duration.ofMinutes(5));
    assertThat(stored).hasSize(300);
    assertThat(warnings).isEqualTo(1);

    now = now.plusSeconds(300);
    assertThat(announce("a", findings(550, 0))).isPresent();
    assertThat(announce("b", findings(1, 5))).isEmpty();
    assertThat(stored).hasSize(501);

    now = now.plusSeconds(300);
    assertThat(announce("a", findings(550, 0))).isEmpty();
    assertThat(stored).hasSize(551);
  }

  @Test
  void aFailedWriteIsMadeAgain() {
    failures = 1;
    assertThatThrownBy(() -> announce("a", findings(2, 0)))
        .isInstanceOf(KubernetesClientException.class);

    announce("a", findings(2, 0));
    assertThat(stored).hasSize(2);
  }

  @Test
  void aTenantsEventDoesNotNameTheHolder() {
    var finding =
        new IllegalProcess(
            "id",
            1,
            "n",
            "g",
            0,
            null,
            "Pod ml/a",
            "ml",
            "a",
            "uid",
            null,
            "r",
            "m",
            "f",
            "secret/project",
            "2027-01-01T00:00:00Z",
            null);
    assertThat(PendingEvent.of("node", finding, new ObjectReference()).message())
        .contains("granted to another pod")
        .doesNotContain("secret");
  }

  private EventPublisher restarted() {
    return new EventPublisher(
        (subject, key, reason, message) -> {
          if (failures-- > 0) {
            throw new KubernetesClientException("500");
          }
          return stored.add(key) ? Events.Fate.CREATED : Events.Fate.EXISTED;
        },
        new EventBudget(() -> now, end -> warnings++));
  }

  private Optional<Duration> announce(String node, List<IllegalProcess> findings) {
    return announcer.announce(
        node,
        findings.stream()
            .map(finding -> PendingEvent.of(node, finding, new ObjectReference()))
            .toList());
  }

  private static List<IllegalProcess> findings(int count, int minute) {
    return IntStream.range(0, count)
        .mapToObj(
            i ->
                new IllegalProcess(
                    "id" + i,
                    i,
                    "n",
                    "g",
                    0,
                    null,
                    "o",
                    null,
                    null,
                    null,
                    null,
                    "r",
                    "m",
                    "f",
                    null,
                    "2027-01-01T00:0" + minute + ":00Z",
                    null))
        .toList();
  }
}
