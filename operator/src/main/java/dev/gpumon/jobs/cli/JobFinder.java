package dev.gpumon.jobs.cli;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.jobreport.JobDay;
import dev.gpumon.api.jobreport.JobPhase;
import dev.gpumon.api.jobreport.JobStatus;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.base.kube.Metadata;
import dev.gpumon.base.kube.PodStatus;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.fleet.StoredJobReport;
import dev.gpumon.fleet.cli.ScopeOptions;
import dev.gpumon.jobs.JobNames;
import dev.gpumon.jobs.JobWords;
import dev.gpumon.jobs.Threshold;
import dev.gpumon.verdict.PodOwner;
import dev.gpumon.verdict.Workload;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Finds the report that a person means by a workload's, a pod's or a report's name. */
record JobFinder(KubernetesClient client, @Nullable String namespace) {
  private static final int MAX_NAME_LENGTH = 320;

  /** A controller ends a pod's name with its number, or with five of these characters. */
  private static final String POD_SUFFIX = "-(.+-)?([0-9]+|[bcdfghj-np-tv-xz24-9]{5})";

  /**
   * The report, and the others that the name fits.
   *
   * @param earlierRuns the names of their reports, the latest first
   */
  record Found(StoredJobReport report, List<String> earlierRuns) {}

  private record Pod(Metadata metadata, PodStatus status) {}

  /** Throws {@link BadInputException} with what is known of the name, if it has no report. */
  Found find(String name) {
    if (name.isEmpty() || name.length() > MAX_NAME_LENGTH) {
      throw new BadInputException(
          "a job's name has 1 to "
              + MAX_NAME_LENGTH
              + " characters, and this one has "
              + name.length());
    }
    List<StoredJobReport> found = byWorkload(name);
    String bare = name.replaceFirst("(?i)^pods?/", "");
    if (found.isEmpty() && Arguments.isNodeName(bare)) {
      found = byObjectName(bare);
    }
    if (found.isEmpty()) {
      ScopeOptions.requireNamespace(client, namespace);
      throw new BadInputException(
          "no report is named '%s'%s. A job gets one when it has held a GPU for %s, and keeps it for 30 days by default. gpumon jobs lists the reports, and gpumon why the jobs that wait"
              .formatted(
                  Text.printable(name, 80),
                  namespace == null ? "" : " in namespace " + namespace,
                  JobWords.time(Threshold.SHORTEST_JOB.value())));
    }
    return latest(name, found);
  }

  /** Says so if the report's workload has run again since, and that run has no report. */
  Optional<String> newerRun(StoredJobReport report) {
    JobStatus.Summary job = report.status().summary();
    if (!JobPhase.of(job.phase()).isOver()) {
      return Optional.empty();
    }
    return ResourceQuery.of(
            "the pods",
            ApiPaths.core(report.metadata().namespace(), "pods"),
            Metadata.Only.class,
            Metadata.Only::metadata)
        .metadataOnly()
        .listIfAllowed(client)
        .stream()
        .filter(
            pod ->
                Workload.of(pod).id().equals(job.workload())
                    && requireNonNullElse(pod.creationTimestamp(), Instant.EPOCH)
                        .isAfter(job.until()))
        .findFirst()
        .map(
            pod ->
                "this is not its latest run: the pod "
                    + pod.name()
                    + " is newer, and is in no report yet or ran too briefly for one");
  }

  private List<StoredJobReport> byWorkload(String name) {
    return StoredJobReport.in(namespace)
        .labelled(StoredJobReport.WORKLOAD_LABEL + "=" + StoredJobReport.labelFor(name))
        .listCached(client)
        .stream()
        .filter(
            report ->
                !name.contains("/") || report.status().summary().workload().equalsIgnoreCase(name))
        .toList();
  }

  private List<StoredJobReport> byObjectName(String name) {
    List<StoredJobReport> named = named(namespace, name);
    if (!named.isEmpty()) {
      return named;
    }
    List<Pod> pods =
        ResourceQuery.of("the pods", ApiPaths.core(namespace, "pods"), Pod.class)
            .where("metadata.name=" + name)
            .listIfAllowed(client);
    if (!pods.isEmpty()) {
      List<StoredJobReport> ofPods = pods.stream().flatMap(pod -> reportOf(pod).stream()).toList();
      if (ofPods.isEmpty()) {
        throw new BadInputException(whyNoReport(pods.get(0)));
      }
      return ofPods;
    }
    return StoredJobReport.query(
            namespace, StoredJobReport.class, report -> hadPod(report, name) ? report : null)
        .listCached(client);
  }

  private List<StoredJobReport> reportOf(Pod pod) {
    Metadata metadata = pod.metadata();
    return named(
        metadata.namespace(),
        JobNames.reportOf(Workload.of(metadata), metadata.labels(), PodOwner.of(metadata).uid()));
  }

  private List<StoredJobReport> named(@Nullable String in, String name) {
    return StoredJobReport.in(in).where("metadata.name=" + name).list(client);
  }

  /** A large job lists only some of its pods. The others are named after its workload. */
  private static boolean hadPod(StoredJobReport report, String pod) {
    String workload = report.status().summary().workload();
    boolean namedAfterIt =
        pod.matches(Pattern.quote(workload.substring(workload.indexOf('/') + 1)) + POD_SUFFIX);
    return report.status().days().stream()
        .map(JobDay::ranks)
        .anyMatch(
            ranks ->
                (namedAfterIt && ranks.count() > ranks.listed().size())
                    || ranks.listed().stream().anyMatch(rank -> rank.pod().equals(pod)));
  }

  private static String whyNoReport(Pod pod) {
    String name = "pod " + pod.metadata().namespace() + "/" + pod.metadata().name();
    String rule =
        "A job gets a report when it has held a GPU for "
            + JobWords.time(Threshold.SHORTEST_JOB.value());
    Instant start = pod.status().startTime();
    if (start == null) {
      return name + " has not started, so it has no report. " + rule;
    }
    Instant end =
        pod.status().containerStatuses().stream()
            .map(
                container ->
                    Optional.ofNullable(container.state().terminated())
                        .map(PodStatus.Terminated::finishedAt)
                        .orElseGet(Instant::now))
            .max(Comparator.naturalOrder())
            .orElseGet(Instant::now);
    return Threshold.SHORTEST_JOB.liesBetween(start, end)
        ? name
            + " has no report. It holds no GPU, or no agent has counted it yet, or its report has"
            + " expired"
        : name
            + " has run for only "
            + JobWords.between(start, end)
            + ", which is too short. "
            + rule;
  }

  private static Found latest(String name, List<StoredJobReport> found) {
    List<String> workloads =
        found.stream()
            .map(
                report ->
                    report.status().summary().workload() + " -n " + report.metadata().namespace())
            .distinct()
            .sorted()
            .toList();
    if (workloads.size() > 1) {
      throw new BadInputException(
          "'" + name + "' fits several jobs. Give one of these: " + Text.some(workloads));
    }
    List<StoredJobReport> latestFirst =
        found.stream()
            .sorted(
                Comparator.comparing((StoredJobReport report) -> report.status().summary().start())
                    .reversed())
            .toList();
    if (!latestFirst.get(0).isReadable()) {
      throw new IllegalStateException("a newer gpumon wrote this report. Use that release");
    }
    return new Found(
        latestFirst.get(0),
        latestFirst.stream().skip(1).map(report -> report.metadata().name()).toList());
  }
}
