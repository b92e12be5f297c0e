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
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Takes one look at the node: GPU processes, their owners, their grants, a verdict for each. For
 * one thread.
 */
public final class Inspector implements AutoCloseable {
  /** The source that is down while the driver may be hiding processes. */
  public static final String PROC = "proc";

  private static final Owner GONE =
      new Owner.Unreadable("the process has ended, or is not in this /proc");

  /** An idle GPU has a few MiB in use; a CUDA context takes more than this. */
  private static final long HIDDEN_PROCESS_BYTES = 256L << 20;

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
   * The last poll's verdicts. One stands for as long as its process, the pods and the rules in
   * force are the same.
   */
  private IdentityHashMap<HostProcess, JudgedProcess> judged = new IdentityHashMap<>();

  private long rulesExpired;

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

  /** Has it let go of the driver while a claim waits for a GPU to be bound to vfio. */
  public Inspector yieldingTo(Passthrough claims) {
    passthrough = claims;
    return this;
  }

  /** Whether the node has a process of this PID, whatever the driver says. */
  public boolean exists(int pid) {
    return table.find(pid) != null;
  }

  /** With a {@code pause}, the driver is let go and not asked; the text says why. */
  public NodeView look(AgentConfig config, Instant now, @Nullable String pause) {
    List<SourceState> sources = new ArrayList<>();
    String release =
        pause != null || passthrough == null
            ? pause
            : passthrough.release(workloads.current().claims().passthrough(), now).orElse(null);
    List<GpuState> gpus = sample(release, sources);
    boolean everySourceAnswers = sources.stream().allMatch(SourceState::up);
    sources.add(new SourceState(PROC, procProblem(gpus)));
    if (lacksHostPid) {
      // An older driver gives host PIDs and a newer one ours: we cannot know whom they mean.
      gpus = gpus.stream().map(GpuState::withoutProcesses).toList();
    }
    GrantInputs inputs = workloads.current();
    var key = new IndexKey(inputs, gpus.stream().map(GpuState::gpu).toList(), config);
    long expired =
        config.policy().exemptions().stream()
            .filter(rule -> rule.expires() != null && !now.isBefore(rule.expires()))
            .count();
    if (!key.equals(indexKey)) {
      indexKey = key;
      index =
          new PodIndex(
              inputs, key.gpus(), config.extraGpuResources(), config.reservationNamespaces());
      judged.clear();
    } else if (expired != rulesExpired) {
      judged.clear();
    }
    rulesExpired = expired;
    List<JudgedProcess> sightings = judge(gpus, config.policy(), now);
    sources.addAll(workloads.sources());
    // With no list of pods, every GPU would look free.
    boolean granted =
        inputs.kubelet().known()
            && (!inputs.pods().isEmpty() || workloads.sources().stream().allMatch(SourceState::up));
    // With no GPU and no problem there is nothing to see, as on a node whose GPUs are all vfio's.
    boolean blind =
        !(gpus.isEmpty() && everySourceAnswers)
            && gpus.stream().noneMatch(state -> state.listed() || !state.processes().isEmpty());
    return new NodeView(now, gpus, sightings, granted ? index.allocations() : null, sources, blind);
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
      (expected ? states : absent)
          .add(
              new SourceState(
                  guarded.source().name(),
                  sample.problem(),
                  sample.driversFault(),
                  sample.demand()));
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

  private List<JudgedProcess> judge(List<GpuState> gpus, Policy policy, Instant now) {
    table.startPoll();
    IdentityHashMap<HostProcess, JudgedProcess> before = judged;
    judged = new IdentityHashMap<>(before.size());
    List<JudgedProcess> sightings = new ArrayList<>();
    Set<String> unlisted = new HashSet<>();
    for (GpuState state : gpus) {
      for (GpuProcess process : state.processes()) {
        HostProcess host = trusted.test(process) ? table.find(process.pid()) : null;
        JudgedProcess last = host == null ? null : before.get(host);
        JudgedProcess sighting =
            last != null && last.process().device().equals(process.device())
                ? new JudgedProcess(
                    state.gpu(),
                    process,
                    last.startTime(),
                    last.name(),
                    last.owner(),
                    last.slurmJob(),
                    last.judgement(),
                    last.gpuHolder())
                : sighting(state.gpu(), process, Set.of(), policy, now);
        if (host != null) {
          judged.put(host, sighting);
        }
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

  private JudgedProcess sighting(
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
