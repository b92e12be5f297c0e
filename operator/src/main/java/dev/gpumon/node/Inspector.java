package dev.gpumon.node;

import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuProcess;
import dev.gpumon.node.gpu.GpuSample;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.GuardedSource;
import dev.gpumon.node.gpu.Passthrough;
import dev.gpumon.node.grants.GrantInputs;
import dev.gpumon.node.proc.HostProcess;
import dev.gpumon.node.proc.ProcessTable;
import dev.gpumon.node.workloads.SourceState;
import dev.gpumon.node.workloads.Workloads;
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
 * Reads the node once in each poll: the GPU processes, their owners and their grants. It gives each
 * process a verdict. The agent and {@code gpumon scan} both use it. Not thread-safe.
 */
public final class Inspector implements AutoCloseable {
  /** The source that is down while the driver may be hiding processes. */
  public static final String PROC = "proc";

  private static final Owner GONE =
      new Owner.Unreadable("the process has ended, or is not in this /proc");

  /** An idle GPU has a few MiB in use; a CUDA context takes more than this. */
  private static final long HIDDEN_PROCESS_BYTES = 256L << 20;

  /** The inputs of a {@link PodIndex}. The index is built again when they change. */
  private record IndexKey(GrantInputs inputs, List<Gpu> gpus, AgentConfig config) {}

  private final List<GuardedSource> gpuSources;
  private final ProcessTable table;
  private final Workloads workloads;
  private final Predicate<GpuProcess> trusted;
  private final boolean lacksHostPid;
  private final boolean nested;
  private @Nullable IndexKey indexKey;
  private PodIndex index = new PodIndex(GrantInputs.NONE, List.of(), Set.of(), Set.of());
  private @Nullable Passthrough passthrough;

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

  /** Makes it close the driver while a claim waits for a GPU to be bound to vfio. */
  public Inspector yieldingTo(Passthrough claims) {
    passthrough = claims;
    return this;
  }

  /** Whether the node has a process of this PID, whatever the driver says. */
  public boolean exists(int pid) {
    return table.find(pid) != null;
  }

  /** With a {@code pause}, the driver is closed and not read. The text says why. */
  public NodeView look(AgentConfig config, Instant now, @Nullable String pause) {
    List<SourceState> sources = new ArrayList<>();
    List<GpuState> gpus = sample(pause != null ? pause : passthroughPause(now), sources);
    // A node with no GPU and no problem has nothing to see, as when all its GPUs are bound to vfio.
    boolean nothingToSee = gpus.isEmpty() && sources.stream().allMatch(SourceState::up);
    sources.add(new SourceState(PROC, procProblem(gpus)));
    if (lacksHostPid) {
      // An older driver gives the host's PIDs and a newer one ours, so we cannot use them.
      gpus = gpus.stream().map(GpuState::withoutProcesses).toList();
    }
    GrantInputs inputs = workloads.current();
    updateIndex(inputs, gpus, config);
    List<JudgedProcess> processes = judgeAll(gpus, config.policy(), now);
    sources.addAll(workloads.sources());
    boolean blind =
        !nothingToSee
            && gpus.stream().noneMatch(state -> state.listed() || !state.processes().isEmpty());
    return new NodeView(
        now,
        gpus,
        processes,
        areGrantsKnown(inputs) ? index.allocations() : null,
        index.reservations(),
        sources,
        blind);
  }

  private @Nullable String passthroughPause(Instant now) {
    return passthrough == null
        ? null
        : passthrough.release(workloads.current().claims().passthrough(), now).orElse(null);
  }

  private void updateIndex(GrantInputs inputs, List<GpuState> gpus, AgentConfig config) {
    var key = new IndexKey(inputs, gpus.stream().map(GpuState::gpu).toList(), config);
    if (!key.equals(indexKey)) {
      index =
          new PodIndex(
              inputs, key.gpus(), config.extraGpuResources(), config.reservationNamespaces());
    }
    indexKey = key;
  }

  private boolean areGrantsKnown(GrantInputs inputs) {
    // Without the list of pods, every GPU would look free.
    boolean podsKnown =
        !inputs.pods().isEmpty() || workloads.sources().stream().allMatch(SourceState::up);
    return inputs.kubelet().known() && podsKnown;
  }

  @Override
  public void close() {
    gpuSources.forEach(GuardedSource::close);
  }

  public boolean needsRestart() {
    return gpuSources.stream().anyMatch(limited -> limited.source().needsRestart());
  }

  /**
   * Adds the state of each source to {@code states}. A vendor whose hardware is absent is left out.
   * If that leaves none, the first is added, so that the report says why no GPU was found.
   */
  private List<GpuState> sample(@Nullable String pause, List<SourceState> states) {
    List<GpuState> gpus = new ArrayList<>();
    List<SourceState> absent = new ArrayList<>();
    for (GuardedSource limited : gpuSources) {
      GpuSample sample = pause == null ? limited.sample() : limited.release(pause);
      gpus.addAll(sample.gpus());
      boolean expected = !sample.gpus().isEmpty() || limited.source().hardwarePresent();
      (expected ? states : absent)
          .add(
              new SourceState(
                  limited.source().name(),
                  sample.problem(),
                  sample.driverAtFault(),
                  sample.recovery()));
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

  private List<JudgedProcess> judgeAll(List<GpuState> gpus, Policy policy, Instant now) {
    table.startPoll();
    List<JudgedProcess> processes = new ArrayList<>();
    Set<String> unlistedPods = new HashSet<>();
    for (GpuState state : gpus) {
      for (GpuProcess process : state.processes()) {
        JudgedProcess judged = judge(state.gpu(), process, Set.of(), policy, now);
        processes.add(judged);
        if (judged.owner() instanceof Owner.UnlistedPod pod) {
          unlistedPods.add(pod.uid());
        }
      }
    }
    // The list of pods may be stale. A process is an orphan only once its pod is confirmed gone.
    Set<String> gonePods = workloads.confirmGone(unlistedPods);
    processes.replaceAll(
        each ->
            each.owner() instanceof Owner.UnlistedPod
                ? judge(each.gpu(), each.process(), gonePods, policy, now)
                : each);
    return processes;
  }

  private JudgedProcess judge(
      Gpu gpu, GpuProcess process, Set<String> gonePods, Policy policy, Instant now) {
    HostProcess host = trusted.test(process) ? table.find(process.pid()) : null;
    Owner owner = host == null ? GONE : index.ownerOf(host, gonePods);
    Judgement judgement = Judge.judge(owner, process.device(), policy, now);
    return new JudgedProcess(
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
