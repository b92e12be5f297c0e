package dev.gpumon.base.kube;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.StreamedObject.Binder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Sends the read requests behind {@link ResourceQuery} and {@link WatchCache}. It parses an answer
 * as it arrives, one object at a time, so that no page of a list is ever in memory.
 */
public final class ApiStream {
  public static final int PAGE = 500;

  private static final String JSON = "application/json";
  private static final String METADATA_LIST =
      JSON + ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
  private static final int MAX_ERROR_BYTES = 64 << 10;
  private static final Duration READ_TIMEOUT = Duration.ofSeconds(20);

  /** Takes whatever the API server stores. With the usual limits, one odd object ends a list. */
  private static final ObjectMapper PARSERS =
      new ObjectMapper(
          JsonFactory.builder()
              .streamReadConstraints(
                  StreamReadConstraints.builder()
                      .maxNestingDepth(20_000)
                      .maxNameLength(4 << 20)
                      .build())
              .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
              .build());

  /**
   * The outcome of a list.
   *
   * @param version the resource version to watch from
   * @param size of the server's answers, uncompressed
   */
  public record Listed(String version, long size) {}

  /** How a list is requested. */
  record Paging(int size, boolean metadataOnly) {
    static final Paging DEFAULT = new Paging(PAGE, false);

    String firstPage(String path) {
      return ApiPaths.withParameter(path, "limit", String.valueOf(size));
    }

    String mediaType() {
      return metadataOnly ? METADATA_LIST : JSON;
    }
  }

  private record Status(@Nullable String message) {}

  private record ListMetadata(String resourceVersion, @JsonProperty("continue") String nextPage) {}

  private ApiStream() {}

  /**
   * Reads the one object at this path, and returns empty if there is none.
   *
   * @throws IllegalArgumentException if the object does not bind
   */
  public static <T> Optional<T> get(KubernetesClient client, String path, Class<T> type) {
    try (JsonParser parser = open(client, path, JSON, READ_TIMEOUT)) {
      requireObject(parser.nextToken(), "an object");
      StreamedObject<T> object = StreamedObject.read(parser, json -> ApiJson.read(json, type));
      readToEnd(parser);
      if (object.value() == null) {
        throw new IllegalArgumentException(object.error());
      }
      return Optional.of(object.value());
    } catch (IOException e) {
      throw new KubernetesClientException(Text.cause(e), e);
    } catch (KubernetesClientException e) {
      if (e.getCode() != 404) {
        throw e;
      }
      return Optional.empty();
    }
  }

  /** Makes a list come from the server's cache, which costs etcd nothing. */
  static String cached(String path) {
    return ApiPaths.withParameter(path, "resourceVersion", "0");
  }

  /** Reads a list from its first page to its last. */
  static <R> Listed pages(
      KubernetesClient client,
      String firstPage,
      Paging paging,
      Binder<R> binder,
      Consumer<StreamedObject<R>> each) {
    long size = 0;
    for (String page = firstPage; ; ) {
      try (JsonParser parser = open(client, page, paging.mediaType(), READ_TIMEOUT)) {
        ListMetadata metadata = readPage(parser, binder, each);
        JsonLocation end = parser.currentLocation();
        size += Math.max(end.getByteOffset(), end.getCharOffset());
        if (metadata.nextPage().isEmpty()) {
          return new Listed(metadata.resourceVersion(), size);
        }
        page = ApiPaths.withParameter(firstPage, "continue", metadata.nextPage());
      } catch (IOException e) {
        throw new KubernetesClientException(Text.cause(e), e);
      }
    }
  }

