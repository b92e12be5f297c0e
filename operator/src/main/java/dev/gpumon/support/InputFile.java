package dev.gpumon.support;

import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** Reads a user's text file however their editor or shell saved it. */
public final class InputFile {
  public static final int MAX_BYTES = 32 << 20;

  private InputFile() {}

  /** The file's text without a byte order mark. The path {@code -} is standard input. */
  public static String read(Path file) {
    byte[] bytes;
    try (InputStream in = file.toString().equals("-") ? System.in : Files.newInputStream(file)) {
      bytes = in.readNBytes(MAX_BYTES + 1);
    } catch (NoSuchFileException e) {
      throw new BadInputException(file + ": no such file", e);
    } catch (AccessDeniedException e) {
      throw new BadInputException(file + ": permission denied", e);
    } catch (IOException e) {
      throw new BadInputException(file + ": " + e.getMessage(), e);
    }
    if (bytes.length > MAX_BYTES) {
      throw new BadInputException(
          file + ": larger than the limit of " + (MAX_BYTES >> 20) + " MiB");
    }
    String text = text(bytes);
    if (text.isBlank()) {
      throw new BadInputException(file + ": the file is empty");
    }
    return text;
  }

  /** Without a byte order mark. */
  public static String text(byte[] bytes) {
    return decode(bytes).replaceFirst("^\uFEFF+", "");
  }

  private static String decode(byte[] bytes) {
    // PowerShell's > writes UTF-16. Without a mark, the zero half of an ASCII character tells.
    if (bytes.length >= 2) {
      if ((bytes[0] == (byte) 0xFF && bytes[1] == (byte) 0xFE)
          || (bytes[0] != 0 && bytes[1] == 0)) {
        return new String(bytes, UTF_16LE);
      }
      if ((bytes[0] == (byte) 0xFE && bytes[1] == (byte) 0xFF)
          || (bytes[0] == 0 && bytes[1] != 0)) {
        return new String(bytes, UTF_16BE);
      }
    }
    try {
      return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
    } catch (CharacterCodingException e) {
      return new String(bytes, Charset.forName("windows-1252"));
    }
  }
}
