package dev.gpumon.base.input;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.FilterInputStream;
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
import java.util.function.Supplier;
import org.apache.commons.io.ByteOrderMark;
import org.apache.commons.io.Charsets;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.input.BOMInputStream;

/**
 * Reads a user's text file. It is UTF-8, unless a byte order mark says otherwise. Nothing is
 * guessed: other bytes are an error.
 */
public final class InputFile {
  public static final int MAX_BYTES = 32 << 20;

  /** What is made of a file as it streams in. */
  public interface Reading<S, T> {
    T from(S source) throws IOException;
  }

  private InputFile() {}

  /** The file's text without a byte order mark. The path {@code -} is standard input. */
  public static String read(Path file) {
    return whole(file, CodingErrorAction.REPORT);
  }

  /** For a program's saved output, which may quote any bytes. A bad byte costs one character. */
  public static String readOutput(Path file) {
    return whole(file, CodingErrorAction.REPLACE);
  }

  /** For a file that may be too large to hold. */
  public static <T> T read(Path file, long mostBytes, Reading<BufferedReader, T> reading) {
    return open(file, mostBytes, in -> reading.from(decode(in, CodingErrorAction.REPORT)));
  }

  /** A user's file that has come as bytes. {@code source} names them in an error. */
  public static String text(String source, byte[] bytes) {
    try {
      return IOUtils.toString(decode(new ByteArrayInputStream(bytes), CodingErrorAction.REPORT));
    } catch (IOException e) {
      throw notUnicode(source);
    }
  }

  /** For another program's file, which its owner cannot be asked to mend. */
  public static String leniently(byte[] bytes) {
    try {
      return IOUtils.toString(decode(new ByteArrayInputStream(bytes), CodingErrorAction.REPLACE));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String whole(Path file, CodingErrorAction onBadByte) {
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

  private static <T> T open(Path file, long mostBytes, Reading<InputStream, T> reading) {
    Supplier<BadInputException> tooLarge =
        () ->
            new BadInputException(
                file + ": larger than the limit of " + (mostBytes >> 20) + " MiB");
    if (file.toFile().length() > mostBytes) {
      throw tooLarge.get();
    }
    try (InputStream in = file.toString().equals("-") ? System.in : Files.newInputStream(file)) {
      return reading.from(
          new FilterInputStream(in) {
            private long left = mostBytes;

            @Override
            public int read(byte[] into, int offset, int length) throws IOException {
              int count = super.read(into, offset, length);
              left -= Math.max(0, count);
              if (left < 0) {
                throw tooLarge.get();
              }
              return count;
            }
          });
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
