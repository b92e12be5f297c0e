package dev.gpumon.ledger.agent;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.base.Text;
import dev.gpumon.ledger.LedgerTime;
import dev.gpumon.ledger.agent.Meter.AccountSnapshot;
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
 * Stores the {@link Meter}'s account, which is the node's running total of GPU time, as a
 * GpuNodeUsage, every 15 minutes and when the agent stops. An account that the API server does not
 * take stays in a queue, and is tried again. Thread-safe.
 */
public final class AccountWriter implements AutoCloseable {

  private static final Logger LOG = LoggerFactory.getLogger(AccountWriter.class);
  private static final Duration RETRY = Duration.ofSeconds(30);

  /**
   * An account covers a day, or as little as 15 minutes on a node whose workloads change all the
   * time. So the queue holds between eight hours and a month.
   */
  private static final int MAX_UNSENT = 32;

  private final Meter meter;
  private final Supplier<Optional<String>> nodeUid;
  private final BiConsumer<String, NodeAccount> store;
  private final InstantSource clock;
  private final LongSupplier nanoTime;

  /** By the account's id, oldest first. */
  private final Map<String, NodeAccount> unsent = new LinkedHashMap<>();

  private @Nullable String uid;
  private long nextSnapshotNanos;
  private long nextSendNanos;
  private boolean snapshotWanted;
  private String lastError = "";
  private @Nullable AccountSnapshot lastQueued;

  /**
   * Makes the meter keep an account.
   *
   * @param nodeUid gives the Node's UID, once that is known
   * @param store writes an account under a name
   * @param firstWait the time until the first write, which should differ between a fleet's agents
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
    nextSendNanos = nanoTime.getAsLong();
    nextSnapshotNanos = nextSendNanos + firstWait.toNanos();
    meter.keepAccount();
  }

  /** Has the account written without waiting for its interval, at most twice a minute. */
  public synchronized void writeSoon() {
    snapshotWanted = true;
  }

  /** Does what is due. Call it every few seconds. */
  public synchronized void tick() {
    updateNodeUid();
    long now = nanoTime.getAsLong();
    if (now - nextSnapshotNanos >= 0) {
      long interval = LedgerTime.ACCOUNT_INTERVAL.toNanos();
      long missed = (now - nextSnapshotNanos) / interval;
      nextSnapshotNanos += (missed + 1) * interval;
      queueSnapshot();
    } else if (snapshotWanted && now - nextSendNanos >= 0) {
      queueSnapshot();
    }
    if (!unsent.isEmpty() && now - nextSendNanos >= 0) {
      nextSendNanos = now + RETRY.toNanos();
      send();
    }
  }

  /**
   * A Node that registers again gets a new UID, and so its accounts get new names. Under a second
   * name the same time would count twice. So the old accounts get one last try, and are dropped.
   */
  private void updateNodeUid() {
    String current = nodeUid.get().orElse(uid);
    if (uid != null && !uid.equals(current)) {
      meter.endAccount().ifPresent(last -> unsent.put(last.id(), last.account()));
      send();
      unsent.clear();
    }
    uid = current;
  }

  private void queueSnapshot() {
    snapshotWanted = false;
    AccountSnapshot snapshot = meter.snapshot(clock.instant()).orElse(null);
    // An account that has not changed is not written again. If its day had closed by then, the
    // operator would report it as late.
    if (snapshot != null && !snapshot.equals(lastQueued)) {
      lastQueued = snapshot;
      unsent.put(snapshot.id(), snapshot.account());
    }
    if (unsent.size() > MAX_UNSENT) {
      NodeAccount oldest = requireNonNull(unsent.remove(unsent.keySet().iterator().next()));
      LOG.warn(
          "giving up the account that began at {}: its time will count as unseen",
          oldest.days().get(0).from());
    }
  }

  private void send() {
    if (uid == null) {
      uid = nodeUid.get().orElse(null);
    }
    if (uid == null) {
      return;
    }
    try {
      for (String id : List.copyOf(unsent.keySet())) {
        store.accept(uid + "." + id, requireNonNull(unsent.get(id)));
        unsent.remove(id);
      }
      lastError = "";
    } catch (KubernetesClientException e) {
      String error = Text.cause(e);
      if (!error.equals(lastError)) {
        LOG.warn("cannot write this node's GpuNodeUsage: {}", error);
      }
      lastError = error;
    }
  }

  @Override
  public synchronized void close() {
    meter.stop();
    queueSnapshot();
    send();
  }
}
