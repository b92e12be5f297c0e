package dev.gpumon.node.nvml;

import dev.gpumon.base.Text;
import dev.gpumon.base.Threads;
import dev.gpumon.node.gpu.Board;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.Telemetry;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Reads the cards' vitals, telemetry and boards on a thread of its own, so that a slow call never
 * delays a verdict. Every third poll starts a round over all cards, and each poll takes the latest
 * results. Only the thread of {@link NvmlSource} may call it.
 */
final class TelemetryThread {
  private static final int POLLS_PER_ROUND = 3;

  /** The longest that a poll waits: for the first round, and for the library to be closed. */
  private static final Duration MAX_WAIT = Duration.ofSeconds(1);

  /** {@code instances} are those that the card had when it was read. */
  private record Latest(
      CardReader.Reading reading, List<Gpu.MigInstance> instances, long atNanos) {}

  private final Duration maxAge;
  private final ExecutorService thread =
      Executors.newSingleThreadExecutor(Threads.named("telemetry"));

  // These go by the card's UUID.
  private final Map<String, Board> boards = new ConcurrentHashMap<>();
  private volatile Map<String, Latest> latest = new ConcurrentHashMap<>();

  private CompletableFuture<?> work = CompletableFuture.completedFuture(null);
  private boolean opened;
  private int polls;
  private long firstPollNanos;
  private volatile boolean closing;

  // Only the thread itself uses these.
  private @Nullable Nvml nvml;
  private final Map<String, CardReader> readers = new HashMap<>();

  /** A reading that is older than {@code maxAge} is dropped. */
  TelemetryThread(Duration maxAge) {
    this.maxAge = maxAge;
  }

  Board boardOf(Gpu gpu) {
    return boards.getOrDefault(gpu.uuid(), Board.UNKNOWN);
  }

  /** Starts a round if one is due, and returns the poll's cards with their latest readings. */
  List<GpuState> addTo(List<GpuState> polled, String library) {
    boolean first = polls == 0;
    if (first) {
      firstPollNanos = System.nanoTime();
    }
    if (polls++ % POLLS_PER_ROUND == 0 && work.isDone()) {
      Map<String, Latest> results = latest;
      opened = true;
      work = CompletableFuture.runAsync(() -> readAll(polled, library, results), thread);
    }
    // Otherwise each restart would turn the health checks to unknown for one poll.
    if (first) {
      awaitWork();
    }
    return polled.stream().map(this::withLatest).toList();
  }

  /** Says which cards have gone unread for too long, if any have. */
  @Nullable String problem(List<GpuState> polled) {
    List<String> unread =
        polled.stream()
            .filter(state -> state.listed() && isOld(firstPollNanos) && fresh(state) == null)
            .map(state -> "GPU " + state.gpu().index())
            .toList();
    return unread.isEmpty()
        ? null
        : "the driver has not given the health and telemetry of %s for over %d s"
            .formatted(Text.some(unread), maxAge.toSeconds());
  }

  /** Frees the samples and closes the library, as soon as any call that is under way returns. */
  void closeLibrary() {
    if (opened) {
      opened = false;
      closing = true;
      work = CompletableFuture.runAsync(this::closeOnThread, thread);
      awaitWork();
    }
  }

  /** Drops the readings, since a card may be reset before the next poll. */
  void forget() {
    latest = new ConcurrentHashMap<>();
    polls = 0;
  }

  private void awaitWork() {
    work.copy().completeOnTimeout(null, MAX_WAIT.toMillis(), TimeUnit.MILLISECONDS).join();
  }

  private GpuState withLatest(GpuState state) {
    Gpu gpu = state.gpu().withBoard(boardOf(state.gpu()));
    Latest last = state.listed() ? fresh(state) : null;
    if (last == null) {
      return state.withGpu(gpu);
    }
    CardReader.Reading reading = last.reading();
    // Another instance may have one of the old ids by now.
    Telemetry telemetry =
        last.instances().equals(gpu.instances())
            ? reading.telemetry()
            : new Telemetry(reading.telemetry().card(), Map.of());
    return state.withGpu(gpu).with(reading.vitals(), telemetry, reading.recovery());
  }

  private @Nullable Latest fresh(GpuState state) {
    Latest last = latest.get(state.gpu().uuid());
    return last == null || isOld(last.atNanos()) ? null : last;
  }

  private boolean isOld(long nanos) {
    return System.nanoTime() - nanos > maxAge.toNanos();
  }

  private void readAll(List<GpuState> polled, String library, Map<String, Latest> results) {
    for (GpuState state : polled) {
      Gpu gpu = state.gpu();
      try {
        if (state.listed() && !closing) {
          CardReader reader = readerOf(gpu, library);
          Board board = reader.complete(boardOf(gpu));
          boards.put(gpu.uuid(), board);
          CardReader.Reading reading = reader.read(state, Boolean.TRUE.equals(board.gpm()));
          results.put(gpu.uuid(), new Latest(reading, gpu.instances(), System.nanoTime()));
        }
      } catch (NvmlException | RuntimeException | LinkageError e) {
        // If this goes on, the card's reading grows old, and the report says so.
        LoggerFactory.getLogger(TelemetryThread.class).debug("cannot read GPU {}", gpu.index(), e);
      }
    }
  }

  private CardReader readerOf(Gpu gpu, String library) throws NvmlException {
    CardReader reader = readers.get(gpu.uuid());
    if (reader == null) {
      if (nvml == null) {
        nvml = new Nvml(library);
      }
      // The indexes shift when a GPU is lost. The call by UUID then fails for every GPU.
      NvmlDevice card = NvmlDevice.byIndex(nvml, gpu.index());
      if (!gpu.uuid().equals(card.text("nvmlDeviceGetUUID"))) {
        throw new NvmlException(NvmlException.NOT_FOUND);
      }
      reader = new CardReader(card);
      readers.put(gpu.uuid(), reader);
    }
    return reader;
  }

  private void closeOnThread() {
    readers.values().forEach(CardReader::close);
    readers.clear();
    if (nvml != null) {
      nvml.close();
      nvml = null;
    }
    closing = false;
  }
}
