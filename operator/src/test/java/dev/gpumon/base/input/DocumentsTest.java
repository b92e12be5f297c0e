package dev.gpumon.base.input;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.io.IOUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DocumentsTest {
  @TempDir Path dir;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          {a: 007, b: 12.10, c: yes, d: '1'}       | {"a":"007","b":"12.10","c":"yes","d":"1"}
          {a: !!str 7, b: '~', c: }                | {"a":"7","b":"~","c":null}
          {a: 7, b: 1.5, c: true, d: ~}            | {"a":7,"b":1.5,"c":true,"d":null}
          {a: &x {b: 1, c: 2}, d: {c: 3, <<: *x}}  | {"a":{"b":1,"c":2},"d":{"c":3,"b":1}}
          {"items": [{"a": 1.5e3}], "kind": "List"} | {"items":[{"a":1500.0}],"kind":"List"}
          """)
  void valuesKeepTheirMeaning(String text, String json) throws IOException {
    assertThat(Documents.read(file(text)).get(0)).hasToString(json);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          a: 1\\nb: [hunter2\\nc: 2    | not valid YAML at line 3
          a: hunter2\\na: hunter2      | at line 2: found duplicate key a
          {a: &x {b: 1}, c: {<<: *x, d: hunter2, d: 2}} | found duplicate key d
          {"a": hunter2}               | not valid JSON at line 1
          {"a": "hunter2               | the file is cut short
          {"a": "hunter2", "a": 1}     | Duplicate
          """)
  void anErrorNamesThePlaceAndQuotesNoValue(String text, String error) throws IOException {
    Path file = file(text.replace("\\n", "\n"));

    assertThatThrownBy(() -> Documents.read(file))
        .hasMessageContaining(error)
        .hasMessageNotContaining("hunter2");
  }

  @Test
  void aliasesCountAsTheValuesThatTheyStandFor() throws IOException {
    Path file = file("a: &a [1, 1, 1, 1]\nb: &b [*a, *a, *a, *a]\nc: [*b, *b, *b, *b]");
    var limit = new Documents.Limit(1000, 100, false);

    assertThatThrownBy(() -> Documents.eachObject(file, limit, object -> {}))
        .hasMessageContaining("aliases expand too far");
  }

  @Test
  void aStreamedJsonListMayHoldMoreValuesThanOneOfItsItems() throws IOException {
    Path file = file("{\"kind\": \"PodList\", \"items\": [{}" + ", {\"a\": 1}".repeat(49) + "]}");
    List<JsonNode> pods = new ArrayList<>();

    Documents.eachObject(file, new Documents.Limit(1000, 10, true), pods::add);

    assertThat(pods).hasSize(50).allMatch(pod -> pod.get("kind").asText().equals("Pod"));
  }

  @Test
  void aYamlListPastTheLimitIsRefusedWithTheWayOut() throws IOException {
    Path file = file("kind: PodList\nitems:\n" + "- {a: 1, b: 2}\n".repeat(50));
    var limit = new Documents.Limit(1000, 100, true);

    assertThatThrownBy(() -> Documents.eachObject(file, limit, pod -> {}))
        .hasMessageContaining("the limit is 100 values. Save a long list as JSON");
  }

  @ParameterizedTest
  @ValueSource(strings = {"a: &x [*x]", "a: &x {b: *x}", "a: &x {<<: *x, b: *x}"})
  void aValueThatHoldsItselfIsRefused(String text) throws IOException {
    Path file = file(text);

    assertThatThrownBy(() -> Documents.read(file)).hasMessageContaining("nested too deeply");
  }

  /** A device has no length to check beforehand, like a pipe. */
  @Test
  void anEndlessInputIsRefusedAtTheLimit() throws IOException {
    assertThatThrownBy(() -> InputFile.read(Path.of("/dev/zero"), 1 << 20, IOUtils::toString))
        .hasMessageContaining("larger than the limit of 1 MiB");
    assertThat(InputFile.<String>read(file("abc"), 3, IOUtils::toString)).isEqualTo("abc");
  }

  private Path file(String text) throws IOException {
    return Files.writeString(dir.resolve("input"), text);
  }
}
