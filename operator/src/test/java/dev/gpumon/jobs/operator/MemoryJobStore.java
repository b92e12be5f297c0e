package dev.gpumon.jobs.operator;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.jobreport.JobPhase;
import dev.gpumon.api.jobreport.JobStatus;
import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.nodeusage.PodRecord;
import dev.gpumon.base.kube.ApiJson;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.Metadata;
import dev.gpumon.fleet.NamespaceTeam;
import dev.gpumon.fleet.StoredJobReport;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.stream.Stream;

/** Keeps accounts and reports in memory. All goes through JSON, as it does on a server. */
final class MemoryJobStore implements JobStore {
  final Map<String, NodeAccount> accounts = new TreeMap<>();
  final Map<String, JobStatus> reports = new TreeMap<>();
  Instant namespaceCreated = Instant.EPOCH;
  int writes;
  boolean failing;

  private final Map<String, SourceVersion> versions = new HashMap<>();

  private static <T> T stored(T value, Class<T> type) {
    return ApiJson.bind(
        Kube.SERIALIZATION.unmarshal(Kube.SERIALIZATION.asJson(value), JsonNode.class), type);
  }

  void put(String name, NodeAccount account) {
    accounts.put(name, stored(account, NodeAccount.class));
  }

  @Override
  public boolean isServed() {
    return true;
  }

  @Override
  public List<List<RecordDigest>> digests() {
    return accounts.keySet().stream()
        .map(name -> recordsOf(name).map(record -> RecordDigest.of(name, record)).toList())
        .toList();
  }

  private Stream<PodRecord> recordsOf(String account) {
    return accounts.get(account).pods().stream().filter(PodRecord::wellFormed);
  }

  @Override
  public List<ReportEntry> reports() {
    return reports.entrySet().stream()
        .map(
            each ->
                new ReportEntry(
                    each.getKey(),
                    JobPhase.of(each.getValue().summary().phase()).isOver(),
                    each.getValue().summary().until(),
                    4000,
                    versions.get(each.getKey())))
        .toList();
  }

  @Override
  public Map<String, NamespaceTeam> teams(String teamLabel) {
    return Map.of("ml", new NamespaceTeam("ml", "vision", namespaceCreated));
  }

  @Override
  public void readRecords(String account, BiConsumer<String, PodRecord> each) {
    recordsOf(account).forEach(record -> each.accept(accounts.get(account).node(), record));
  }

  @Override
  public Optional<StoredJobReport> read(String key) {
    var metadata =
        ApiJson.convert(Map.of("namespace", "ml", "name", JobSources.nameOf(key)), Metadata.class);
    return Optional.ofNullable(reports.get(key))
        .map(status -> new StoredJobReport(metadata, status));
  }

  @Override
  public void write(String key, JobStatus status, SourceVersion version, StoredJobReport before) {
    if (failing) {
      throw new KubernetesClientException("etcd is full");
    }
    writes++;
    reports.put(key, stored(status, JobStatus.class));
    versions.put(key, version);
  }

  @Override
  public void delete(String key) {
    reports.remove(key);
  }
}
