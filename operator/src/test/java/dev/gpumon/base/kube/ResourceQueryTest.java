package dev.gpumon.base.kube;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.input.Documents;
import dev.gpumon.testing.OnMockServer;
import io.fabric8.kubernetes.api.model.Toleration;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

class ResourceQueryTest extends OnMockServer {
  private record Thing(Spec spec, @Nullable Spec status) {}

  private record Spec(
      String text,
      int count,
      List<Integer> numbers,
      Map<String, String> labels,
      @Nullable String note,
      @Nullable Instant since,
      List<Toleration> tolerations,
      JsonNode open) {}

  private record Dated(Instant since) {}

  private static final ResourceQuery<String> TEXTS =
      ResourceQuery.of("things", "/things", Thing.class, thing -> thing.spec().text());

  @Test
  void missingFieldsAreEmptyUnlessNullable() throws IOException {
    Thing thing = bind("{'other': {'a': [1]}}", Thing.class);

    assertThat(thing.status()).isNull();
    assertThat(thing.spec().text()).isEmpty();
    assertThat(thing.spec().numbers()).isEmpty();
    assertThat(thing.spec().labels()).isEmpty();
    assertThat(thing.spec().note()).isNull();
    assertThat(thing.spec().open().isMissingNode()).isTrue();
    assertThat(bind("{'spec': {'text': null, 'numbers': [null]}}", Thing.class)).isEqualTo(thing);
  }

  @Test
  void timesAndModelClassesBind() throws IOException {
    Spec spec =
        bind("{'since': '2026-01-02T03:04:05Z', 'tolerations': [{'key': 'a'}]}", Spec.class);

    assertThat(spec.since()).isEqualTo("2026-01-02T03:04:05Z");
    assertThat(spec.tolerations()).extracting(Toleration::getKey).containsExactly("a");
    assertThatThrownBy(() -> bind("{}", Dated.class)).hasMessage("since is missing");
  }

  @Test
  void anObjectThatDoesNotBindCostsOnlyItselfAndIsNamed() {
    serve(
        """
        {'items': [
          {'spec': {'text': 'first'}},
          {'spec': {'numbers': [1, {'a': ['secret']}]}, 'metadata': {'namespace': 'n', 'name': 'b'}},
          {'metadata': {'name': 'c', 'labels': {'name': 'x'}}, 'spec': {'count': 99999999999}},
          {'spec': {'text': 'last'}}]}
        """);

    assertThat(TEXTS.list(client)).containsExactly("first", "last");
    assertThat(
            TEXTS
                .ifUnreadable(odd -> odd.namespace() + "/" + odd.name() + ": " + odd.error())
                .list(client))
        .containsExactly(
            "first",
            "n/b: spec.numbers[1] has an unexpected value",
            "/c: spec.count has an unexpected value",
            "last");
  }

  /** Jackson refuses a text of over 20 million characters, but only if it has to hold it. */
  @Test
  void paddingIsSkippedWithoutBeingBuffered() {
    String deep = "[".repeat(15_000) + "]".repeat(15_000);
    String huge = "x".repeat(21_000_000);
    serve("{'items': [{'spec': {'a': " + deep + ", 'b': '" + huge + "', 'text': 'kept'}}]}");

    assertThat(TEXTS.list(client)).containsExactly("kept");
  }

  @Test
  void anAnswerThatIsCutOffFailsTheList() {
    serve("{'items': [{'spec': {'numbers': [1, ");

    assertThatThrownBy(() -> TEXTS.list(client)).isInstanceOf(KubernetesClientException.class);
  }

  @Test
  void oneObjectIsReadByItsPath() {
    server.expect().withPath("/things/a").andReturn(200, "{\"text\": \"a\"}").always();

    assertThat(ApiStream.get(client, "/things/a", Spec.class).map(Spec::text)).contains("a");
    assertThat(ApiStream.get(client, "/things/b", Spec.class)).isEmpty();
  }

  private void serve(String list) {
    server.expect().withPath("/things?limit=500").andReturn(200, list.replace('\'', '"')).always();
  }

  private static <T> T bind(String json, Class<T> type) throws IOException {
    return ApiJson.bind(Documents.JSON.readTree(json.replace('\'', '"')), type);
  }
}
