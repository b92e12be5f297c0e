package dev.gpumon.agent.view;

import dev.gpumon.agent.cluster.SourceState;
import dev.gpumon.agent.cluster.Workloads;
import dev.gpumon.agent.gpu.Gpu;
import dev.gpumon.agent.gpu.GpuProcess;
import dev.gpumon.agent.gpu.GpuSample;
import dev.gpumon.agent.gpu.GpuState;
import dev.gpumon.agent.gpu.GuardedSource;
import dev.gpumon.agent.grants.GrantInputs;
import dev.gpumon.agent.proc.HostProcess;
import dev.gpumon.agent.proc.ProcessTable;
import dev.gpumon.api.AgentConfig;
import dev.gpumon.verdict.Judge;
import dev.gpumon.verdict.Judgement;
import dev.gpumon.verdict.Owner;
import dev.gpumon.verdict.Policy;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Takes one look at the node: GPU processes, their owners, their grants, a verdict for each. For
 * one thread.
 */
public final class Inspector implements AutoCloseable {
  private static final Owner GONE =
      new Owner.Unreadable("the process has ended, or is not in this /proc");

  /** An idle GPU has a few MiB in use; a CUDA context takes more than this. */
  private static final long HIDDEN_PROCESS_BYTES = 256L << 20;

  private record IndexKey(GrantInputs inputs, List<Gpu> gpus, Set<String> extraResources) {}

  private final List<GuardedSource> gpuSources;
  private final ProcessTable table;
  private final Workloads workloads;
  private final Predicate<GpuProcess> trusted;
  private final boolean lacksHostPid;
  private final boolean nested;
  private IndexKey indexKey = new IndexKey(GrantInputs.NONE, List.of(), Set.of());
  private PodIndex index = new PodIndex(GrantInputs.NONE, List.of(), Set.of());

  /**
   * Sets up the inputs.
   *
   * @param live whether the GPU sources are the driver, whose list depends on our PID namespace
   * @param trusted whether a listed PID may be looked up in this /proc
   */
  public Inspector(
      List<GuardedSource> gpuSources,
      ProcessTable table,
      Workloads workloads,
      boolean live,
      Predicate<GpuProcess> trusted) {
    this.gpuSources = gpuSources;
    this.table = table;
    this.workloads = workloads;
    this.trusted = trusted;
    this.lacksHostPid = live && table.proc().lacksHostPid();
    this.nested = live && table.proc().isNested();
  }

  /** With a {@code pause}, the driver is let go and not asked; the text says why. */
  public NodeView look(AgentConfig config, Instant now, @Nullable String pause) {
    List<SourceState> sources = new ArrayList<>();
    List<GpuState> gpus = sample(pause, sources);
    sources.add(new SourceState("proc", procProblem(gpus)));
    if (lacksHostPid) {
      // An older driver gives host PIDs and a newer one ours: we cannot know whom they mean.
      gpus = gpus.stream().map(GpuState::withoutProcesses).toList();
    }
    GrantInputs inputs = workloads.current();
    var key =
        new IndexKey(inputs, gpus.stream().map(GpuState::gpu).toList(), config.extraGpuResources());
    if (!key.equals(indexKey)) {
      indexKey = key;
      index = new PodIndex(inputs, key.gpus(), key.extraResources());
    }
    List<Sighting> sightings = judge(gpus, config.policy(), now);
    sources.addAll(workloads.sources());
    boolean blind =
        !gpuSources.isEmpty()
            && gpus.stream().noneMatch(state -> state.listed() || !state.processes().isEmpty());
    return new NodeView(
        now,
        gpus,
        sightings,
        inputs.kubelet().known() ? index.allocations() : null,
        sources,
        blind);
  }

  @Override
  public void close() {
    gpuSources.forEach(GuardedSource::close);
  }

  public boolean needsRestart() {
    return gpuSources.stream().anyMatch(guarded -> guarded.source().needsRestart());
  }

  /**
   * A vendor whose hardware is absent is left out, unless no GPU was found at all: then the first
   * speaks.
   */
  private List<GpuState> sample(@Nullable String pause, List<SourceState> states) {
    List<GpuState> gpus = new ArrayList<>();
    List<SourceState> absent = new ArrayList<>();
    for (GuardedSource guarded : gpuSources) {
      GpuSample sample = pause == null ? guarded.sample() : guarded.release(pause);
      gpus.addAll(sample.gpus());
      boolean expected = !sample.gpus().isEmpty() || guarded.source().hardwarePresent();
      (expected ? states : absent).add(new SourceState(guarded.source().name(), sample.problem()));
    }
    if (states.isEmpty()) {
      absent.stream().findFirst().ifPresent(states::add);
    }
    return gpus;
  }

  private @Nullable String procProblem(List<GpuState> gpus) {
    if (lacksHostPid) {
      return "hostPID is not set, so the driver hides every process outside this container";
    }
    boolean hidden =
        nested
            && gpus.stream()
                .anyMatch(
                    state ->
                        state.processes().isEmpty()
                            && state.unexplainedBytes() > HIDDEN_PROCESS_BYTES);
    return hidden
        ? "a GPU has memory in use and no process: the driver may be hiding processes outside this"
            + " PID namespace"
        : null;
  }

  private List<Sighting> judge(List<GpuState> gpus, Policy policy, Instant now) {
    table.startPoll();
    List<Sighting> sightings = new ArrayList<>();
    Set<String> unlisted = new HashSet<>();
    for (GpuState state : gpus) {
      for (GpuProcess process : state.processes()) {
        Sighting sighting = sighting(state.gpu(), process, Set.of(), policy, now);
        sightings.add(sighting);
        if (sighting.owner() instanceof Owner.UnlistedPod pod) {
          unlisted.add(pod.uid());
        }
      }
    }
    Set<String> gone = workloads.confirmGone(unlisted);
    if (!gone.isEmpty()) {
      sightings.replaceAll(
          each ->
              each.owner() instanceof Owner.UnlistedPod
                  ? sighting(each.gpu(), each.process(), gone, policy, now)
                  : each);
    }
    return sightings;
  }

  private Sighting sighting(
      Gpu gpu, GpuProcess process, Set<String> gonePods, Policy policy, Instant now) {
    HostProcess host = trusted.test(process) ? table.find(process.pid()) : null;
    Owner owner = host == null ? GONE : index.ownerOf(host, gonePods);
    Judgement judgement = Judge.judge(owner, process.device(), policy, now);
    return new Sighting(
        gpu,
        process,
        host == null ? 0 : host.startTime(),
        host == null || host.name().isEmpty() ? process.program() : host.name(),
        owner,
        host == null ? null : host.placement().slurmJob(),
        judgement,
        judgement.illegal() ? index.holderOf(process.device()) : null);
  }
}
