package dev.gpumon.e2e.harness;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Comparator;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import java.util.zip.ZipFile;

/** File operations without checked exceptions. */
public final class Disk {
  public interface Action<T> {
    T run() throws IOException;
  }

  private Disk() {}

  public static <T> T get(Action<T> action) {
    try {
      return action.run();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Replaces the file in one step, making its folders as needed. */
  public static Path write(Path file, byte[] content) {
    return get(
        () -> {
          Files.createDirectories(requireNonNull(file.getParent()));
          return Files.move(
              Files.write(file.resolveSibling(file.getFileName() + ".new"), content),
              file,
              StandardCopyOption.ATOMIC_MOVE);
        });
  }

  public static Path write(Path file, String text) {
    return write(file, text.getBytes(UTF_8));
  }

  /** Empties a file in place, for a program that goes on appending to it. */
  public static void truncate(Path file) {
    var unused = get(() -> Files.write(file, new byte[0]));
  }

  public static String read(Path file) {
    return new String(get(() -> Files.readAllBytes(file)), UTF_8);
  }

  public static void delete(Path tree) {
    if (Files.exists(tree, LinkOption.NOFOLLOW_LINKS)) {
      get(
          () -> {
            try (Stream<Path> all = Files.walk(tree)) {
              for (Path each : all.sorted(Comparator.reverseOrder()).toList()) {
                Files.deleteIfExists(each);
              }
            }
            return tree;
          });
    }
  }

  /** A file under GPUMON_REFERENCE_DATA, if that is set. */
  public static Optional<Path> reference(String path) {
    return Optional.ofNullable(System.getenv("GPUMON_REFERENCE_DATA"))
        .filter(root -> !root.isEmpty())
        .map(root -> Path.of(root, path).toAbsolutePath());
  }

  /** Each file's text, by its name without its folder. */
  public static Map<String, String> unzip(Path archive) {
    return get(
        () -> {
          try (var zip = new ZipFile(archive.toFile())) {
            return zip.stream()
                .collect(
                    toMap(
                        entry -> entry.getName().replaceFirst(".*/", ""),
                        entry ->
                            get(
                                () ->
                                    new String(zip.getInputStream(entry).readAllBytes(), UTF_8))));
          }
        });
  }
}
