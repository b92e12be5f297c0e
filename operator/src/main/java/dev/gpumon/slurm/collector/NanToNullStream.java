package dev.gpumon.slurm.collector;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.regex.Pattern;

/**
 * Replaces the bare words inf and nan in a stream of JSON with null. slurmrestd writes them in its
 * list of shares, and no JSON parser accepts them. Text inside strings is not changed.
 */
final class NanToNullStream extends InputStream {
  private static final Pattern NOT_A_NUMBER = Pattern.compile("-?(inf|nan)");
  private static final int MAX_WORD_LENGTH = 16;

  private final InputStream source;

  /** The letters outside a string that have been read, and not yet passed on. */
  private final StringBuilder word = new StringBuilder();

  /** The bytes that have been converted, and wait for the reader. */
  private ByteBuffer ready = ByteBuffer.allocate(0);

  private boolean inString;
  private boolean escaped;

  NanToNullStream(InputStream source) {
    this.source = source;
  }

  @Override
  public int read() throws IOException {
    return fill() ? ready.get() & 0xff : -1;
  }

  @Override
  public int read(byte[] into, int offset, int length) throws IOException {
    if (!fill()) {
      return -1;
    }
    int count = Math.min(length, ready.remaining());
    ready.get(into, offset, count);
    return count;
  }

  @Override
  public void close() throws IOException {
    source.close();
  }

  /** Converts more of the source if nothing is ready. Returns false at its end. */
  private boolean fill() throws IOException {
    while (!ready.hasRemaining()) {
      byte[] chunk = source.readNBytes(8192);
      if (chunk.length == 0) {
        return false;
      }
      ready = ByteBuffer.allocate(2 * chunk.length + MAX_WORD_LENGTH);
      for (byte next : chunk) {
        convert(next);
      }
      ready.flip();
    }
    return true;
  }

  private void convert(byte next) {
    if (!inString
        && (next == '-' || (next >= 'a' && next <= 'z'))
        && word.length() < MAX_WORD_LENGTH) {
      word.append((char) next);
      return;
    }
    if (!word.isEmpty()) {
      ready.put((NOT_A_NUMBER.matcher(word).matches() ? "null" : word.toString()).getBytes(UTF_8));
      word.setLength(0);
    }
    inString ^= next == '"' && !escaped;
    escaped = next == '\\' && !escaped;
    ready.put(next);
  }
}