  private static <R> ListMetadata readPage(
      JsonParser parser, Binder<R> binder, Consumer<StreamedObject<R>> each) throws IOException {
    requireObject(parser.nextToken(), "a list");
    var metadata = new ListMetadata("", "");
    while (parser.nextToken() == JsonToken.FIELD_NAME) {
      String field = parser.currentName();
      JsonToken start = parser.nextToken();
      if (field.equals("items") && start == JsonToken.START_ARRAY) {
        while (parser.nextToken() == JsonToken.START_OBJECT) {
          each.accept(StreamedObject.read(parser, binder));
        }
      } else if (field.equals("metadata") && start == JsonToken.START_OBJECT) {
        metadata = ApiJson.read(parser, ListMetadata.class);
      } else {
        parser.skipChildren();
      }
    }
    readToEnd(parser);
    return metadata;
  }

  private static void requireObject(JsonToken first, String expected) throws IOException {
    if (first != JsonToken.START_OBJECT) {
      throw new IOException("the API server's answer is not " + expected);
    }
  }

  /** The connection can serve the next request only if this answer was read to its end. */
  private static void readToEnd(JsonParser parser) throws IOException {
    parser.nextToken();
  }

  /** Throws with the code 504 unless the server has reached this resource version. */
  static void requireVersion(KubernetesClient client, String path, String version) {
    String probe =
        ApiPaths.withParameter(path, "resourceVersion", version)
            + "&resourceVersionMatch=NotOlderThan&limit=1";
    try {
      request(client, probe, JSON, READ_TIMEOUT).close();
    } catch (IOException e) {
      throw new KubernetesClientException(Text.cause(e), e);
    }
  }

  /** Hands over each event's type and object, until the server ends the watch after its period. */
  static <R> void watch(
      KubernetesClient client,
      String path,
      Binder<R> binder,
      String version,
      Duration period,
      BiConsumer<String, StreamedObject<R>> each) {
    String watch =
        ApiPaths.withParameter(path, "resourceVersion", version)
            + "&watch=true&allowWatchBookmarks=true&timeoutSeconds="
            + period.toSeconds();
    try (JsonParser parser = open(client, watch, JSON, period.plusSeconds(10))) {
      while (parser.nextToken() != null) {
        readEvent(parser, binder, each);
      }
    } catch (IOException e) {
      throw new KubernetesClientException(Text.cause(e), e);
    }
  }

  private static <R> void readEvent(
      JsonParser parser, Binder<R> binder, BiConsumer<String, StreamedObject<R>> each)
      throws IOException {
    String type = "";
    StreamedObject<R> object = null;
    while (parser.nextToken() == JsonToken.FIELD_NAME) {
      String field = parser.currentName();
      JsonToken start = parser.nextToken();
      if (field.equals("object") && start == JsonToken.START_OBJECT) {
        object = StreamedObject.read(parser, binder);
      } else if (field.equals("type")) {
        type = parser.getText();
      } else {
        parser.skipChildren();
      }
    }
    requireNonNull(object, "the API server sent an event without an object");
    if (type.equals("ERROR")) {
      throw new KubernetesClientException(object.message(), object.code(), null);
    }
    each.accept(type, object);
  }

  private static JsonParser open(
      KubernetesClient client, String path, String mediaType, Duration timeout) throws IOException {
    ApiBody body = request(client, path, mediaType, timeout);
    try {
      return PARSERS.createParser(body.decompressed());
    } catch (IOException | RuntimeException e) {
      body.close();
      throw e;
    }
  }

  private static ApiBody request(
      KubernetesClient client, String path, String mediaType, Duration timeout) throws IOException {
    var body = new ApiBody(client, path, mediaType, timeout);
    if (body.code() == 200) {
      return body;
    }
    try (body) {
      throw new KubernetesClientException(errorMessage(body), body.code(), null);
    }
  }

  private static String errorMessage(ApiBody body) throws IOException {
    byte[] start = body.readNBytes(MAX_ERROR_BYTES);
    String fallback = "HTTP " + body.code();
    try {
      return requireNonNullElse(
          ApiJson.bind(PARSERS.readTree(start), Status.class).message(), fallback);
    } catch (IOException | IllegalArgumentException e) {
      return fallback;
    }
  }
}
