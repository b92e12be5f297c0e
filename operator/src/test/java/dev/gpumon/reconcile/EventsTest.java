package dev.gpumon.reconcile;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.testing.OnMockServer;
import io.fabric8.kubernetes.api.model.ObjectReference;
import java.time.Clock;
import java.util.concurrent.atomic.AtomicInteger;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Test;

class EventsTest extends OnMockServer {
  @Test
  void anEventOfOurOwnOutlastsErrorsOfTheServer() throws InterruptedException {
    String path = "/api/v1/namespaces/default/events";
    server.expect().post().withPath(path).andReturn(500, "no").once();
    server.expect().post().withPath(path).andReturn(201, "{}").always();
    var writes = new AtomicInteger();

    try (var events = new Events(client, Clock.systemUTC(), writes::incrementAndGet, false)) {
      events.raiseStall(new ObjectReference(), "RolledBack", "it crashed");

      Awaitility.await().until(() -> writes.get() == 1);
    }
    assertThat(server.getRequestCount()).isEqualTo(2);
    assertThat(server.getLastRequest().getUtf8Body()).contains("RolledBack");
  }
}
