package dev.gpumon.node.proc;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gpumon.base.Text;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * Looks up user names in the node's /etc/passwd. A user from a directory service is not in that
 * file, and is shown by number.
 */
public record HostUsers(Path passwd) {

  @Nullable String name(@Nullable Long uid) {
    if (uid == null) {
      return null;
    }
    String number = uid.toString();
    // Unlike Files.lines, this reader replaces a byte that is not UTF-8, and does not throw.
    try (var text =
        new BufferedReader(new InputStreamReader(Files.newInputStream(passwd), UTF_8))) {
      return text.lines()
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
