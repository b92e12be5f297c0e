package dev.gpumon.base.input;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.charset.CodingErrorAction;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import org.apache.commons.io.ByteOrderMark;
import org.apache.commons.io.Charsets;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.input.BOMInputStream;
import org.apache.commons.io.input.BoundedInputStream;

/**
 * Reads a user's text file. It is UTF-8, unless a byte order mark says otherwise. Nothing is
 * guessed: other bytes are an error.
 */
public final class InputFile {
  public static final int MAX_BYTES = 32 << 20;

  /** Turns the content of a file into a result as it streams in. */
  public interface Reading<S, T> {
    T from(S source) throws IOException;
  }

  private InputFile() {}

  /** Returns the file's text without a byte order mark. The path {@code -} is standard input. */
  public static String read(Path file) {
    return readAll(file, CodingErrorAction.REPORT);
  }

  /** Reads a program's saved output, which may quote any bytes. A bad byte costs one character. */
  public static String readOutput(Path file) {
    return readAll(file, CodingErrorAction.REPLACE);
  }

  /** Streams a file that may be too large to hold in memory. */
  public static <T> T read(Path file, long maxBytes, Reading<BufferedReader, T> reading) {
    return open(file, maxBytes, in -> reading.from(decode(in, CodingErrorAction.REPORT)));
  }

  /** Decodes a user's file that has come as bytes. {@code source} names it in an error. */
  public static String text(String source, byte[] bytes) {
    try {
      return IOUtils.toString(decode(new ByteArrayInputStream(bytes), CodingErrorAction.REPORT));
    } catch (IOException e) {
      throw notUnicode(source);
    }
  }

  /** Decodes another program's file, which we cannot ask anyone to fix. It never throws. */
  public static String leniently(byte[] bytes) {
    try {
      return IOUtils.toString(decode(new ByteArrayInputStream(bytes), CodingErrorAction.REPLACE));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String readAll(Path file, CodingErrorAction onBadByte) {
    String text = open(file, MAX_BYTES, in -> IOUtils.toString(decode(in, onBadByte)));
    if (text.isBlank()) {
      throw new BadInputException(file + ": the file is empty");
    }
    return text;
  }

  static BadInputException notUnicode(Object source) {
    return new BadInputException(
        source + ": the text is not UTF-8, and has no byte order mark. Save it as UTF-8.");
  }

  private static <T> T open(Path file, long maxBytes, Reading<InputStream, T> reading) {
    if (file.toFile().length() > maxBytes) {
      throw tooLarge(file, maxBytes);
    }
    try (InputStream in = file.toString().equals("-") ? System.in : Files.newInputStream(file)) {
      // A pipe has no length, so its bytes are counted as they come.
      return reading.from(
          BoundedInputStream.builder()
              .setInputStream(in)
              .setMaxCount(maxBytes + 1)
              .setOnMaxCount(
                  (max, count) -> {
                    throw tooLarge(file, maxBytes);
                  })
              .get());
    } catch (NoSuchFileException e) {
      throw new BadInputException(file + ": no such file", e);
    } catch (CharacterCodingException e) {
      throw notUnicode(file);
    } catch (AccessDeniedException e) {
      throw new BadInputException(file + ": permission denied", e);
    } catch (IOException e) {
      throw new BadInputException(file + ": " + e.getMessage(), e);
    }
  }

  private static BadInputException tooLarge(Path file, long maxBytes) {
    return new BadInputException(file + ": larger than the limit of " + (maxBytes >> 20) + " MiB");
  }

  private static BufferedReader decode(InputStream bytes, CodingErrorAction onBadByte)
      throws IOException {
    BOMInputStream marked =
        BOMInputStream.builder()
            .setInputStream(bytes)
            .setByteOrderMarks(
                ByteOrderMark.UTF_8,
                ByteOrderMark.UTF_16LE,
                ByteOrderMark.UTF_16BE,
                ByteOrderMark.UTF_32LE,
                ByteOrderMark.UTF_32BE)
            .get();
    Charset charset = Charsets.toCharset(marked.getBOMCharsetName(), UTF_8);
    return new BufferedReader(
        new InputStreamReader(marked, charset.newDecoder().onMalformedInput(onBadByte)));
  }
}
