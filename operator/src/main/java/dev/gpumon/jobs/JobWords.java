package dev.gpumon.jobs;

import dev.gpumon.api.jobreport.GpuUse;
import dev.gpumon.api.jobreport.JobDay;
import dev.gpumon.base.input.Durations;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.health.Xid;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.util.Locale;

/** Writes a job's figures for sentences, alike in its notes, its Events and {@code gpumon job}. */
public final class JobWords {
  private JobWords() {}

  public static String time(double seconds) {
    return Durations.precise(Duration.ofSeconds(Math.round(seconds)));
  }

  public static String between(Instant from, Instant until) {
    return Durations.precise(Duration.between(from, until));
  }

  public static String gpuHours(double gpuSeconds) {
    String hours = Cells.amount(gpuSeconds / 3600);
    return hours + (hours.equals("1") ? " GPU hour" : " GPU hours");
  }

  public static String money(BigDecimal amount, String currency) {
    return String.format(
        Locale.ROOT, amount.doubleValue() < 100 ? "%.2f %s" : "%,.0f %s", amount, currency);
  }

  /** Such as "71 of 80 GiB". */
  public static String memory(GpuUse.Memory peak) {
    return Cells.memory(peak.usedBytes(), peak.grantedBytes())
        .replace("/", " of ")
        .replace("Gi", " GiB");
  }

  /** Such as "GPU 3 of node gpu-09 (pod train-2)". */
  public static String place(String gpu, String node, String pod) {
    return gpu + " of node " + node + " (pod " + pod + ")";
  }

  public static String place(JobDay.Rank rank) {
    return place(
        "GPU " + Cells.gpu(rank.gpu().index(), rank.gpu().instance()), rank.node(), rank.pod());
  }

  /** Such as "XID 31 (Memory page fault)". */
  public static String xid(int code) {
    return "XID " + code + " (" + Xid.of(code).meaning() + ")";
  }

  /** What to do about an XID that ends a process and needs no repair. */
  public static String xidAdvice(int code) {
    return code == Xid.CONTAINED_ECC
        ? "That is an error of the GPU's memory, and not of the job. Run the job again."
        : "Such an error mostly comes from the job's own code. Run it with CUDA_LAUNCH_BLOCKING=1"
            + " or compute-sanitizer to find the place. If it fails only on this GPU, tell the"
            + " administrator.";
  }

  public static String hangAdvice() {
    return "Look in the logs for a rank that has failed or fallen behind, and take a stack with"
        + " py-spy dump. A timeout on collectives ends such a wait by itself.";
  }
}
