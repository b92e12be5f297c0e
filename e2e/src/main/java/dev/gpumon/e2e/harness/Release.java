package dev.gpumon.e2e.harness;

import java.nio.file.Path;
import java.util.List;

/** The last release, built from this repository's history. */
public final class Release {
  public static final String COMMIT = "773cba8";

  private Release() {}

  /** A shallow clone or a source archive lacks it. */
  public static boolean available(Programs programs) {
    return programs
            .attempt(List.of("sh", "-c", "git cat-file -e " + COMMIT + "^{commit}"), "")
            .code()
        == 0;
  }

  public static Path tree(String commit) {
    return Path.of(Programs.tool("release-" + commit));
  }

  public static Path jar(String commit) {
    return tree(commit).resolve(Programs.JAR);
  }
}
