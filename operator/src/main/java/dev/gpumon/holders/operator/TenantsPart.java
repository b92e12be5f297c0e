package dev.gpumon.holders.operator;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.Names;
import dev.gpumon.api.namespacereport.GpuNamespaceReport;
import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.Text;
import dev.gpumon.base.Timings;
import dev.gpumon.base.kube.Fields;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.NotKnownException;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.WatchCache;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.fleet.StoredNamespaceReport;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.Follower;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Keeps each namespace's GpuNamespaceReport. A node's change costs the work of its own namespaces.
 * For one thread.
 */
public final class TenantsPart {

  public static final String CONDITION = "TenantReports";

  private static final String HASH = Names.GROUP + "/desired-hash";
  private static final int BATCH = 50;

  private record Heard(NodeStatus report, boolean believed, Set<String> namespaces) {}

  private record Stored(String namespace, String hash) {}

  private final KubernetesClient client;
  private final Clock clock;
  private final Timings timings;
  private final Runnable onWrite;
  private final Supplier<@Nullable Map<String, List<NamespaceStatus.Month>>> ledger;
  private final Map<String, Heard> nodes = new HashMap<>();
  private final Map<String, Set<String>> nodesByNamespace = new HashMap<>();
  private final Set<String> due = new ConcurrentSkipListSet<>();
  private final Map<String, Instant> notBefore = new HashMap<>();
  private final Map<String, String> failures = new TreeMap<>();

  /** The ledger names a deleted namespace for two more months, and it can have no report. */
  private final Set<String> deleted = new HashSet<>();

  private @Nullable WatchCache<Stored> stored;
  private String owner = "";
  private Map<String, List<NamespaceStatus.Month>> usage = Map.of();

  /** {@code ledger} gives each namespace's hours, or null while it is starting. */
  public TenantsPart(
      KubernetesClient client,
      Clock clock,
      Timings timings,
      Supplier<@Nullable Map<String, List<NamespaceStatus.Month>>> ledger,
      Runnable onWrite) {
    this.ledger = ledger;
    this.client = client;
    this.clock = clock;
    this.timings = timings;
    this.onWrite = onWrite;
  }

  public List<ConditionUpdate> run(Follower.Input input) {
    WatchCache<Stored> live = mirror();
    if (!live.served()) {
      return List.of(ConditionUpdate.crdMissing(CONDITION, "GpuNamespaceReport"));
    }
    if (live.problem() != null) {
      throw new NotKnownException(requireNonNullElse(live.problem(), ""));
    }
    if (input.resource().suspended()) {
      return List.of(
          new ConditionUpdate(
              CONDITION,
              false,
              "Suspended",
              "spec.suspend is set, so tenants' reports are out of date."));
    }
    Map<String, List<NamespaceStatus.Month>> months = ledger.get();
    if (months == null) {
      return List.of(ConditionUpdate.starting(CONDITION));
    }
    if (!months.equals(usage)) {
      due.addAll(usage.keySet());
      due.addAll(months.keySet());
    }
    usage = months;
    deleted.retainAll(usage.keySet());
    hear(input);
    if (!owner.equals(input.resource().uid())) {
      owner = input.resource().uid();
      due.addAll(nodesByNamespace.keySet());
      due.addAll(usage.keySet());
      live.items().forEach(each -> due.add(each.namespace()));
    }
    Instant now = clock.instant();
    notBefore.values().removeIf(time -> !now.isBefore(time));
    due.stream()
        .filter(namespace -> !notBefore.containsKey(namespace))
        .limit(BATCH)
        .toList()
        .forEach(namespace -> keep(namespace, live, input.resource()));
    return List.of(
        failures.isEmpty()
            ? new ConditionUpdate(
                CONDITION,
                true,
                "Written",
                "Each namespace that holds or misuses a GPU has a GpuNamespaceReport.")
            : new ConditionUpdate(
                CONDITION,
                false,
                "WriteFailed",
                "Cannot write the report of "
                    + Text.some(failures.keySet())
                    + ": "
                    + failures.values().iterator().next()));
  }

