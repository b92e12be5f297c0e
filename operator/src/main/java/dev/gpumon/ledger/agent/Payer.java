package dev.gpumon.ledger.agent;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.Text;
import dev.gpumon.verdict.Owner;
import dev.gpumon.verdict.PodFacts;
import dev.gpumon.verdict.Workload;
import java.util.Map;
import org.apache.commons.lang3.StringUtils;

/**
 * Who GPU time is counted for, in an agent's account. For a pod, {@code team} is only what the
 * pod's label claims, and the operator decides whether that counts.
 */
record Payer(String team, String namespace, String workload, Map<String, String> labels) {

  static final Payer UNALLOCATED = new Payer(UsageRow.UNALLOCATED, "", "", Map.of());
  static final Payer UNAVAILABLE = new Payer(UsageRow.UNAVAILABLE, "", "", Map.of());

  static Payer of(Owner owner, UsageSettings settings) {
    if (owner instanceof Owner.InPod inPod) {
      PodFacts pod = inPod.pod();
      return new Payer(
          pod.labels().getOrDefault(settings.teamLabel(), ""),
          pod.namespace(),
          shortened(Workload.of(pod).id()),
          settings.recorded(pod.labels()));
    }
    if (owner instanceof Owner.SlurmJob job) {
      String user = requireNonNullElse(job.host().user(), "unknown");
      return new Payer(UsageRow.SLURM, "", shortened("Slurm/" + user), Map.of());
    }
    return new Payer(UsageRow.HOST, "", shortened(hostWorkload(owner)), Map.of());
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

  UsageRow.Key rowKey(String model, String pool) {
    return new UsageRow.Key(team, namespace, workload, model, pool, labels);
  }
}
