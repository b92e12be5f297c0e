package dev.gpumon.e2e.harness;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.kube.Kube;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The etcd of a {@link ControlPlane}. A reset deletes objects here and not through the API server,
 * so that no finalizer, webhook or namespace controller can delay it. The API server sees these
 * deletions through its watches.
 */
final class Etcd {
  private static final String FIRST_KEY = "/registry/";
  private static final String AFTER_LAST_KEY = "/registry0";

  private final String address = "127.0.0.1:" + Programs.freePort();

  Etcd(Programs programs) {
    String peer = "http://127.0.0.1:" + Programs.freePort();
    programs.start(
        "etcd",
        List.of(
            Programs.tool("etcd"),
            "--data-dir=" + programs.dir().resolve("etcd"),
            "--unsafe-no-fsync",
            "--listen-client-urls=" + url(),
            "--advertise-client-urls=" + url(),
            "--listen-peer-urls=" + peer,
            "--initial-advertise-peer-urls=" + peer,
            "--initial-cluster=default=" + peer));
  }

  String url() {
    return "http://" + address;
  }

  /** The keys of all Kubernetes objects, in order. */
  List<String> keys() {
    return call("range", FIRST_KEY, AFTER_LAST_KEY, ", \"keys_only\": true")
        .path("kvs")
        .valueStream()
        .map(entry -> new String(Base64.getDecoder().decode(entry.path("key").asText()), UTF_8))
        .toList();
  }

  /** Stores JSON objects under their keys, such as pods/default/a. At most 128 fit in a call. */
  void put(Map<String, String> objects) {
    String request =
        objects.entrySet().stream()
            .map(
                each ->
                    "{\"request_put\": {\"key\": \"%s\", \"value\": \"%s\"}}"
                        .formatted(base64(FIRST_KEY + each.getKey()), base64(each.getValue())))
            .collect(joining(",", "{\"success\": [", "]}"));
    var unused =
        Http.post(
            address, "/v3/kv/txn", request.getBytes(UTF_8), "Content-Type", "application/json");
  }

  /** Deletes every other object, with one request for each run of neighbouring keys. */
  void deleteAllBut(Set<String> kept) {
    List<String> keys = new ArrayList<>(keys());
    keys.add(AFTER_LAST_KEY);
    String start = null;
    for (String key : keys) {
      boolean stays = kept.contains(key) || key.equals(AFTER_LAST_KEY);
      if (stays && start != null) {
        var unused = call("deleterange", start, key, "");
        start = null;
      } else if (!stays && start == null) {
        start = key;
      }
    }
  }

  private JsonNode call(String method, String from, String until, String moreFields) {
    String request =
        "{\"key\": \"%s\", \"range_end\": \"%s\"%s}"
            .formatted(base64(from), base64(until), moreFields);
    return Kube.SERIALIZATION.unmarshal(
        Http.post(
            address,
            "/v3/kv/" + method,
            request.getBytes(UTF_8),
            "Content-Type",
            "application/json"),
        JsonNode.class);
  }

  private static String base64(String key) {
    return Base64.getEncoder().encodeToString(key.getBytes(UTF_8));
  }
}
