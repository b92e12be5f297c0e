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
 * Who GPU time is counted for, in an agent's account. For a pod, {@code team} is only what the
 * pod's label claims, and the operator decides whether that counts.
 */
record Payer(String team, String namespace, String workload) {

  static final Payer UNALLOCATED = new Payer(UsageRow.UNALLOCATED, "", "");

  /** A CronJob names each Job after itself and the minute when it was due, counted from 1970. */
  private static final Pattern CRON_JOB_RUN = Pattern.compile("(.+)-([0-9]{8})");

  /** A number that is further than this from the present minute is something else, like a date. */
  private static final Duration MAX_RUN_AGE = Duration.ofDays(366);

  static Payer of(Owner owner, String teamLabel, Instant now) {
    if (owner instanceof Owner.InPod inPod) {
      PodFacts pod = inPod.pod();
      String team = pod.labels().getOrDefault(teamLabel, "");
      return new Payer(team, pod.namespace(), shortened(podWorkload(pod, now)));
    }
    if (owner instanceof Owner.SlurmJob job) {
      String user = requireNonNullElse(job.host().user(), "unknown");
      return new Payer(UsageRow.SLURM, "", shortened("Slurm/" + user));
    }
    return new Payer(UsageRow.HOST, "", shortened(hostWorkload(owner)));
  }

  /** All runs of a CronJob count as one workload. */
  private static String podWorkload(PodFacts pod, Instant now) {
    Matcher run = CRON_JOB_RUN.matcher(pod.workloadName());
    if (pod.workloadKind().equals("Job") && run.matches()) {
      long minutesAgo = now.getEpochSecond() / 60 - Long.parseLong(run.group(2));
      if (Math.abs(minutesAgo) < MAX_RUN_AGE.toMinutes()) {
        return "CronJob/" + run.group(1);
      }
    }
    return pod.workloadKind() + "/" + pod.workloadName();
  }

  private static String hostWorkload(Owner owner) {
    if (owner instanceof Owner.Host host) {
      return "User/"
          + requireNonNullElse(host.loginUser(), requireNonNullElse(host.user(), "unknown"));
    }
    if (owner instanceof Owner.UnmanagedContainer container) {
      return "Container/" + container.runtime();
    }
    return "Pod/(gone)";
  }

  private static String shortened(String name) {
    return StringUtils.abbreviateMiddle(Text.printable(name), "..", UsageRow.LONGEST_NAME);
  }

  UsageRow.Key rowKey(String model) {
    return new UsageRow.Key(team, namespace, workload, model);
  }
}
