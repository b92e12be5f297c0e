package dev.gpumon.holders.cli;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;

import dev.gpumon.api.jobreport.HeldGpu;
import dev.gpumon.api.jobreport.JobDay;
import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.fleet.LiveFigures.HolderUse;
import dev.gpumon.fleet.StoredJobReport;
import dev.gpumon.fleet.cli.LiveReader;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Gives a tenant's {@code top} the recent figures in its jobs' reports, since a tenant may not ask
 * the agents.
 */
record ReportedUse(List<StoredJobReport> reports) {
  /** Older figures would mislead more than a dash does. */
  private static final Duration MAX_AGE = Duration.ofHours(1);

  static ReportedUse read(KubernetesClient client, String namespace, Instant now) {
    try {
      return new ReportedUse(
          StoredJobReport.in(namespace)
              .labelled("!" + StoredJobReport.ENDED_LABEL)
              .listIfServed(client)
              .stream()
              .filter(
                  report ->
                      report.isReadable()
                          && report.status().summary().until().isAfter(now.minus(MAX_AGE)))
              .toList());
    } catch (KubernetesClientException e) {
      if (e.getCode() != 403) {
        throw e;
      }
      return new ReportedUse(List.of());
    }
  }

  TopView addTo(TopView view) {
    Map<String, List<JobDay>> lastDays =
        reports.stream()
            .collect(
                groupingBy(
                    report -> report.status().summary().workload(),
                    mapping(
                        report -> report.status().days().get(report.status().days().size() - 1),
                        toList())));
    Map<String, List<HolderUse>> byNode = new HashMap<>();
    for (TopRow row : view.rows()) {
      GpuHolder holder = requireNonNull(row.holder());
      useOf(holder, lastDays.getOrDefault(holder.workload(), List.of()))
          .ifPresent(use -> byNode.computeIfAbsent(row.node(), node -> new ArrayList<>()).add(use));
    }
    List<String> remarks =
        byNode.isEmpty()
            ? List.of()
            : List.of(
                "UTIL and MEMORY are not live: they come from the jobs' reports, which are written"
                    + " about every 15 minutes");
    return view.withFigures(new LiveReader.Answers<>(byNode, remarks));
  }

  /** A large job lists only some of its GPUs. The others get the job's latest utilization. */
  private static Optional<HolderUse> useOf(GpuHolder holder, List<JobDay> jobs) {
    Optional<HeldGpu.Recent> recent =
        jobs.stream()
            .flatMap(job -> job.ranks().listed().stream())
            .filter(
                rank ->
                    rank.pod().equals(holder.pod())
                        && rank.gpu().index() == holder.gpuIndex()
                        && Objects.equals(rank.gpu().instance(), holder.gpuInstance()))
            .flatMap(rank -> Stream.ofNullable(rank.gpu().recent()))
            .findFirst()
            .or(
                () ->
                    jobs.stream()
                        .filter(job -> job.ranks().count() > job.ranks().listed().size())
                        .findFirst()
                        .map(ReportedUse::ofWholeJob));
    return recent.map(
        use ->
            new HolderUse(
                holder.key(),
                holder.idleSince() == null ? use.utilization() : Double.valueOf(0),
                use.usedMemoryBytes()));
  }

  private static HeldGpu.Recent ofWholeJob(JobDay job) {
    double[] slots = job.timeline().utilization();
    double last = slots.length == 0 ? Double.NaN : slots[slots.length - 1];
    return new HeldGpu.Recent(
        Double.isNaN(last) ? null : Math.round(last * 100) / 100.0, /* usedMemoryBytes= */ null);
  }
}
