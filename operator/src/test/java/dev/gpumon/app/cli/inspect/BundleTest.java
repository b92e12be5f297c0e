package dev.gpumon.app.cli.inspect;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.testing.OnMockServer;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Which fields of the cluster's objects reach a bundle. */
class BundleTest extends OnMockServer {
  private static final String PODS = "/api/v1/namespaces/gpumon/pods";

  @BeforeEach
  void serveAnAgentThatHasRestarted() {
    serve(
        PODS + "?labelSelector=app.kubernetes.io%2Fname%3Dgpumon&limit=500",
        """
        {"items": [{
          "metadata": {"name": "agent-1", "labels": {"gpumon.dev/component": "agent"},
                       "annotations": {"applied": "hunter2"}},
          "spec": {"nodeName": "boreas",
                   "containers": [{"name": "agent", "image": "gpumon:1", "args": ["hunter2"],
                                   "env": [{"name": "TOKEN", "value": "hunter2"}]}]},
          "status": {"conditions": [{"type": "Ready", "status": "True"}],
                     "containerStatuses": [{"name": "agent", "restartCount": 1, "lastState":
                       {"terminated": {"reason": "OOMKilled", "exitCode": 137, "message": "hunter2"}}}]}}]}
        """);
    serve(PODS + "/agent-1/log?tailLines=2000&previous=false", "Picked up X: hunter2\nstarted\n");
    serve(PODS + "/agent-1/log?tailLines=2000&previous=true", "ended\n");
    serve(
        "/apis/gpumon.dev/v1alpha1/gpumonitorings?limit=500",
        """
        {"items": [{"spec": {"forwarding": {"url": "https://me:hunter2@store/write?key=hunter2"}}}]}
        """);
    serve(
        "/api/v1/namespaces/gpumon/events?limit=500",
        """
        {"items": [{"reason": "Killing", "message": "Stopped what plover ran"}]}
        """);
    serve("/api/v1/events?fieldSelector=source%3Dgpumon-operator&limit=500", "{\"items\": []}");
    serve("/api/v1/namespaces?limit=500", "{\"items\": []}");
    serve("/api/v1/nodes?limit=500", "{\"items\": []}");
    serve("/version", "{\"gitVersion\": \"v1.33.0\"}");
  }

  private void serve(String path, String body) {
    server.expect().withPath(path).andReturn(200, body).always();
  }

  @Test
  void bundleHasBothLogsButNoEnvironmentCommandLineOrToken() {
    Map<String, String> files = Bundle.collect(client, "gpumon", null, false).files();
    assertThat(files)
        .containsEntry("logs/agent-1.log", "started\n")
        .containsEntry("logs/agent-1.previous.log", "ended\n");
    assertThat(files.get("pods.json")).contains("OOMKilled", "boreas").doesNotContain("null");
    assertThat(files.get("gpumonitoring.json")).contains("\"https://store/write\"");
    assertThat(files.get("events.json")).contains("plover");
    assertThat(files.toString()).doesNotContain("hunter2");
  }

  @Test
  void listThatCannotBeReadCostsOnlyItsOwnFile() {
    Bundle.Contents bundle = Bundle.collect(client, "gpumon", null, false);
    assertThat(bundle.missing()).contains("daemonsets").doesNotContain("pods", "events");
    assertThat(bundle.files().get("missing.json")).contains("daemonsets");
  }

  @Test
  void redactedBundleHasNoLogsAndNoMessagesOfEvents() {
    assertThat(Bundle.collect(client, "gpumon", null, true).files().toString())
        .contains("Killing", "OOMKilled")
        .doesNotContain("logs/", "plover", "boreas");
  }
}
