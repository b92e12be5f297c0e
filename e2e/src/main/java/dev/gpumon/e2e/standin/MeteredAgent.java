package dev.gpumon.e2e.standin;

import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.holders.agent.Holders;
import dev.gpumon.holders.agent.ShareUsage;
import dev.gpumon.jobs.agent.JobRecorder;
import dev.gpumon.ledger.DaySum;
import dev.gpumon.ledger.agent.AccountWriter;
import dev.gpumon.ledger.agent.Meter;
import dev.gpumon.ledger.agent.MeteredNode;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.pods.PodLife;
import dev.gpumon.verdict.PodFacts;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The agent's own code for holders, the ledger and the pods' records, from one start of an agent to
 * its end. Its caller says what each poll sees.
 */
public final class MeteredAgent {
  private final Holders holders = new Holders(false);
  private final Meter meter;
  private final @Nullable JobRecorder jobs;
  private final AccountWriter writer;

  /** Without {@code lives}, its accounts have no records of pods, and the jobs get no reports. */
  public MeteredAgent(
      String node,
      String uid,
      @Nullable Function<PodFacts, Optional<PodLife>> lives,
      BiConsumer<String, NodeAccount> store,
      InstantSource clock,
      LongSupplier nanoTime) {
    meter = new Meter(node, nanoTime);
    jobs = lives == null ? null : new JobRecorder(node, lives, (namespace, job) -> false);
    if (jobs != null) {
      meter.recordPodsWith(jobs);
    }
    writer =
        new AccountWriter(meter, () -> Optional.of(uid), store, clock, nanoTime, DaySum.PERIOD);
  }

  /** Counts one poll, and returns what each holder uses. */
  public @Nullable List<ShareUsage> count(NodeView view, MeteredNode node, AgentConfig config) {
    List<ShareUsage> usages = holders.advance(view, List.of(), Map.of());
    meter.count(view.time(), view, usages, node, config);
    if (jobs != null) {
      jobs.noteIncidents(node.faults(), List.of(), view.gpus());
    }
    writer.tick();
    return usages;
  }

  public List<GpuHolder> holders() {
    return holders.listed();
  }

  /** Has the next poll write the account. */
  public void writeSoon() {
    writer.writeSoon();
  }

  /** Writes the account for the last time. */
  public void stop() {
    writer.close();
  }
}
