package dev.gpumon.node;

import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuProcess;
import dev.gpumon.verdict.Judgement;
import dev.gpumon.verdict.Owner;
import dev.gpumon.verdict.PodFacts;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One process on one device, judged.
 *
 * @param slurmJob the job that it runs in, inside a pod or not
 * @param gpuHolder for an illegal process, the pod that this device was given to
 */
public record JudgedProcess(
    Gpu gpu,
    GpuProcess process,
    long startTime,
    @Nullable String name,
    Owner owner,
    @Nullable String slurmJob,
    Judgement judgement,
    @Nullable String gpuHolder) {

  /** The same for as long as this process is on this device, also across restarts of the agent. */
  public String id() {
    Integer instance = process.device().gpuInstance();
    Integer compute = process.device().computeInstance();
    return process.pid()
        + "/"
        + startTime
        + "/"
        + gpu.uuid()
        + (instance == null ? "" : "/" + instance)
        + (compute == null ? "" : "/" + compute);
  }

  public @Nullable PodFacts pod() {
    return owner instanceof Owner.InPod in ? in.pod() : null;
  }

  public PodFacts.@Nullable Container container() {
    return owner instanceof Owner.InPod in ? in.container() : null;
  }

  /** Whether a finding would read the same of both. */
  public boolean saysTheSameAs(JudgedProcess other) {
    return process.pid() == other.process.pid()
        && gpu.index() == other.gpu.index()
        && judgement.equals(other.judgement)
        && owner.equals(other.owner)
        && Objects.equals(name, other.name)
        && Objects.equals(gpuHolder, other.gpuHolder);
  }

  public JudgedProcess judged(Judgement other) {
    return new JudgedProcess(gpu, process, startTime, name, owner, slurmJob, other, gpuHolder);
  }
}
