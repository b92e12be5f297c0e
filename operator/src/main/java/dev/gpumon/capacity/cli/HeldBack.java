package dev.gpumon.capacity.cli;

import dev.gpumon.api.namespacereport.GpuWait;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.Timestamps;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.capacity.GpuModels;
import dev.gpumon.capacity.WaitReason;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * Work that something other than the scheduler holds back. It may have pods or none.
 *
 * @param links its own name and UID and its owners' UIDs, by which its pods and its Job are found
 * @param gpus what it asks for in all; 0 if it asks for none, or {@link #SOME}
 * @param summary the sentence to give if it has no pod
 * @param quote what the queue or the controller says
 */
record HeldBack(
    String namespace,
    String workload,
    Instant since,
    List<String> links,
    long gpus,
    WaitReason reason,
    String summary,
    Optional<String> quote) {
  /** It asks by a claim or as a share, so the number is not known. */
  static final long SOME = -1;

  GpuWait toWait() {
    var subject =
        new GpuWait.Subject(
            namespace,
            workload,
            /* pod= */ null,
            0,
            Timestamps.format(since),
            gpus == SOME ? null : (double) gpus,
            GpuModels.ANY,
            gpus == SOME ? "GPUs" : Cells.count(gpus, "GPU"));
    return new GpuWait(
        Text.hash(links.toString()),
        subject,
        reason.name(),
        summary,
        List.of(),
        quote.stream().toList());
  }
}
