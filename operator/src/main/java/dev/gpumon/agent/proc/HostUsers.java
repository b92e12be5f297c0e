package dev.gpumon.agent.proc;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gpumon.support.Text;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Names the host's users. One from a directory service is not in the file, and keeps its number.
 */
public record HostUsers(Path passwd) {

  @Nullable String name(@Nullable Long uid) {
    if (uid == null) {
      return null;
    }
    String number = uid.toString();
    try (Stream<String> lines = Files.lines(passwd, UTF_8)) {
      return lines
          .map(line -> line.split(":", 4))
          .filter(fields -> fields.length == 4 && fields[2].equals(number))
          .findFirst()
          .map(fields -> Text.printable(fields[0], 64))
          .orElse(number);
    } catch (IOException | UncheckedIOException e) {
      return number;
    }
  }
}
