package dev.gpumon.prevention.agent;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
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
 * Reads settings from a node, by the node's own paths. No error quotes one: they hold registry
 * passwords.
 */
record NodeFiles(Path root) {
  private static final int MAX_BYTES = 1 << 20;
  private static final TomlMapper TOML = new TomlMapper();

  /** A file that keeps us from knowing. */
  static final class Unreadable extends RuntimeException {
    private static final long serialVersionUID = 1;
    final String file;

    Unreadable(String file, String why) {
      super(file + " " + why + ".");
      this.file = file;
    }
  }

  record Settings(String file, JsonNode tree) {}

  Optional<Settings> toml(String file) {
    return read(file, TOML, "TOML");
  }

  Optional<Settings> json(String file) {
    return read(file, Documents.JSON, "JSON");
  }

  private Optional<Settings> read(String file, ObjectMapper format, String formatName) {
    Optional<Path> found = find(file).filter(path -> !Files.isDirectory(path));
    if (found.isEmpty()) {
      return Optional.empty();
    }
    if (!Files.isRegularFile(found.get()) || found.get().toFile().length() > MAX_BYTES) {
      throw new Unreadable(file, "is not a plain file of at most 1 MiB");
    }
    try {
      return Optional.of(new Settings(file, format.readTree(Files.readAllBytes(found.get()))));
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

  /** The files that a pattern names, in order. Only its last part may have wildcards. */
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

  /** Of a folder, when a file last came or went. */
  Instant changed(String file) {
    return Instant.ofEpochMilli(find(file).map(path -> path.toFile().lastModified()).orElse(0L));
  }

  /** The file that a link leads to, or else the same one. */
  String real(String file) {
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
