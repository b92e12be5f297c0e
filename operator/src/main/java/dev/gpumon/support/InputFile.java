package dev.gpumon.support;

import com.fasterxml.jackson.core.ErrorReportConfiguration;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamWriteConstraints;
import com.fasterxml.jackson.core.io.ContentReference;
import com.fasterxml.jackson.core.io.IOContext;
import com.fasterxml.jackson.core.json.ByteSourceJsonBootstrapper;
import com.fasterxml.jackson.core.util.BufferRecycler;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.Reader;
import java.io.StringWriter;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.function.Supplier;

/** Reads a user's text file however their editor or shell saved it. */
public final class InputFile {
  public static final int MAX_BYTES = 32 << 20;

  /** What is made of a file's text as it streams in. */
  public interface Reading<T> {
    T from(BufferedReader text) throws IOException;
  }

  private InputFile() {}

  /** The file's text without a byte order mark. The path {@code -} is standard input. */
  public static String read(Path file) {
    String text = read(file, MAX_BYTES, InputFile::whole);
    if (text.isBlank()) {
      throw new BadInputException(file + ": the file is empty");
    }
    return text;
  }

  public static <T> T read(Path file, long mostBytes, Reading<T> reading) {
    Supplier<BadInputException> tooLarge =
        () ->
            new BadInputException(
                file + ": larger than the limit of " + (mostBytes >> 20) + " MiB");
    if (file.toFile().length() > mostBytes) {
      throw tooLarge.get();
    }
    try (InputStream in = file.toString().equals("-") ? System.in : Files.newInputStream(file)) {
      return reading.from(
          decode(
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
              }));
    } catch (NoSuchFileException e) {
      throw new BadInputException(file + ": no such file", e);
    } catch (AccessDeniedException e) {
      throw new BadInputException(file + ": permission denied", e);
    } catch (IOException e) {
      throw new BadInputException(file + ": " + e.getMessage(), e);
    }
  }

  /** Without a byte order mark. */
  public static String text(byte[] bytes) {
    try {
      return whole(decode(new ByteArrayInputStream(bytes)));
    } catch (IOException e) {
      throw new BadInputException("not text: " + e.getMessage(), e);
    }
  }

  private static String whole(Reader text) throws IOException {
    var out = new StringWriter();
    text.transferTo(out);
    return out.toString().replaceFirst("^\uFEFF+", "");
  }

  /** Jackson tells UTF-8, 16 and 32 apart, with or without a mark, and reads as it goes. */
  private static BufferedReader decode(InputStream bytes) throws IOException {
    var source =
        new ByteSourceJsonBootstrapper(
            new IOContext(
                StreamReadConstraints.defaults(),
                StreamWriteConstraints.defaults(),
                ErrorReportConfiguration.defaults(),
                new BufferRecycler(),
                ContentReference.unknown(),
                false),
            bytes);
    source.detectEncoding();
    return new BufferedReader(source.constructReader());
  }
}
