package dev.gpumon.base.kube;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.gpumon.base.Text;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.IOException;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** Lists and watches objects one at a time, so that no page of them is ever in memory. */
public final class ApiStream {
  private static final String WHOLE = "application/json";
  public static final int PAGE = 500;
  private static final Duration PATIENCE = Duration.ofSeconds(20);

  /**
   * Takes whatever the API server stores: with the usual limits, one odd object would end a list.
   */
  private static final JsonFactory PARSERS =
      JsonFactory.builder()
          .streamReadConstraints(
              StreamReadConstraints.builder()
                  .maxNestingDepth(20_000)
                  .maxNameLength(4 << 20)
                  .build())
          .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
          .build();

  private static final Fields IDENTITY = Fields.of("metadata/name,namespace,resourceVersion");
  private static final Fields STATUS = Fields.of("code,message");

  /** How a list ended: the version to watch from, and how much was sent. */
  public record Listed(String version, long size) {}

  private ApiStream() {}

  /** A path with one more parameter. */
  public static String with(String path, String name, String value) {
    return path + (path.contains("?") ? "&" : "?") + name + "=" + URLEncoder.encode(value, UTF_8);
  }

  /** From the server's cache, which costs etcd nothing and may be a moment behind. */
  public static Listed listCached(
      KubernetesClient client, String path, Fields fields, Consumer<JsonNode> each) {
    return pages(client, with(path, "resourceVersion", "0"), WHOLE, fields, each);
  }

  /** With everything that was written before the call. */
  public static Listed list(
      KubernetesClient client, String path, Fields fields, Consumer<JsonNode> each) {
    return pages(client, with(path, "limit", String.valueOf(PAGE)), WHOLE, fields, each);
  }

  /** The same, but the server sends nothing of an object except its metadata. */
  public static void listMetadata(
      KubernetesClient client, String path, Fields fields, Consumer<JsonNode> each) {
    listMetadata(client, path, PAGE, fields, each);
  }

  /** For large objects: the server reads a page of them whole before it answers. */
  public static void listMetadata(
      KubernetesClient client, String path, int page, Fields fields, Consumer<JsonNode> each) {
    var unused =
        pages(
            client,
            with(path, "limit", String.valueOf(page)),
            WHOLE + ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1",
            fields,
            each);
  }

  private static Listed pages(
      KubernetesClient client, String path, String type, Fields fields, Consumer<JsonNode> each) {
    Fields wanted = fields.and(IDENTITY);
    JsonNode metadata = MissingNode.getInstance();
    long size = 0;
    do {
      String token = metadata.path("continue").asText();
      try (JsonParser parser =
          open(client, token.isEmpty() ? path : with(path, "continue", token), type, PATIENCE)) {
        metadata = readPage(parser, wanted, each);
        size +=
            Math.max(
                parser.currentLocation().getByteOffset(), parser.currentLocation().getCharOffset());
      } catch (IOException e) {
        throw new KubernetesClientException(Text.cause(e), e);
      }
    } while (!metadata.path("continue").asText().isEmpty());
    return new Listed(metadata.path("resourceVersion").asText(), size);
  }

  /** Returns the list's metadata. */
  private static JsonNode readPage(JsonParser parser, Fields wanted, Consumer<JsonNode> each)
      throws IOException {
    if (parser.nextToken() != JsonToken.START_OBJECT) {
      throw new IOException("the API server's answer is not a list");
    }
    JsonNode metadata = MissingNode.getInstance();
    while (parser.nextToken() == JsonToken.FIELD_NAME) {
      String name = parser.currentName();
      if (parser.nextToken() == JsonToken.START_ARRAY && name.equals("items")) {
        while (parser.nextToken() == JsonToken.START_OBJECT) {
          each.accept(wanted.read(parser));
        }
      } else if (name.equals("metadata")) {
        metadata = Fields.ALL.read(parser);
      } else {
        parser.skipChildren();
      }
    }
    parser.nextToken();
    return metadata;
  }

  /** Throws with the code 504 unless the server has reached this version. */
  static void requireVersion(KubernetesClient client, String path, String version) {
    try {
      request(
              client,
              with(path, "resourceVersion", version) + "&resourceVersionMatch=NotOlderThan&limit=1",
              WHOLE,
              PATIENCE)
          .close();
    } catch (IOException e) {
      throw new KubernetesClientException(Text.cause(e), e);
    }
  }

  /** Gives each event's type and object, until the server ends the watch after {@code period}. */
  static void watch(
      KubernetesClient client,
      String path,
      Fields fields,
      String version,
      Duration period,
      BiConsumer<String, JsonNode> each) {
    Fields wanted = fields.and(IDENTITY).and(STATUS).under("object").and(Fields.of("type"));
    String watch =
        with(path, "resourceVersion", version)
            + "&watch=true&allowWatchBookmarks=true&timeoutSeconds="
            + period.toSeconds();
    try (JsonParser parser = open(client, watch, WHOLE, period.plusSeconds(10))) {
      while (parser.nextToken() != null) {
        JsonNode event = wanted.read(parser);
        JsonNode object = event.path("object");
        if (event.path("type").asText().equals("ERROR")) {
          throw new KubernetesClientException(
              object.path("message").asText(), object.path("code").asInt(), null);
        }
        each.accept(event.path("type").asText(), object);
      }
    } catch (IOException e) {
      throw new KubernetesClientException(Text.cause(e), e);
    }
  }

  private static JsonParser open(
      KubernetesClient client, String path, String type, Duration patience) throws IOException {
    ApiBody body = request(client, path, type, patience);
    try {
      return PARSERS.createParser(body.plain());
    } catch (IOException | RuntimeException e) {
      body.close();
      throw e;
    }
  }

  private static ApiBody request(
      KubernetesClient client, String path, String type, Duration patience) throws IOException {
    var body = new ApiBody(client, path, type, patience);
    if (body.code() == 200) {
      return body;
    }
    try (body) {
      throw new KubernetesClientException(
          Kube.refusal(body.code(), body.readNBytes(64 << 10)), body.code(), null);
    }
  }
}
