package dev.gpumon.fleet;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.testing.OnMockServer;
import dev.gpumon.testing.Scene;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StoredNodeReportTest extends OnMockServer {
  private static final String WHOLE =
      """
      {metadata: {name: n}, status: {agentPod: p, coverage: Full, blindSpots: [], gpuCount: 1, illegalProcessCount: 1,
        gpus: [{index: 0, uuid: g, model: m, driverVersion: v, memoryBytes: 1}],
        illegalProcesses: [&p {id: a, pid: 1, name: n, gpuUuid: g, gpuIndex: 0, gpuInstance: 1, owner: o, reason: r, message: m, fix: f,
          firstSeen: '2027-01-01T00:00:00Z', lastSeen: '2027-01-01T00:00:00Z'}],
        endedProcesses: [*p], health: [{check: Xid, result: pass, reason: r}],
        xids: [{kind: Xid, code: 1, pciAddress: a, action: None, count: 1, lastSeen: '2027-01-01T00:00:00Z', pods: [], boots: 1, bootId: b, sequence: 1}],
        exporter: {pod: e, result: Serving, message: m, lastServed: {configMap: c, podCreated: '2027-01-01T00:00:00Z'}}}}
      """;

  @Test
  void everyNumberAndTimeThatIsOutOfRangeIsNamed() {
    List<String> pointers = new ArrayList<>();
    collect("", Scene.yaml(WHOLE), pointers);

    assertThat(pointers)
        .hasSizeGreaterThan(18)
        .allSatisfy(
            pointer -> {
              boolean number = Scene.yaml(WHOLE).at(pointer).isNumber();
              for (String value :
                  number
                      ? List.of(pointer.endsWith("sequence") ? "x" : "-5", "99999999999999999999")
                      : List.of("yesterday", "'+999999999-01-01T00:00:00Z'")) {
                assertThat(with(pointer, value).error())
                    .as(value)
                    .contains(pointer.replaceFirst(".*/", ""));
              }
            });
  }

  @ParameterizedTest
  @CsvSource({
    "/status/illegalProcessCount, 0",
    "/status/illegalProcessCount, null",
    "/status/illegalProcessCount, 2147483647",
    "/status/gpuCount, 2147483647",
    "/status/illegalProcesses/0/owner, null",
    "/status/illegalProcesses, 3",
    "/status/blindSpots, '[{source: a, message: b}]'"
  })
  void aReportThatContradictsItselfIsInvalid(String pointer, String value) {
    StoredNodeReport report = with(pointer, value);

    assertThat(report.status()).isNull();
    assertThat(report.error()).startsWith("status.");
  }

  @ParameterizedTest
  @CsvSource({
    "/status/coverage, PARTIAL",
    "/status/health/0/result, PARTIAL",
    "/status/exporter/result, FULL",
    "/status/newField, FULL"
  })
  void whatANewerAgentFoundStillStands(String pointer, NodeStatus.Coverage coverage) {
    NodeStatus status = with(pointer, "Novel").status();

    assertThat(status.coverage()).isEqualTo(coverage);
    assertThat(status.illegalProcesses()).hasSize(1);
  }

  @Test
  void anExemptionMayHaveTheNameOfAnyField() {
    assertThat(
            with("/status/exemptProcesses", "{time: 1, since: 2, status: 3}")
                .status()
                .exemptProcesses())
        .containsOnlyKeys("time", "since", "status");
  }

  @Test
  void oneNodesTextCannotFillTheClustersStatus() {
    assertThat(
            with("/status/illegalProcesses/0/owner", "x".repeat(100_000))
                .status()
                .illegalProcesses()
                .get(0)
                .owner())
        .hasSize(1000);
  }

  @Test
  void theOperatorSkipsTheFieldsThatOnlyCommandsRead() {
    JsonNode report = Scene.yaml(WHOLE);
    report.withObjectProperty("status").put("visibleDevices", "not an object");
    String list = "{\"items\": [" + report + "]}";
    server.expect().withPath(StoredNodeReport.PATH + "?limit=500").andReturn(200, list).always();

    assertThat(StoredNodeReport.WHOLE.list(client).get(0).error())
        .startsWith("status.visibleDevices");
    assertThat(StoredNodeReport.ESSENTIALS.list(client).get(0).status().illegalProcesses())
        .hasSize(1);
  }

  @ParameterizedTest
  @CsvSource({
    "/status/illegalProcesses/0/pid, -5, status.illegalProcesses[0].pid is negative",
    "/status/illegalProcesses/0/pid, 4294967295, status.illegalProcesses[0].pid: the number is too"
        + " large",
    "/status/exporter/lastServed/podCreated, soon, status.exporter.lastServed.podCreated is not a"
        + " time",
    "/status/coverage, null, status.coverage is missing"
  })
  void anErrorNamesThePathOfItsField(String pointer, String value, String error) {
    assertThat(with(pointer, value).error()).isEqualTo(error);
  }

  private static void collect(String pointer, JsonNode value, List<String> pointers) {
    value.forEachEntry((name, child) -> collect(pointer + "/" + name, child, pointers));
    if (value.isArray() && !value.isEmpty()) {
      collect(pointer + "/0", value.get(0), pointers);
    } else if (value.isNumber() || value.asText().startsWith("2027")) {
      pointers.add(pointer);
    }
  }

  private static StoredNodeReport with(String pointer, String value) {
    JsonNode report = Scene.yaml(WHOLE);
    int slash = pointer.lastIndexOf('/');
    ((ObjectNode) report.at(pointer.substring(0, slash)))
        .set(pointer.substring(slash + 1), Scene.yaml("{a: " + value + "}").get("a"));
    return StoredNodeReport.of("n", report.get("status"));
  }
}
