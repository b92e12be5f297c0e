package dev.gpumon.app.agent;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.RepairRequest;
import dev.gpumon.base.Threads;
import dev.gpumon.fleet.StoredNodeReport;
import dev.gpumon.node.StubApiServer;
import dev.gpumon.node.StubApiServer.Request;
import dev.gpumon.testing.ReportBuilder;
import dev.gpumon.testing.Scene;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class NodeReportClientTest {
  private static final NodeStatus STATUS = new ReportBuilder().set("agentPod", "agent").build();
  private static final String OF_ANOTHER_VERSION = "{coverage: {level: 3}, gpuCount: many}";

  private final List<Request> writes = new CopyOnWriteArrayList<>();
  private StubApiServer server;
  private NodeReportClient report;

  @AfterEach
  void stop() {
    report.close();
    server.close();
  }

  @Test
  void aMissingReportIsCreatedWithItsNodeAsOwner() throws Exception {
    start();
    report.write(STATUS, "node-uid");

    assertThat(requests()).containsExactly("POST ", "PUT /node/status");
    assertThat(writes.get(0).body().at("/metadata/ownerReferences/0/uid").asText())
        .isEqualTo("node-uid");
    assertThat(writes.get(1).body().at("/metadata/resourceVersion").asText()).isEqualTo("8");
    assertThat(StoredNodeReport.of("node", writes.get(1).body().get("status")).status())
        .isEqualTo(STATUS);
  }

  @Test
  void aRestoredReportOfAnotherVersionGetsItsOwnerAndIsReplaced() throws Exception {
    start(
        "{metadata: {name: node, resourceVersion: '7', annotations: {gpumon.dev/repair: '{\"id\":"
            + " \"r\"}'}}, status: "
            + OF_ANOTHER_VERSION
            + "}");
    assertThat(report.status()).isEmpty();
    assertThat(report.isUpToDate(STATUS)).isFalse();
    assertThat(report.repair().map(RepairRequest::id)).contains("r");

    report.write(STATUS, "node-uid");

    assertThat(requests()).containsExactly("PUT /node", "PUT /node/status");
    assertThat(writes.get(0).body().get("metadata").toString())
        .contains("node-uid", "gpumon.dev/repair", "\"resourceVersion\":\"7\"");
  }

  @Test
  void anOwnedReportTakesOneRequest() throws Exception {
    start(
        "{metadata: {name: node, resourceVersion: '7', ownerReferences: [{uid: node-uid}],"
            + " managedFields: [{manager: a}]}}");
    report.write(STATUS, "node-uid");

    assertThat(requests()).containsExactly("PUT /node/status");
    assertThat(writes.get(0).body().get("metadata").has("managedFields")).isFalse();
  }

  private List<String> requests() {
    return writes.stream()
        .map(each -> each.method() + " " + each.path().replaceFirst(".*/gpunodereports", ""))
        .toList();
  }

  /** Every write is answered with a status that this version cannot bind. */
  private void start(String... stored) throws Exception {
    server =
        new StubApiServer(
            request -> {
              if (request.method().equals("GET") && request.path().endsWith("/gpunodereports")) {
                return StubApiServer.list(stored);
              }
              writes.add(request);
              ObjectNode answer = request.body().deepCopy();
              answer.withObject("/metadata").put("resourceVersion", "8");
              return answer.set("status", Scene.yaml(OF_ANOTHER_VERSION));
            });
    report = new NodeReportClient(server.client, "node", Clock.systemUTC(), () -> {});
    assertThat(Threads.await(Duration.ofSeconds(30), report::hasSynced)).isTrue();
  }
}
