package dev.gpumon.node;

import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuProcess;
import dev.gpumon.verdict.Judgement;
import dev.gpumon.verdict.Owner;
import dev.gpumon.verdict.PodFacts;
import org.jspecify.annotations.Nullable;

/**
 * One process on one device, with its owner and its verdict. Findings, holders and metrics are made
 * from these.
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

  /**
   * Stays the same for as long as this process is on this device, also across restarts of the
   * agent.
   */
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

  public JudgedProcess judged(Judgement other) {
    return new JudgedProcess(gpu, process, startTime, name, owner, slurmJob, other, gpuHolder);
  }
}
