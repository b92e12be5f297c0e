package dev.gpumon.prevention.agent;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.dataformat.toml.TomlMapper;
import dev.gpumon.base.input.Documents;
import dev.gpumon.node.gpu.HostRoot;
import dev.gpumon.node.gpu.Sysfs;
import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.PathMatcher;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * Reads configuration files from the node, by their paths on the node. No error message quotes the
 * contents of a file, because these files hold registry passwords.
 *
 * @param root where the root folder of the node is mounted
 */
record NodeFiles(Path root) {
  private static final int MAX_BYTES = 1 << 20;
  private static final TomlMapper TOML = new TomlMapper();

  /** Thrown for a file that cannot be read, so that the exposure of the node is not known. */
  static final class Unreadable extends RuntimeException {
    private static final long serialVersionUID = 1;
    final String path;

    Unreadable(String path, String why) {
      super(path + " " + why + ".");
      this.path = path;
    }
  }

  /** Returns empty if there is no such file, as does {@link #json}. */
  Optional<ConfigFile> toml(String file) {
    return read(file, TOML, "TOML");
  }

  Optional<ConfigFile> json(String file) {
    return read(file, Documents.JSON, "JSON");
  }

  private Optional<ConfigFile> read(String file, ObjectMapper format, String formatName) {
    Optional<Path> found = find(file).filter(path -> !Files.isDirectory(path));
    if (found.isEmpty()) {
      return Optional.empty();
    }
    if (!Files.isRegularFile(found.get()) || found.get().toFile().length() > MAX_BYTES) {
      throw new Unreadable(file, "is not a plain file of at most 1 MiB");
    }
    try {
      return Optional.of(new ConfigFile(file, format.readTree(Files.readAllBytes(found.get()))));
    } catch (JsonProcessingException e) {
      throw new Unreadable(
          file,
          "is not valid "
              + formatName
              + (e.getLocation() == null ? "" : " at line " + e.getLocation().getLineNr()));
    } catch (IOException e) {
      throw new Unreadable(file, "cannot be read");
    }
  }

  /** Returns the files that match a pattern, sorted. Only its last part may have wildcards. */
  List<String> matching(String pattern) {
    String folder = folderOf(pattern);
    if (folder.matches(".*[*?\\[].*")) {
      throw new Unreadable(
          pattern, "has a wildcard in a folder's name, which gpumon does not follow");
    }
    PathMatcher name = FileSystems.getDefault().getPathMatcher("glob:" + nameOf(pattern));
    return find(folder).stream()
        .flatMap(path -> Sysfs.children(path).stream())
        .map(Path::getFileName)
        .filter(name::matches)
        .map(each -> folder + "/" + each)
        .toList();
  }

  /** For a folder, this is when a file was last added or removed. For a missing file it is 1970. */
  Instant lastModified(String file) {
    return Instant.ofEpochMilli(find(file).map(path -> path.toFile().lastModified()).orElse(0L));
  }

  /** Returns the path with its links resolved, or the same path if there is no such file. */
  String followLinks(String file) {
    return find(file).map(path -> "/" + root.relativize(path)).orElse(file);
  }

  private Optional<Path> find(String file) {
    return HostRoot.resolve(root, Path.of(file));
  }

  static String folderOf(String file) {
    return file.substring(0, Math.max(0, file.lastIndexOf('/')));
  }

  static String nameOf(String file) {
    return file.substring(file.lastIndexOf('/') + 1);
  }
}
