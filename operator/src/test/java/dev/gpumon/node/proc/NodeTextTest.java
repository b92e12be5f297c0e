package dev.gpumon.node.proc;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * In a node's own files, a byte that is not UTF-8 costs one character, and a long file loses none.
 */
class NodeTextTest {
  @TempDir Path dir;

  @Test
  void aLatinNameInPasswdCostsNoUserTheirName() throws IOException {
    Path passwd =
        Files.writeString(
            dir.resolve("passwd"),
            "alice:x:1000:1000::/:/bin/sh\njose:x:1001:1001:José:/:/bin/sh\n",
            ISO_8859_1);
    assertThat(Stream.of(1000L, 1001L).map(new HostUsers(passwd)::name))
        .containsExactly("alice", "jose");
  }

  @Test
  void aCharacterDeepInALongFileStaysWhole() throws IOException {
    String text = "a" + "é".repeat(2000);
    Files.writeString(Files.createDirectory(dir.resolve("7")).resolve("cgroup"), text);
    assertThat(new ProcFs(dir).text(7, "cgroup")).isEqualTo(text);
  }
}
