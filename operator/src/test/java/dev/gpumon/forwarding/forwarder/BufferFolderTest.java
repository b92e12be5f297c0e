package dev.gpumon.forwarding.forwarder;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BufferFolderTest {
  @TempDir Path parent;

  @Test
  void theBufferLiesInAFolderThatNobodyElseMayEnterAndOutlivesARestart() throws IOException {
    BufferFolder.make(parent);
    Path unsent = Files.writeString(parent.resolve(BufferFolder.SUBPATH).resolve("unsent"), "x");
    BufferFolder.make(parent);

    assertThat(unsent).exists();
    assertThat(
            PosixFilePermissions.toString(
                Files.getPosixFilePermissions(unsent.getParent().getParent())))
        .isEqualTo("rwx------");
  }

  @Test
  void aLinkInItsPlaceOrAParentInWhichAnyoneMayRenameItIsRefused(@TempDir Path elsewhere)
      throws IOException {
    Path link = Files.createSymbolicLink(parent.resolve("gpumon-buffer"), elsewhere);
    assertThatThrownBy(() -> BufferFolder.make(parent))
        .hasMessageContaining("could replace gpumon-buffer");
    assertThat(elsewhere).isEmptyDirectory();

    Files.delete(link);
    Files.setPosixFilePermissions(parent, PosixFilePermissions.fromString("rwxrwxrwx"));
    assertThatThrownBy(() -> BufferFolder.make(parent))
        .hasMessageContaining("could replace the folder itself");
  }
}
