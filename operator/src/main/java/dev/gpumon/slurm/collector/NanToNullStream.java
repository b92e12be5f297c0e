package dev.gpumon.slurm.collector;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.regex.Pattern;

/** Slurm writes a bare inf or nan, which no JSON parser takes. This gives null in their place. */
final class NanToNullStream extends InputStream {
  private static final Pattern NOT_A_NUMBER = Pattern.compile("-?(inf|nan)");
  private static final int LONGEST = 16;

  private final InputStream source;
  private final StringBuilder word = new StringBuilder();
  private ByteBuffer ready = ByteBuffer.allocate(0);
  private boolean quoted;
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

  private boolean fill() throws IOException {
    while (!ready.hasRemaining()) {
      byte[] chunk = source.readNBytes(8192);
      if (chunk.length == 0) {
        return false;
      }
      ready = ByteBuffer.allocate(2 * chunk.length + LONGEST);
      for (byte next : chunk) {
        take(next);
      }
      ready.flip();
    }
    return true;
  }

  private void take(byte next) {
    if (!quoted && (next == '-' || (next >= 'a' && next <= 'z')) && word.length() < LONGEST) {
      word.append((char) next);
      return;
    }
    if (!word.isEmpty()) {
      ready.put((NOT_A_NUMBER.matcher(word).matches() ? "null" : word.toString()).getBytes(UTF_8));
      word.setLength(0);
    }
    quoted ^= next == '"' && !escaped;
    escaped = next == '\\' && !escaped;
    ready.put(next);
  }
}
