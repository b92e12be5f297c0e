package dev.gpumon.e2e.harness;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.base.kube.Kube;
import io.fabric8.kubernetes.api.model.APIResource;
import io.fabric8.kubernetes.api.model.APIResourceList;
import io.fabric8.kubernetes.client.Client;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.RequestConfigBuilder;
import io.fabric8.kubernetes.client.http.HttpRequest;
import io.fabric8.kubernetes.client.http.HttpResponse;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Sends YAML to the API server as it is written, and returns the server's own reply. Tests use it
 * in place of kubectl, which costs a process for each request. No request is retried.
 */
public final class Api {
  private static final String YAML = "application/yaml";

  /** The server's reply to one request. */
  public record Reply(int code, String body, List<String> warnings) {
    public boolean ok() {
      return code / 100 == 2;
    }

    public JsonNode json() {
      return as(JsonNode.class);
    }

    public <T> T as(Class<T> type) {
      return Kube.SERIALIZATION.unmarshal(body, type);
    }

    /** Why the server refused the request; empty if it did not. */
    public String error() {
      return ok() ? "" : json().path("message").asText(body);
    }

    public Reply orThrow() {
      if (!ok()) {
        throw new IllegalStateException("HTTP " + code + ": " + body);
      }
      return this;
    }
  }

  private final Client client;
  private final Map<String, String> headers;

  Api(KubernetesClient admin) {
    this(
        admin.newClient(
            new RequestConfigBuilder(admin.getConfiguration().getRequestConfig())
                .withRequestRetryBackoffLimit(0)
                .withRequestTimeout(60_000)
                .build()),
        Map.of());
  }

  private Api(Client client, Map<String, String> headers) {
    this.client = client;
    this.headers = headers;
  }

  /** Makes its requests as this user. */
  public Api as(String user) {
    return new Api(client, Map.of("Impersonate-User", user));
  }

  public Reply get(String path) {
    return send(request(path));
  }

  /** The names of the objects that this path lists. */
  public List<String> names(String path) {
    return send(request(path)
            .header("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"))
        .orThrow()
        .json()
        .path("items")
        .valueStream()
        .map(item -> item.at("/metadata/name").asText())
        .toList();
  }

  public Reply post(String path, String yaml) {
    return send(request(path).method("POST", YAML, yaml));
  }

  /** Deletes what the path names, with no grace period. */
  public void delete(String path) {
    send(request(path).method("DELETE", YAML, "gracePeriodSeconds: 0")).orThrow();
  }

  /** Sends a JSON patch, which is written as YAML here. It throws if the server refuses. */
  public void jsonPatch(String path, String yaml) {
    patch(path, "application/json-patch+json", parse("patch: " + yaml).path("patch"));
  }

  /** Sends a merge patch, which is written as YAML here. It throws if the server refuses. */
  public void mergePatch(String path, String yaml) {
    patch(path, "application/merge-patch+json", parse(yaml));
  }

  private void patch(String path, String type, JsonNode patch) {
    send(request(path + "?fieldManager=test").method("PATCH", type, patch.toString())).orThrow();
  }

  /** Applies each document server-side as {@code manager}, and takes fields from other managers. */
  public void apply(String manager, String yaml) {
    for (String document : documents(yaml)) {
      sendApply(document, "fieldManager=" + manager).orThrow();
    }
  }

  /** Asks what the server would make of applying this one object. */
  public Reply dryRunApply(String yaml) {
    return sendApply(yaml, "fieldManager=test&dryRun=All");
  }

  private Reply sendApply(String document, String query) {
    JsonNode object = parse(document);
    String path = collectionOf(object, "default") + "/" + object.at("/metadata/name").asText();
    return send(
        request(path + "?force=true&fieldValidation=Strict&" + query)
            .method("PATCH", "application/apply-patch+yaml", document));
  }

  /** Creates each document, in {@code namespace} unless it names its own. */
  public void create(String namespace, String yaml) {
    for (String document : documents(yaml)) {
      post(collectionOf(parse(document), namespace) + "?fieldValidation=Strict", document)
          .orThrow();
    }
  }

  /** Asks what the server would make of creating this one object. */
  public Reply dryRunCreate(String namespace, String yaml) {
    return post(collectionOf(parse(yaml), namespace) + "?fieldValidation=Strict&dryRun=All", yaml);
  }

  /** Whether RBAC allows this user what the YAML of a review's resourceAttributes describes. */
  public boolean allows(String resourceAttributes) {
    return post(
            "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews?fieldValidation=Strict",
            "spec: {resourceAttributes: " + resourceAttributes + "}")
        .orThrow()
        .json()
        .at("/status/allowed")
        .asBoolean();
  }

  private String collectionOf(JsonNode object, String defaultNamespace) {
    String version = object.path("apiVersion").asText();
    String kind = object.path("kind").asText();
    String prefix = (version.contains("/") ? "/apis/" : "/api/") + version;
    APIResource resource =
        get(prefix).orThrow().as(APIResourceList.class).getResources().stream()
            .filter(each -> each.getKind().equals(kind) && !each.getName().contains("/"))
            .findFirst()
            .orElseThrow(() -> new IllegalStateException(version + " has no kind " + kind));
    String namespace = object.at("/metadata/namespace").asText(defaultNamespace);
    return prefix
        + (resource.getNamespaced() ? "/namespaces/" + namespace : "")
        + "/"
        + resource.getName();
  }

  private HttpRequest.Builder request(String path) {
    HttpRequest.Builder request =
        client
            .getHttpClient()
            .newHttpRequestBuilder()
            .uri(URI.create(client.getMasterUrl().toString()).resolve(path));
    headers.forEach(request::header);
    return request;
  }

  private Reply send(HttpRequest.Builder request) {
    HttpResponse<String> response =
        client.getHttpClient().sendAsync(request.build(), String.class).join();
    return new Reply(response.code(), response.body(), response.headers("Warning"));
  }

  private static List<String> documents(String yaml) {
    return Stream.of(yaml.split("(?m)^---$"))
        .filter(
            document -> document.lines().anyMatch(line -> !line.isBlank() && !line.startsWith("#")))
        .toList();
  }

  private static JsonNode parse(String yaml) {
    // Without the marker, YAML that starts with a brace would be read as JSON.
    return Kube.SERIALIZATION.unmarshal(
        yaml.startsWith("---") ? yaml : "---\n" + yaml, ObjectNode.class);
  }
}
