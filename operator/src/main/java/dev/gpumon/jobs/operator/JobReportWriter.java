package dev.gpumon.jobs.operator;

import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.ApiWrites;
import dev.gpumon.fleet.NamespaceTeam;
import dev.gpumon.fleet.StoredJobReport;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Carries out one batch of a {@link ReportQueue}. It reads each account once for the whole batch.
 */
record JobReportWriter(
    JobStore store,
    UsageSettings settings,
    Map<String, NamespaceTeam> teams,
    List<GpuOffer> offers) {
  /**
   * How a batch went.
   *
   * @param refused the jobs that can have no report
   * @param failures why other reports were not written, by their key
   */
  record Outcome(List<String> refused, Map<String, String> failures) {}

  private record Draft(
      ReportQueue.Task task, @Nullable StoredJobReport before, JobReportBuilder builder) {}

  Outcome write(List<ReportQueue.Task> tasks) {
    var outcome = new Outcome(new ArrayList<>(), new TreeMap<>());
    Map<String, Draft> drafts = new LinkedHashMap<>();
    for (ReportQueue.Task task : tasks) {
      String key = task.sources().key();
      StoredJobReport before = store.read(key).orElse(null);
      if (before != null && !before.isReadable()) {
        outcome.failures().put(key, "a newer gpumon wrote it");
      } else if (before == null && !isInItsNamespace(task.sources())) {
        outcome.refused().add(key);
      } else {
        drafts.put(
            key,
            new Draft(
                task,
                before,
                new JobReportBuilder(before == null ? null : before.status(), settings)));
      }
    }
    drafts.values().stream()
        .flatMap(draft -> draft.task().sources().records().stream())
        .map(RecordDigest::account)
        .distinct()
        .sorted()
        .forEach(
            account ->
                store.readRecords(
                    account,
                    (node, record) ->
                        Optional.ofNullable(drafts.get(record.pod().jobKey()))
                            .ifPresent(draft -> draft.builder().add(node, record))));
    drafts.forEach((key, draft) -> write(key, draft, outcome));
    return outcome;
  }

  /** A namespace that was made again after the job may be another tenant's. */
  private boolean isInItsNamespace(JobSources job) {
    NamespaceTeam namespace = teams.get(JobSources.namespaceOf(job.key()));
    return namespace != null
        && (namespace.created() == null
            || !namespace.created().isAfter(job.until().plusSeconds(60)));
  }

  private void write(String key, Draft draft, Outcome outcome) {
    String namespace = JobSources.namespaceOf(key);
    String team =
        Optional.ofNullable(teams.get(namespace)).map(NamespaceTeam::team).orElse(namespace);
    try {
      draft
          .builder()
          .build(new JobReportBuilder.Context(draft.task().presence(), team, offers))
          .ifPresent(status -> store.write(key, status, draft.task().version(), draft.before()));
    } catch (RuntimeException e) {
      if (e instanceof KubernetesClientException answer && ApiWrites.namespaceIsGone(answer)) {
        outcome.refused().add(key);
      } else {
        outcome.failures().put(key, Text.cause(e));
      }
    }
  }
}
