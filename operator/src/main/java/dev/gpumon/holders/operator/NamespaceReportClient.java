package dev.gpumon.holders.operator;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.namespacereport.GpuNamespaceReport;
import dev.gpumon.base.Timings;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.ApiWrites;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.Metadata;
import dev.gpumon.base.kube.NotKnownException;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.WatchCache;
import dev.gpumon.fleet.StoredNamespaceReport;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Watches and writes the GpuNamespaceReports on the API server. The watch keeps only each report's
 * hash. It starts with the first read, so a replica that is not the leader watches nothing. Not
 * thread-safe.
 */
public final class NamespaceReportClient implements NamespaceReportStore {
  private static final Duration FIRST_LIST_TIMEOUT = Duration.ofSeconds(20);

  private record StoredReport(String namespace, String hash) {}

  private static final ResourceQuery<StoredReport> REPORTS =
      ResourceQuery.of(
              "the GpuNamespaceReports",
              StoredNamespaceReport.path(/* namespace= */ null),
              Metadata.Only.class,
              report ->
                  new StoredReport(
                      report.metadata().namespace(),
                      report.metadata().annotations().getOrDefault(HASH, "")))
          .where("metadata.name=" + GpuNamespaceReport.NAME);

  private final KubernetesClient client;
  private final Duration watchPeriod;
  private final Runnable onWrite;

  /** The watch's thread adds to it. */
  private final Set<String> changed = ConcurrentHashMap.newKeySet();

  private @Nullable WatchCache<StoredReport> cache;

  public NamespaceReportClient(KubernetesClient client, Timings timings, Runnable onWrite) {
    this.client = client;
    this.watchPeriod = timings.watchPeriod();
    this.onWrite = onWrite;
  }

  @Override
  public boolean isServed() {
    if (!cache().served()) {
      return false;
    }
    String problem = cache().problem();
    if (problem != null) {
      throw new NotKnownException(problem);
    }
    return true;
  }

  @Override
  public List<String> namespaces() {
    return cache().items().stream().map(StoredReport::namespace).toList();
  }

  @Override
  public Set<String> takeChanged() {
    Set<String> taken = Set.copyOf(changed);
    changed.removeAll(taken);
    return taken;
  }

  @Override
  public Optional<String> storedHash(String namespace) {
    return cache().get(namespace + "/" + GpuNamespaceReport.NAME).map(StoredReport::hash);
  }

  @Override
  public void write(GpuNamespaceReport report) {
    // The patch has the status with its nulls, which remove the counts that are no longer known.
    ObjectNode patch = Documents.JSON.createObjectNode();
    patch.set("metadata", Kube.SERIALIZATION.convertValue(report.getMetadata(), JsonNode.class));
    ObjectNode status = Documents.JSON.valueToTree(report.getStatus());
    status.forEach(Documents::withoutNulls);
    patch.set("status", status);
    ApiWrites.mergeOrCreate(client, report, patch.toString());
    onWrite.run();
  }

  @Override
  public void delete(String namespace) {
    client.resource(StoredNamespaceReport.named(namespace)).delete();
    onWrite.run();
  }

  private WatchCache<StoredReport> cache() {
    if (cache == null) {
      cache = new WatchCache<>(client, REPORTS, watchPeriod, this::onChange);
      cache.awaitAnswer(FIRST_LIST_TIMEOUT);
    }
    return cache;
  }

  /** A key is namespace/name. One without a slash is about the watch itself. */
  private void onChange(String key) {
    int slash = key.indexOf('/');
    if (slash >= 0) {
      changed.add(key.substring(0, slash));
    }
  }
}
