package dev.gpumon.app.agent;

import dev.gpumon.base.Threads;
import dev.gpumon.jobs.agent.JobRecorder;
import dev.gpumon.ledger.DaySum;
import dev.gpumon.ledger.StoredLedger;
import dev.gpumon.ledger.agent.AccountWriter;
import dev.gpumon.ledger.agent.Meter;
import dev.gpumon.node.workloads.OwnNode;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Clock;
import java.time.Duration;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Runs the ledger's {@link AccountWriter} beside the poll loop. It writes early when a job's report
 * waits for news, and once more when the agent stops.
 */
public final class AccountSchedule implements AutoCloseable {
  private static final Duration TICK = Duration.ofSeconds(2);

  /** Agents that started together must not all write together. */
  private static final int MAX_JITTER_SECONDS = 600;

  private final AccountWriter writer;
  private final ScheduledExecutorService timer;
  private final Thread shutdownHook;

  public AccountSchedule(
      KubernetesClient client, OwnNode node, Meter meter, JobRecorder jobs, Clock clock) {
    meter.recordPodsWith(jobs);
    Duration period =
        DaySum.PERIOD.minusSeconds(ThreadLocalRandom.current().nextInt(MAX_JITTER_SECONDS));
    writer =
        new AccountWriter(
            meter, node::uid, new StoredLedger(client)::write, clock, System::nanoTime, period);
    timer =
        Threads.repeat(
            "accounts",
            TICK,
            () -> {
              if (jobs.takeNews()) {
                writer.writeSoon();
              }
              writer.tick();
            });
    shutdownHook = new Thread(writer::close);
    Runtime.getRuntime().addShutdownHook(shutdownHook);
  }

  @Override
  public void close() {
    try {
      writer.close();
    } finally {
      timer.shutdown();
      Runtime.getRuntime().removeShutdownHook(shutdownHook);
    }
  }
}
