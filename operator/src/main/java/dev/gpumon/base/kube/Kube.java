package dev.gpumon.base.kube;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.Documents;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.OwnerReferenceBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.Status;
import io.fabric8.kubernetes.api.model.StatusDetails;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import io.fabric8.kubernetes.client.http.HttpClient;
import io.fabric8.kubernetes.client.http.HttpResponse;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.time.Instant;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** How every command talks to the API server. */
public final class Kube {
  public static final KubernetesSerialization SERIALIZATION = serialization();

  private Kube() {}

  /** Ignores unknown fields, which a newer server may send. */
  private static KubernetesSerialization serialization() {
    var serialization =
        new KubernetesSerialization(
            new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES), false) {
          @Override
          public <T> String asYaml(T object) {
            return YamlWriter.write(convertValue(object, Object.class));
          }
        };
    // A watch learns that it has expired from a Status; without this it would retry for ever.
    serialization.registerKubernetesResource("v1", "Status", Status.class);
    return serialization;
  }

  /** Server-side apply under a field manager. */
  public static PatchContext apply(String manager, boolean force) {
    return new PatchContext.Builder()
        .withPatchType(PatchType.SERVER_SIDE_APPLY)
        .withFieldManager(manager)
        .withForce(force)
        .build();
  }

  /** Starts an informer that keeps trying, also while the API server is down at the start. */
  public static <T extends HasMetadata> SharedIndexInformer<T> startWatching(
      SharedIndexInformer<T> informer, String what, Runnable onChange) {
    informer.exceptionHandler(
        (started, failure) -> {
          LoggerFactory.getLogger(Kube.class)
              .warn("cannot watch {}: {}", what, Text.cause(failure));
          return true;
        });
    informer.addEventHandler(
        new ResourceEventHandler<T>() {
          @Override
          public void onAdd(T object) {
            onChange.run();
          }

          @Override
          public void onUpdate(T before, T after) {
            onChange.run();
          }

          @Override
          public void onDelete(T object, boolean missed) {
            onChange.run();
          }

          @Override
          public void onNothing() {
            onChange.run();
          }
        });
    var unused = informer.start();
    return informer;
  }

  public static OwnerReference ownerReference(HasMetadata owner) {
    return new OwnerReferenceBuilder()
        .withApiVersion(owner.getApiVersion())
        .withKind(owner.getKind())
        .withName(owner.getMetadata().getName())
        .withUid(owner.getMetadata().getUid())
        .build();
  }

  /** Whether the pod is Ready and not on its way out. */
  public static boolean isReady(Pod pod) {
    return pod.getMetadata().getDeletionTimestamp() == null
        && pod.getStatus() != null
        && pod.getStatus().getConditions().stream()
            .anyMatch(
                condition ->
                    "Ready".equals(condition.getType()) && "True".equals(condition.getStatus()));
  }

  /** The same, of a pod as JSON. */
  public static boolean isReady(JsonNode pod) {
    return !pod.at("/metadata/deletionTimestamp").isTextual()
        && condition(pod, "Ready").path("status").asText().equals("True");
  }

  /** Whether a write failed because its namespace is deleted, or is being so. */
  public static boolean namespaceIsGone(KubernetesClientException refusal) {
    StatusDetails details = refusal.getStatus() == null ? null : refusal.getStatus().getDetails();
    return details != null
        && ((refusal.getCode() == 404 && "namespaces".equals(details.getKind()))
            || details.getCauses().stream()
                .anyMatch(cause -> "NamespaceTerminating".equals(cause.getReason())));
  }

  /** A map of labels or the like. */
  public static Map<String, String> texts(JsonNode map) {
    return map.propertyStream()
        .collect(
            Collectors.toUnmodifiableMap(Map.Entry::getKey, entry -> entry.getValue().asText()));
  }

  /** The number that a quantity stands for. Throws {@link IllegalArgumentException}. */
  public static double amount(String quantity) {
    try {
      // A long exponent would be worked out digit by digit.
      return quantity.matches("[-+]?[0-9.]+[eE][-+]?[0-9]+")
          ? Double.parseDouble(quantity)
          : new Quantity(quantity).getNumericalAmount().doubleValue();
    } catch (ArithmeticException e) {
      throw new IllegalArgumentException("not a quantity", e);
    }
  }

  /** The same, of a text that anyone may have written. */
  public static double amountOrZero(String quantity) {
    try {
      double amount = amount(quantity);
      return Double.isFinite(amount) ? Math.max(0, amount) : 0;
    } catch (IllegalArgumentException e) {
      return 0;
    }
  }

  /** A missing node if the object has no such condition. */
  public static JsonNode condition(JsonNode object, String type) {
    return object
        .at("/status/conditions")
        .valueStream()
        .filter(condition -> condition.path("type").asText().equals(type))
        .findFirst()
        .orElse(MissingNode.getInstance());
  }

  /**
   * Writes an object without binding the answer. A PATCH is a server-side apply. Throws unless the
   * server takes it.
   */
  public static void send(KubernetesClient client, String method, String path, JsonNode object) {
    send(
        client,
        method,
        path,
        method.equals("PATCH") ? "application/apply-patch+yaml" : "application/json",
        object.toString());
  }

  /** The same for a JSON merge patch. */
  public static void mergePatch(KubernetesClient client, String path, Map<String, ?> patch) {
    send(client, "PATCH", path, "application/merge-patch+json", SERIALIZATION.asJson(patch));
  }

  private static void send(
      KubernetesClient client, String method, String path, String type, String body) {
    HttpClient http = client.getHttpClient();
    HttpResponse<String> answer =
        await(
            http.sendAsync(
                http.newHttpRequestBuilder()
                    .uri(url(client, path))
                    .timeout(30, TimeUnit.SECONDS)
                    .method(method, type, body)
                    .build(),
                String.class));
    if (!answer.isSuccessful()) {
      throw new KubernetesClientException(
          refusal(answer.code(), requireNonNullElse(answer.body(), "").getBytes(UTF_8)),
          answer.code(),
          null);
    }
  }

  /** What the API server's clock says. */
  public static Instant serverTime(KubernetesClient client) {
    HttpClient http = client.getHttpClient();
    String date =
        await(
                http.sendAsync(
                    http.newHttpRequestBuilder()
                        .uri(url(client, "/version"))
                        .timeout(10, TimeUnit.SECONDS)
                        .build(),
                    String.class))
            .header("Date");
    return ZonedDateTime.parse(
            requireNonNull(date, "the API server's answer has no date"),
            DateTimeFormatter.RFC_1123_DATE_TIME)
        .toInstant();
  }

  private static <T> T await(CompletableFuture<T> answer) {
    try {
      return answer.join();
    } catch (CompletionException e) {
      throw new KubernetesClientException(Text.cause(e), e);
    }
  }

  /** The message of an answer that is no success. */
  static String refusal(int code, byte[] body) {
    try {
      return Documents.JSON.readTree(body).path("message").asText("HTTP " + code);
    } catch (IOException e) {
      return "HTTP " + code;
    }
  }

  public static String url(KubernetesClient client, String path) {
    return client.getMasterUrl().toString().replaceFirst("/$", "") + path;
  }

  /** Of a core kind in this namespace, or with null in all. */
  public static String path(@Nullable String namespace, String plural) {
    return "/api/v1/" + (namespace == null ? "" : "namespaces/" + namespace + "/") + plural;
  }

  /** Empty unless it is a time, with a year of four digits. */
  public static Optional<Instant> time(JsonNode text) {
    try {
      return text.isTextual() && text.asText().indexOf('-') == 4
          ? Optional.of(Instant.parse(text.asText()))
          : Optional.empty();
    } catch (DateTimeParseException e) {
      return Optional.empty();
    }
  }

  /** A time as Kubernetes writes it. */
  public static String timestamp(Instant time) {
    return time.truncatedTo(ChronoUnit.SECONDS).toString();
  }
}
