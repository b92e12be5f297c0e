package dev.gpumon.base.kube;

import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.http.AsyncBody;
import io.fabric8.kubernetes.client.http.HttpClient;
import io.fabric8.kubernetes.client.http.HttpResponse;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.zip.GZIPInputStream;

/**
 * The body of an answer of the API server, fetched as {@link ApiStream} reads it. The client's own
 * stream would wait for ever on a connection that has gone silent.
 */
final class ApiBody extends InputStream {
  private static final int HEADER_TIMEOUT_SECONDS = 10;
  private static final List<ByteBuffer> END = new ArrayList<>();

  private final BlockingQueue<List<ByteBuffer>> arrived = new LinkedBlockingQueue<>();
  private final Deque<ByteBuffer> unread = new ArrayDeque<>();
  private final HttpResponse<AsyncBody> response;
  private final Duration timeout;
  private boolean ended;

  /** Sends a GET. {@code timeout} is the longest silence between two parts of the answer. */
  ApiBody(KubernetesClient client, String path, String mediaType, Duration timeout)
      throws IOException {
    this.timeout = timeout;
    HttpClient http = client.getHttpClient();
    try {
      response =
          http.consumeBytes(
                  http.newHttpRequestBuilder()
                      .uri(ApiPaths.url(client, path))
                      .header("Accept", mediaType)
                      // The server compresses only a large list, which then comes in a fraction of
                      // the time.
                      .header("Accept-Encoding", path.contains("watch=true") ? "identity" : "gzip")
                      .timeout(HEADER_TIMEOUT_SECONDS, TimeUnit.SECONDS)
                      .build(),
                  (buffers, body) -> arrived.add(buffers))
              .join();
    } catch (CompletionException e) {
      throw new IOException(e);
    }
    var unused = response.body().done().whenComplete((done, failure) -> arrived.add(END));
  }

  /** Closing the returned stream closes this one. */
  InputStream decompressed() throws IOException {
    return compressed() ? new GZIPInputStream(this, 32 << 10) : this;
  }

  private boolean compressed() {
    return "gzip".equals(response.header("Content-Encoding"));
  }

  /** Makes a gzip stream read on to the end, which frees the connection for the next request. */
  @Override
  public int available() {
    return compressed() && !ended ? 1 : 0;
  }

  int code() {
    return response.code();
  }

  @Override
  public int read() throws IOException {
    return fill() ? unread.getFirst().get() & 0xff : -1;
  }

  @Override
  public int read(byte[] into, int offset, int length) throws IOException {
    if (!fill()) {
      return -1;
    }
    int count = Math.min(length, unread.getFirst().remaining());
    unread.getFirst().get(into, offset, count);
    return count;
  }

  private boolean fill() throws IOException {
    unread.removeIf(buffer -> !buffer.hasRemaining());
    while (unread.isEmpty() && !ended) {
      response.body().consume();
      List<ByteBuffer> next = next();
      ended = next == END;
      next.stream().filter(ByteBuffer::hasRemaining).forEach(unread::add);
    }
    if (ended && response.body().done().isCompletedExceptionally()) {
      throw new IOException("the connection to the API server broke");
    }
    return !unread.isEmpty();
  }

  private List<ByteBuffer> next() throws IOException {
    try {
      List<ByteBuffer> next = arrived.poll(timeout.toMillis(), TimeUnit.MILLISECONDS);
      if (next == null) {
        throw new IOException("the API server has been silent for " + timeout.toSeconds() + " s");
      }
      return next;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException();
    }
  }

  @Override
  public void close() {
    // An answer that was read to its end leaves its connection for the next request.
    if (!ended) {
      response.body().cancel();
    }
  }
}
