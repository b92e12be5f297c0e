package dev.gpumon.health.operator;

import dev.gpumon.testing.OnMockServer;
import dev.gpumon.testing.Scene;
import io.fabric8.mockwebserver.http.RecordedRequest;
import java.util.ArrayList;
import java.util.List;

/**
 * A mock API server that serves Nodes as a test describes them, and records the patches to them.
 */
abstract class OnMockNodes extends OnMockServer {
  static final String UNMARKED = "";
  static final String HEALTHY = "status: {conditions: [{type: GpuHealthy, status: 'True'}]}";

  /** The path of a patch below /api/v1/nodes/, and its body. */
  record Patch(String path, String body) {}

  private int taken;

  /** Serves a Node. {@code fields} is YAML for all but its metadata. */
  void serveNode(String name, String fields) {
    serveNode(name, null, fields);
  }

  /** Serves a Node whose field spec.unschedulable belongs to this manager. */
  void serveNode(String name, String cordonOwner, String fields) {
    serveList("fieldSelector=metadata.name%3D" + name + "&", node(name, cordonOwner, fields));
  }

  void serveCordoned(String... nodes) {
    serveList("fieldSelector=spec.unschedulable%3Dtrue&", nodes);
  }

  void serveList(String query, String... nodes) {
    String list = Scene.yaml("{metadata: {}, items: " + List.of(nodes) + "}").toString();
    server
        .expect()
        .get()
        .withPath("/api/v1/nodes?" + query + "limit=500")
        .andReturn(200, list)
        .always();
  }

  static String node(String name, String cordonOwner, String fields) {
    String managed =
        cordonOwner == null
            ? ""
            : "{manager: " + cordonOwner + ", fieldsV1: {'f:spec': {'f:unschedulable': {}}}}";
    return "{metadata: {name: %s, resourceVersion: '1', managedFields: [%s]}, spec: {unschedulable: %s}, %s}"
        .formatted(name, managed, cordonOwner != null, fields);
  }

  void acceptPatches(String name) {
    answerPatches(
        name,
        200,
        "{\"apiVersion\": \"v1\", \"kind\": \"Node\", \"metadata\": {\"resourceVersion\": \"2\"}}");
  }

  void answerPatches(String name, int code, Object body) {
    for (String path :
        List.of(
            "?fieldManager=gpumon-operator&force=true",
            "?fieldManager=gpumon-operator",
            "?fieldManager=gpumon-hold&force=true",
            "/status?fieldManager=gpumon-operator")) {
      server
          .expect()
          .patch()
          .withPath("/api/v1/nodes/" + name + path)
          .andReturn(code, body)
          .always();
    }
  }

  /** Returns the patches that have come since the last call. */
  List<Patch> takePatches() throws InterruptedException {
    List<Patch> patches = new ArrayList<>();
    for (; taken < server.getRequestCount(); taken++) {
      RecordedRequest request = server.takeRequest();
      if (request.getMethod().equals("PATCH")) {
        patches.add(
            new Patch(request.getPath().replace("/api/v1/nodes/", ""), request.getUtf8Body()));
      }
    }
    return patches;
  }
}
