package dev.gpumon.holders.operator;

import dev.gpumon.api.namespacereport.GpuNamespaceReport;
import dev.gpumon.api.namespacereport.GpuWait;
import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.base.Text;
import dev.gpumon.base.Timings;
import dev.gpumon.base.kube.ApiWrites;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.fleet.StoredNamespaceReport;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.Part;
import dev.gpumon.reconcile.PartReport;
import dev.gpumon.reconcile.Snapshot;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a GpuNamespaceReport in each namespace that holds, misuses or waits for a GPU, or that has
 * hours in the ledger. It queues the namespaces whose report may have changed, and writes a batch
 * in each pass.
 */
public final class TenantsPart implements Part {
  private static final String CONDITION = "TenantReports";
  private static final int MAX_NAMESPACES_PER_PASS = 50;

  private final NamespaceReportStore store;
  private final Supplier<@Nullable Map<String, List<NamespaceStatus.Month>>> ledgerMonths;
  private final Supplier<Map<String, List<GpuWait>>> currentWaits;
  private final InstantSource clock;
  private final Timings timings;
  private final NamespaceIndex index = new NamespaceIndex();
  private final Set<String> queue = new TreeSet<>();

  /** After a write, a namespace waits, so that the changes of a busy one go out together. */
  private final Map<String, Instant> notBefore = new HashMap<>();

  private final Map<String, String> failures = new TreeMap<>();

  /** The ledger names a deleted namespace for two more months, but it can have no report. */
  private final Set<String> deletedNamespaces = new HashSet<>();

  private String ownerUid = "";
  private Map<String, List<NamespaceStatus.Month>> usage = Map.of();
  private Map<String, List<GpuWait>> waits = Map.of();

  /** {@code ledgerMonths} gives each namespace's hours, or null while the ledger is starting. */
  public TenantsPart(
      NamespaceReportStore store,
      Supplier<@Nullable Map<String, List<NamespaceStatus.Month>>> ledgerMonths,
      Supplier<Map<String, List<GpuWait>>> currentWaits,
      InstantSource clock,
      Timings timings) {
    this.store = store;
    this.ledgerMonths = ledgerMonths;
    this.currentWaits = currentWaits;
    this.clock = clock;
    this.timings = timings;
  }

  @Override
  public String name() {
    return "tenants";
  }

  @Override
  public Schedule schedule() {
    return Schedule.BACKGROUND;
  }

  @Override
  public List<String> conditions() {
    return List.of(CONDITION);
  }

  @Override
  public PartReport run(Snapshot snapshot) {
    if (!store.isServed()) {
      return PartReport.of(ConditionUpdate.crdMissing(CONDITION, "GpuNamespaceReport"));
    }
    if (snapshot.resource().suspended()) {
      return PartReport.of(
          new ConditionUpdate(
              CONDITION,
              false,
              "Suspended",
              "spec.suspend is set, so tenants' reports are out of date."));
    }
    Map<String, List<NamespaceStatus.Month>> months = ledgerMonths.get();
    if (months == null) {
      return PartReport.of(ConditionUpdate.starting(CONDITION));
    }
    queueChangedWaits(currentWaits.get());
    queueChanges(snapshot, months);
    nextBatch().forEach(namespace -> sync(namespace, snapshot.resource()));
    return PartReport.of(condition());
  }

  private void queueChangedWaits(Map<String, List<GpuWait>> now) {
    Stream.concat(waits.keySet().stream(), now.keySet().stream())
        .filter(namespace -> !Objects.equals(waits.get(namespace), now.get(namespace)))
        .forEach(queue::add);
    waits = now;
  }

  private void queueChanges(Snapshot snapshot, Map<String, List<NamespaceStatus.Month>> months) {
    if (!months.equals(usage)) {
      queue.addAll(usage.keySet());
      queue.addAll(months.keySet());
    }
    usage = months;
    deletedNamespaces.retainAll(usage.keySet());
    queue.addAll(index.update(snapshot.fleet().get(), snapshot.reports().get()));
    queue.addAll(store.takeChanged());
    // Every report names the resource as its owner, so a new resource needs them all written.
    if (!ownerUid.equals(snapshot.resource().uid())) {
      ownerUid = snapshot.resource().uid();
      queue.addAll(index.namespaces());
      queue.addAll(usage.keySet());
      queue.addAll(waits.keySet());
      queue.addAll(store.namespaces());
    }
  }

  private List<String> nextBatch() {
    Instant now = clock.instant();
    notBefore.values().removeIf(time -> !now.isBefore(time));
    return queue.stream()
        .filter(namespace -> !notBefore.containsKey(namespace))
        .limit(MAX_NAMESPACES_PER_PASS)
        .toList();
  }

  /** Writes or deletes the namespace's report, unless it already is as it should be. */
  private void sync(String namespace, StoredGpuMonitoring resource) {
    queue.remove(namespace);
    failures.remove(namespace);
    if (index.namespaces().contains(namespace) || waits.containsKey(namespace)) {
      // It has GPU pods, so it may have been made again.
      deletedNamespaces.remove(namespace);
    }
    if (deletedNamespaces.contains(namespace)) {
      return;
    }
    Optional<GpuNamespaceReport> desired = desiredReport(namespace, resource);
    Optional<String> desiredHash =
        desired.map(report -> report.getMetadata().getAnnotations().get(NamespaceReportStore.HASH));
    if (desiredHash.equals(store.storedHash(namespace))) {
      return;
    }
    try {
      desired.ifPresentOrElse(store::write, () -> store.delete(namespace));
      notBefore.put(namespace, clock.instant().plus(timings.namespaceReportInterval()));
    } catch (KubernetesClientException e) {
      if (ApiWrites.namespaceIsGone(e)) {
        deletedNamespaces.add(namespace);
      } else {
        failures.put(namespace, Text.cause(e));
        notBefore.put(namespace, clock.instant().plus(timings.slowRetry()));
        queue.add(namespace);
      }
    }
  }

  /** Returns empty for a namespace of which there is nothing to say. */
  private Optional<GpuNamespaceReport> desiredReport(
      String namespace, StoredGpuMonitoring resource) {
    List<NamespaceStatus.OnNode> nodes = index.nodesOf(namespace);
    if (nodes.isEmpty() && !usage.containsKey(namespace) && !waits.containsKey(namespace)) {
      return Optional.empty();
    }
    GpuNamespaceReport report = StoredNamespaceReport.named(namespace);
    report.getMetadata().setOwnerReferences(List.of(resource.asOwner()));
    report.setStatus(NamespaceReports.sum(nodes, usage.get(namespace), waits.get(namespace)));
    String hash = Text.hash(Kube.SERIALIZATION.asJson(report));
    report.getMetadata().setAnnotations(Map.of(NamespaceReportStore.HASH, hash));
    return Optional.of(report);
  }

  private ConditionUpdate condition() {
    if (failures.isEmpty()) {
      return new ConditionUpdate(
          CONDITION,
          true,
          "Written",
          "Each namespace that holds or misuses a GPU has a GpuNamespaceReport.");
    }
    String firstCause = failures.values().iterator().next();
    return new ConditionUpdate(
        CONDITION,
        false,
        "WriteFailed",
        "Cannot write the report of " + Text.some(failures.keySet()) + ": " + firstCause);
  }
}
