package dev.gpumon.ledger.agent;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.Text;
import dev.gpumon.verdict.Owner;
import dev.gpumon.verdict.PodFacts;
import java.time.Duration;
import java.time.Instant;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;

/**
 * Whom GPU time is put down to. A pod's team is only what its label claims: the operator decides
 * whether that counts.
 */
record Payer(String team, String namespace, String workload) {

  static final Payer NOBODY = new Payer(UsageRow.UNALLOCATED, "", "");

  /** A CronJob names each Job after itself and the minute that it was due, counted from 1970. */
  private static final Pattern RUN = Pattern.compile("(.+)-([0-9]{8})");

  static Payer of(Owner owner, String teamLabel, Instant now) {
    if (owner instanceof Owner.InPod in) {
      PodFacts pod = in.pod();
      return new Payer(
          pod.labels().getOrDefault(teamLabel, ""), pod.namespace(), shortened(workload(pod, now)));
    }
    if (owner instanceof Owner.SlurmJob job) {
      return new Payer(
          UsageRow.SLURM,
          "",
          shortened("Slurm/" + requireNonNullElse(job.host().user(), "unknown")));
    }
    return new Payer(
        UsageRow.HOST,
        "",
        shortened(
            owner instanceof Owner.Host host
                ? "User/"
                    + requireNonNullElse(
                        host.loginUser(), requireNonNullElse(host.user(), "unknown"))
                : owner instanceof Owner.UnmanagedContainer container
                    ? "Container/" + container.runtime()
                    : "Pod/(gone)"));
  }

  private static String workload(PodFacts pod, Instant now) {
    Matcher run = RUN.matcher(pod.workloadName());
    long minutesAgo =
        pod.workloadKind().equals("Job") && run.matches()
            ? now.getEpochSecond() / 60 - Long.parseLong(run.group(2))
            : Long.MAX_VALUE;
    return Math.abs(minutesAgo) < Duration.ofDays(366).toMinutes()
        ? "CronJob/" + run.group(1)
        : pod.workloadKind() + "/" + pod.workloadName();
  }

  private static String shortened(String name) {
    return StringUtils.abbreviateMiddle(Text.printable(name), "..", UsageRow.LONGEST_NAME);
  }

  UsageRow.Key on(String model) {
    return new UsageRow.Key(team, namespace, workload, model);
  }
}
