package dev.gpumon.controller;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.Fleet;
import dev.gpumon.api.GpuNamespaceReport;
import dev.gpumon.api.Names;
import dev.gpumon.api.NamespaceStatus;
import dev.gpumon.api.NodeStatus;
import dev.gpumon.controller.observe.NotKnownException;
import dev.gpumon.controller.plan.Finding;
import dev.gpumon.controller.plan.tenant.Tenancy;
import dev.gpumon.fleet.Monitoring;
import dev.gpumon.fleet.TenantReport;
import dev.gpumon.support.Fields;
import dev.gpumon.support.Kube;
import dev.gpumon.support.Mirror;
import dev.gpumon.support.Source;
import dev.gpumon.support.Text;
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
final class TenantsPart {

  static final String CONDITION = "TenantReports";

  private static final String HASH = Names.GROUP + "/desired-hash";
  private static final int BATCH = 50;

  /** A busy namespace's changes go out together. */
  private static final Duration PAUSE = Duration.ofSeconds(5);

  private static final Duration PAUSE_AFTER_FAILURE = Duration.ofSeconds(30);

  private record Heard(NodeStatus report, boolean believed, Set<String> namespaces) {}

  private record Stored(String namespace, String hash) {}

  private final KubernetesClient client;
  private final Clock clock;
  private final Runnable onWrite;
  private final Supplier<@Nullable Map<String, List<NamespaceStatus.Month>>> ledger;
  private final Map<String, Heard> nodes = new HashMap<>();
  private final Map<String, Set<String>> nodesByNamespace = new HashMap<>();
  private final Set<String> due = new ConcurrentSkipListSet<>();
  private final Map<String, Instant> notBefore = new HashMap<>();
  private final Map<String, String> failures = new TreeMap<>();

  /** The ledger names a deleted namespace for two more months, and it can have no report. */
  private final Set<String> deleted = new HashSet<>();

  private @Nullable Mirror<Stored> stored;
  private String owner = "";
  private Map<String, List<NamespaceStatus.Month>> usage = Map.of();

  /** {@code ledger} gives each namespace's hours, or null while it is starting. */
  TenantsPart(
      KubernetesClient client,
      Clock clock,
      Supplier<@Nullable Map<String, List<NamespaceStatus.Month>>> ledger,
      Runnable onWrite) {
    this.ledger = ledger;
    this.client = client;
    this.clock = clock;
    this.onWrite = onWrite;
  }

  List<Finding> run(Follower.Input input) {
    Mirror<Stored> live = mirror();
    if (!live.served()) {
      return List.of(Finding.crdMissing(CONDITION, "GpuNamespaceReport"));
    }
    if (live.problem() != null) {
      throw new NotKnownException(requireNonNullElse(live.problem(), ""));
    }
    if (input.resource().suspended()) {
      return List.of(
          new Finding(
              CONDITION,
              false,
              "Suspended",
              "spec.suspend is set, so tenants' reports are out of date."));
    }
    Map<String, List<NamespaceStatus.Month>> months = ledger.get();
    if (months == null) {
      return List.of(Finding.starting(CONDITION));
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
            ? new Finding(
                CONDITION,
                true,
                "Written",
                "Each namespace that holds or misuses a GPU has a GpuNamespaceReport.")
            : new Finding(
                CONDITION,
                false,
                "WriteFailed",
                "Cannot write the report of "
                    + Text.some(failures.keySet())
                    + ": "
                    + failures.values().iterator().next()));
  }

  private Mirror<Stored> mirror() {
    if (stored == null) {
      var source =
          new Source<Stored>(
              "the GpuNamespaceReports",
              TenantReport.path(null),
              Fields.of("metadata/annotations"),
              object ->
                  new Stored(
                      object.at("/metadata/namespace").asText(),
                      object.at("/metadata/annotations").path(HASH).asText()));
      stored =
          new Mirror<>(
              client,
              source.where("metadata.name=" + GpuNamespaceReport.NAME),
              Duration.ofSeconds(20),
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
              new Heard(report, member.report() != null, Set.copyOf(Tenancy.namespaces(report))));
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

  private void keep(String namespace, Mirror<Stored> live, Monitoring resource) {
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
      var report = client.resource(TenantReport.named(namespace));
      if (wanted == null) {
        report.delete();
      } else {
        report.patch(Kube.apply(Names.OPERATOR, true), wanted.toString());
      }
      onWrite.run();
      notBefore.put(namespace, clock.instant().plus(PAUSE));
    } catch (KubernetesClientException e) {
      if (Kube.namespaceIsGone(e)) {
        deleted.add(namespace);
      } else {
        failures.put(namespace, Text.cause(e));
        notBefore.put(namespace, clock.instant().plus(PAUSE_AFTER_FAILURE));
        due.add(namespace);
      }
    }
  }

  private @Nullable ObjectNode wanted(String namespace, Monitoring resource) {
    List<NamespaceStatus.OnNode> parts =
        nodesByNamespace.getOrDefault(namespace, Set.of()).stream()
            .map(
                node -> {
                  Heard heard = requireNonNull(nodes.get(node));
                  return Tenancy.part(namespace, node, heard.report(), heard.believed());
                })
            .toList();
    if (parts.isEmpty() && !usage.containsKey(namespace)) {
      return null;
    }
    GpuNamespaceReport report = TenantReport.named(namespace);
    report.getMetadata().setOwnerReferences(List.of(resource.asOwner()));
    report.setStatus(Tenancy.sum(parts, usage.get(namespace)));
    ObjectNode object = Kube.SERIALIZATION.convertValue(report, ObjectNode.class);
    String hash = Text.hash(object.toString());
    object.withObject("/metadata/annotations").put(HASH, hash);
    return object;
  }
}
