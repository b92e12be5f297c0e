package dev.gpumon.ledger.agent;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.base.Text;
import dev.gpumon.ledger.DaySum;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Hands in the meter's account every 15 minutes, and when the agent stops. What the API server does
 * not take is kept, and tried again.
 */
public final class AccountWriter implements AutoCloseable {

  private static final Logger LOG = LoggerFactory.getLogger(AccountWriter.class);
  private static final Duration RETRY = Duration.ofSeconds(30);

  /** A month of a quiet node's, or eight hours of one whose workloads never stop changing. */
  private static final int MOST_UNSENT = 32;

  private final Meter meter;
  private final Supplier<Optional<String>> nodeUid;
  private final BiConsumer<String, NodeAccount> store;
  private final InstantSource clock;
  private final LongSupplier nanoTime;
  private final Map<String, NodeAccount> unsent = new LinkedHashMap<>();
  private @Nullable String uid;
  private long nextReading;
  private long nextTry;
  private String complaint = "";
  private Meter.@Nullable Reading last;

  /**
   * Its first reading comes after {@code firstWait}, which should differ between the agents of a
   * fleet.
   */
  public AccountWriter(
      Meter meter,
      Supplier<Optional<String>> nodeUid,
      BiConsumer<String, NodeAccount> store,
      InstantSource clock,
      LongSupplier nanoTime,
      Duration firstWait) {
    this.meter = meter;
    this.nodeUid = nodeUid;
    this.store = store;
    this.clock = clock;
    this.nanoTime = nanoTime;
    nextTry = nanoTime.getAsLong();
    nextReading = nextTry + firstWait.toNanos();
    meter.keepBook();
  }

  /** Does what is due. Call it every few seconds. */
  public synchronized void tick() {
    followNode();
    long now = nanoTime.getAsLong();
    if (now - nextReading >= 0) {
      nextReading += (1 + (now - nextReading) / DaySum.PERIOD.toNanos()) * DaySum.PERIOD.toNanos();
      read();
    }
    if (!unsent.isEmpty() && now - nextTry >= 0) {
      nextTry = now + RETRY.toNanos();
      send();
    }
  }

  /**
   * Under a second name the same time would count twice, so a Node that registers again begins a
   * new account.
   */
  private void followNode() {
    String current = nodeUid.get().orElse(uid);
    if (uid != null && !uid.equals(current)) {
      meter.closeBook().ifPresent(reading -> unsent.put(reading.id(), reading.account()));
      send();
      unsent.clear();
    }
    uid = current;
  }

  private void read() {
    // Written again after its day has closed, an account would look like one that came too late.
    meter
        .read(clock.instant())
        .filter(reading -> !reading.equals(last))
        .ifPresent(
            reading -> {
              last = reading;
              unsent.put(reading.id(), reading.account());
            });
    if (unsent.size() > MOST_UNSENT) {
      NodeAccount lost = requireNonNull(unsent.remove(unsent.keySet().iterator().next()));
      LOG.warn(
          "giving up the account that began at {}: its time will count as unseen",
          lost.days().get(0).from());
    }
  }

  private void send() {
    uid = uid != null ? uid : nodeUid.get().orElse(null);
    try {
      for (String id : uid == null ? List.<String>of() : List.copyOf(unsent.keySet())) {
        store.accept(uid + "." + id, requireNonNull(unsent.get(id)));
        unsent.remove(id);
      }
      complaint = "";
    } catch (KubernetesClientException e) {
      if (!complaint.equals(Text.cause(e))) {
        complaint = Text.cause(e);
        LOG.warn("cannot write this node's GpuNodeUsage: {}", complaint);
      }
    }
  }

  @Override
  public synchronized void close() {
    meter.stop();
    read();
    send();
  }
}