  private WatchCache<Stored> mirror() {
    if (stored == null) {
      var source =
          new ResourceQuery<Stored>(
              "the GpuNamespaceReports",
              StoredNamespaceReport.path(null),
              Fields.of("metadata/annotations"),
              object ->
                  new Stored(
                      object.at("/metadata/namespace").asText(),
                      object.at("/metadata/annotations").path(HASH).asText()));
      stored =
          new WatchCache<>(
              client,
              source.where("metadata.name=" + GpuNamespaceReport.NAME),
              timings.watchPeriod(),
              key -> {
                if (key.contains("/")) {
                  due.add(key.substring(0, key.indexOf('/')));
                }
              });
      stored.awaitAnswer(Duration.ofSeconds(20));
    }
    return stored;
  }

  private void hear(Follower.Input input) {
    Map<String, NodeStatus> reports = input.census().statuses();
    Set<String> gone = new HashSet<>(nodes.keySet());
    for (Fleet.Member member : input.fleet().nodes()) {
      NodeStatus report = reports.get(member.name());
      if (report != null) {
        gone.remove(member.name());
        Heard before = nodes.get(member.name());
        if (before == null
            || !before.report().equals(report)
            || before.believed() != (member.report() != null)) {
          replace(
              member.name(),
              new Heard(
                  report,
                  member.report() != null,
                  Set.copyOf(NamespaceReports.namespaces(report))));
        }
      }
    }
    gone.forEach(node -> replace(node, null));
  }

  private void replace(String node, @Nullable Heard next) {
    Heard before = next == null ? nodes.remove(node) : nodes.put(node, next);
    for (String namespace : before == null ? Set.<String>of() : before.namespaces()) {
      nodesByNamespace.computeIfPresent(
          namespace, (name, held) -> held.remove(node) && held.isEmpty() ? null : held);
      due.add(namespace);
    }
    for (String namespace : next == null ? Set.<String>of() : next.namespaces()) {
      nodesByNamespace.computeIfAbsent(namespace, name -> new HashSet<>()).add(node);
      due.add(namespace);
    }
  }

  private void keep(String namespace, WatchCache<Stored> live, StoredGpuMonitoring resource) {
    due.remove(namespace);
    failures.remove(namespace);
    if (nodesByNamespace.containsKey(namespace)) {
      deleted.remove(namespace);
    } else if (deleted.contains(namespace)) {
      return;
    }
    ObjectNode wanted = wanted(namespace, resource);
    Optional<String> hash = live.get(namespace + "/" + GpuNamespaceReport.NAME).map(Stored::hash);
    if (hash.equals(
        Optional.ofNullable(wanted)
            .map(object -> object.at("/metadata/annotations").path(HASH).asText()))) {
      return;
    }
    try {
      var report = client.resource(StoredNamespaceReport.named(namespace));
      if (wanted == null) {
        report.delete();
      } else {
        report.patch(Kube.apply(Names.OPERATOR, true), wanted.toString());
      }
      onWrite.run();
      notBefore.put(namespace, clock.instant().plus(timings.namespaceReportInterval()));
    } catch (KubernetesClientException e) {
      if (Kube.namespaceIsGone(e)) {
        deleted.add(namespace);
      } else {
        failures.put(namespace, Text.cause(e));
        notBefore.put(namespace, clock.instant().plus(timings.slowRetry()));
        due.add(namespace);
      }
    }
  }

  private @Nullable ObjectNode wanted(String namespace, StoredGpuMonitoring resource) {
    List<NamespaceStatus.OnNode> parts =
        nodesByNamespace.getOrDefault(namespace, Set.of()).stream()
            .map(
                node -> {
                  Heard heard = requireNonNull(nodes.get(node));
                  return NamespaceReports.part(namespace, node, heard.report(), heard.believed());
                })
            .toList();
    if (parts.isEmpty() && !usage.containsKey(namespace)) {
      return null;
    }
    GpuNamespaceReport report = StoredNamespaceReport.named(namespace);
    report.getMetadata().setOwnerReferences(List.of(resource.asOwner()));
    report.setStatus(NamespaceReports.sum(parts, usage.get(namespace)));
    ObjectNode object = Kube.SERIALIZATION.convertValue(report, ObjectNode.class);
    String hash = Text.hash(object.toString());
    object.withObject("/metadata/annotations").put(HASH, hash);
    return object;
  }
}
