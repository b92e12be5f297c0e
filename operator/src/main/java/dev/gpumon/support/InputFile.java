package dev.gpumon.support;

import com.fasterxml.jackson.core.ErrorReportConfiguration;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamWriteConstraints;
import com.fasterxml.jackson.core.io.ContentReference;
import com.fasterxml.jackson.core.io.IOContext;
import com.fasterxml.jackson.core.json.ByteSourceJsonBootstrapper;
import com.fasterxml.jackson.core.util.BufferRecycler;
import com.ibm.icu.text.CharsetDetector;
import java.io.BufferedReader;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.function.Supplier;

/** Reads a user's text file however their editor or shell saved it. */
public final class InputFile {
  public static final int MAX_BYTES = 32 << 20;

  /** What is made of a file as it streams in. */
  public interface Reading<S, T> {
    T from(S source) throws IOException;
  }

  private InputFile() {}

  /** The file's text without a byte order mark. The path {@code -} is standard input. */
  public static String read(Path file) {
    String text = open(file, MAX_BYTES, in -> text(in.readAllBytes()));
    if (text.isBlank()) {
      throw new BadInputException(file + ": the file is empty");
    }
    return text;
  }

  /** For JSON and YAML, which are Unicode by their standards and may be too large to hold. */
  public static <T> T read(Path file, long mostBytes, Reading<BufferedReader, T> reading) {
    return open(file, mostBytes, in -> reading.from(unicode(in)));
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
    } catch (AccessDeniedException e) {
      throw new BadInputException(file + ": permission denied", e);
    } catch (IOException e) {
      throw new BadInputException(file + ": " + e.getMessage(), e);
    }
  }

  /**
   * Without a byte order mark. Spreadsheets save in a Windows code page, and PowerShell in UTF-16.
   */
  public static String text(byte[] bytes) {
    String text = new CharsetDetector().getString(bytes, null);
    if (text == null) {
      throw new BadInputException("the file is not text");
    }
    return text.replaceFirst("^\uFEFF+", "");
  }

  /** Jackson tells UTF-8, 16 and 32 apart, with or without a mark, and reads as it goes. */
  private static BufferedReader unicode(InputStream bytes) throws IOException {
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
