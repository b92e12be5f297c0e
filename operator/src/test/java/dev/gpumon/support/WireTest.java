package dev.gpumon.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.CodedOutputStream;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

/** SchemaTest holds the field numbers against a real API server. */
class WireTest {
  private static final Wire THING =
      Wire.object(0, "Thing", Wire.text(1, "name"), Wire.text(2, "note"));

  @Test
  void aListThatIsCutAnywhereIsAnErrorAndNotAShorterList() throws IOException {
    byte[] whole =
        join(bytes("k8s\0"), field(1, bytes("kind")), field(2, field(1), thing("a"), thing("b")));
    assertThat(read(whole)).containsExactly("{\"name\":\"a\"}", "{\"name\":\"b\"}");
    for (int length = 0; length < whole.length; length++) {
      byte[] cut = Arrays.copyOf(whole, length);
      assertThatThrownBy(() -> read(cut), "at %d", length).isInstanceOf(IOException.class);
    }
  }

  @Test
  void aFieldWithNoNumberIsRefused() {
    assertThatThrownBy(() -> THING.only(Fields.of("name,colour"))).hasMessageContaining("colour");
  }

  private static List<String> read(byte[] answer) throws IOException {
    List<String> things = new ArrayList<>();
    THING.readList(new ByteArrayInputStream(answer), each -> things.add(each.toString()));
    return things;
  }

  private static byte[] thing(String name) throws IOException {
    return field(2, field(1, bytes(name)), field(2), field(9, bytes("of a later release")));
  }

  private static byte[] field(int number, byte[]... parts) throws IOException {
    var bytes = new ByteArrayOutputStream();
    CodedOutputStream out = CodedOutputStream.newInstance(bytes);
    out.writeByteArray(number, join(parts));
    out.flush();
    return bytes.toByteArray();
  }

  private static byte[] join(byte[]... parts) {
    var bytes = new ByteArrayOutputStream();
    Arrays.stream(parts).forEach(bytes::writeBytes);
    return bytes.toByteArray();
  }

  private static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }
}
