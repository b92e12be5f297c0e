package dev.gpumon.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Checks that a generated file in the repository is up to date. e2e/generate rewrites them all. */
public final class Committed {
  private Committed() {}

  public static void check(String path, String expected) throws IOException {
    Path file = Path.of(path);
    if (Boolean.getBoolean("regenerate")) {
      Files.createDirectories(file.getParent());
      Files.writeString(file, expected);
    }
    assertThat(Files.readString(file))
        .as("%s is stale: run e2e/generate", path)
        .isEqualTo(expected);
  }
}
