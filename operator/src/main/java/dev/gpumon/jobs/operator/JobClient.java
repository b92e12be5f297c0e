package dev.gpumon.jobs.operator;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toMap;

import dev.gpumon.api.Names;
import dev.gpumon.api.jobreport.GpuJobReport;
import dev.gpumon.api.jobreport.JobPhase;
import dev.gpumon.api.jobreport.JobStatus;
import dev.gpumon.api.nodeusage.PodRecord;
import dev.gpumon.base.Timings;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.Metadata;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.Watches;
import dev.gpumon.fleet.NamespaceTeam;
import dev.gpumon.fleet.StoredJobReport;
import dev.gpumon.ledger.StoredLedger;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.apache.commons.lang3.math.NumberUtils;
import org.jspecify.annotations.Nullable;

/**
 * Watches the agents' accounts and the jobs' reports, and writes the reports. The watches keep only
 * digests, and start with the first read. Not thread-safe.
 */
final class JobClient implements JobStore {
  private static final String SOURCES = Names.GROUP + "/sources";
  private static final String BYTES = Names.GROUP + "/bytes";

  /** The metadata of a report, with what the server adds to it. */
  private static final int METADATA_BYTES = 1300;

  private record Account(Metadata.Basic metadata, Spec spec) {
    record Spec(String node, List<PodRecord> pods) {}

    Stream<PodRecord> records() {
      return spec.pods().stream().filter(PodRecord::wellFormed);
    }

    List<RecordDigest> digests() {
      return records().map(record -> RecordDigest.of(metadata.name(), record)).toList();
    }
  }

  private static final ResourceQuery<List<RecordDigest>> DIGESTS =
      ResourceQuery.of("the pods' records", StoredLedger.ACCOUNTS, Account.class, Account::digests);

  private static final ResourceQuery<ReportEntry> REPORTS =
      StoredJobReport.query(/* namespace= */ null, StoredJobReport.Brief.class, JobClient::entry);

  private final KubernetesClient client;
  private final Watches watches;
  private final Runnable onWrite;

  JobClient(KubernetesClient client, Timings timings, Runnable onWrite) {
    this.client = client;
    this.watches = new Watches(client, timings.watchPeriod(), () -> {});
    this.onWrite = onWrite;
  }

  private static ReportEntry entry(StoredJobReport.Brief report) {
    Metadata metadata = report.metadata();
    JobStatus.Summary summary = report.status().summary();
    return new ReportEntry(
        metadata.namespace() + "/" + metadata.name(),
        JobPhase.of(summary.phase()).isOver(),
        summary.until(),
        Math.max(METADATA_BYTES, NumberUtils.toInt(metadata.annotations().get(BYTES))),
        SourceVersion.parse(metadata.annotations().getOrDefault(SOURCES, "")));
  }

  @Override
  public boolean isServed() {
    watches.sweep();
    return watches.readIfServed(REPORTS).isPresent() && watches.readIfServed(DIGESTS).isPresent();
  }

  @Override
  public List<List<RecordDigest>> digests() {
    return watches.read(DIGESTS);
  }

  @Override
  public List<ReportEntry> reports() {
    return watches.read(REPORTS);
  }

  @Override
  public Map<String, NamespaceTeam> teams(String teamLabel) {
    return watches.read(NamespaceTeam.byLabel(teamLabel)).stream()
        .collect(toMap(NamespaceTeam::namespace, team -> team));
  }

  @Override
  public void readRecords(String account, BiConsumer<String, PodRecord> each) {
    ResourceQuery.of("the pods' records", StoredLedger.ACCOUNTS, Account.class)
        .where("metadata.name=" + account)
        .forEach(
            client,
            found -> found.records().forEach(record -> each.accept(found.spec().node(), record)));
  }

  @Override
  public Optional<StoredJobReport> read(String key) {
    return StoredJobReport.in(JobSources.namespaceOf(key))
        .where("metadata.name=" + JobSources.nameOf(key))
        .list(client)
        .stream()
        .findFirst();
  }

  @Override
  public void write(
      String key, JobStatus status, SourceVersion version, @Nullable StoredJobReport before) {
    GpuJobReport report = named(key);
    report.setStatus(status);
    ObjectMeta metadata = report.getMetadata();
    if (before != null) {
      metadata.setResourceVersion(before.metadata().resourceVersion());
      metadata.getLabels().putAll(before.metadata().labels());
      metadata.getLabels().remove(StoredJobReport.ENDED_LABEL);
      metadata.getAnnotations().putAll(before.metadata().annotations());
    }
    metadata
        .getLabels()
        .put(StoredJobReport.WORKLOAD_LABEL, StoredJobReport.labelFor(status.summary().workload()));
    if (JobPhase.of(status.summary().phase()).isOver()) {
      metadata
          .getLabels()
          .put(StoredJobReport.ENDED_LABEL, StoredJobReport.labelFor(status.summary().until()));
    }
    metadata.getAnnotations().put(SOURCES, version.text());
    metadata
        .getAnnotations()
        .put(
            BYTES,
            String.valueOf(
                METADATA_BYTES + Kube.SERIALIZATION.asJson(status).getBytes(UTF_8).length));
    if (before == null) {
      client.resource(report).create();
    } else {
      client.resource(report).update();
    }
    onWrite.run();
  }

  @Override
  public void delete(String key) {
    client.resource(named(key)).delete();
    onWrite.run();
  }

  private static GpuJobReport named(String key) {
    var report = new GpuJobReport();
    report.setMetadata(
        new ObjectMetaBuilder()
            .withNamespace(JobSources.namespaceOf(key))
            .withName(JobSources.nameOf(key))
            .build());
    return report;
  }
}
