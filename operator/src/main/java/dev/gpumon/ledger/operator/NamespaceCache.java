package dev.gpumon.ledger.operator;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.base.kube.Metadata;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.ledger.NamespaceFacts;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/**
 * A cache of each namespace's team and labels, for {@link LedgerPart}. With it, a namespace that is
 * created and deleted between two passes is still billed to its team. Not thread-safe.
 */
public final class NamespaceCache {

  private final Function<UsageSettings, Map<String, NamespaceFacts>> list;
  private final Map<String, NamespaceFacts> known = new HashMap<>();

  /** The namespaces that were looked up since the last pass, also those that were not found. */
  private final Set<String> lookedUp = new HashSet<>();

  private Set<String> existingAtLastPass = Set.of();

  /** {@code list} asks the API server for every namespace. */
  public NamespaceCache(Function<UsageSettings, Map<String, NamespaceFacts>> list) {
    this.list = list;
  }

  static NamespaceCache on(KubernetesClient client) {
    return new NamespaceCache(settings -> list(client, settings));
  }

  private static Map<String, NamespaceFacts> list(KubernetesClient client, UsageSettings settings) {
    Map<String, NamespaceFacts> all = new HashMap<>();
    ResourceQuery.of("the namespaces", ApiPaths.core(null, "namespaces"), Metadata.Only.class)
        .metadataOnly()
        .forEach(
            client,
            namespace -> {
              Metadata metadata = namespace.metadata();
              String team = metadata.labels().getOrDefault(settings.teamLabel(), "");
              all.put(
                  metadata.name(),
                  new NamespaceFacts(
                      metadata.uid(),
                      team.isEmpty() ? metadata.name() : team,
                      settings.recorded(metadata.labels())));
            });
    return all;
  }

  /**
   * Caches the namespaces that hold GPUs now. It asks the API server only if one of them is new,
   * and returns whether it did.
   */
  public boolean learn(Set<String> holdingGpus, UsageSettings settings) {
    Set<String> unknown =
        holdingGpus.stream()
            .filter(name -> !known.containsKey(name) && !lookedUp.contains(name))
            .collect(toSet());
    if (unknown.isEmpty()) {
      return false;
    }
    list.apply(settings).entrySet().stream()
        .filter(each -> unknown.contains(each.getKey()))
        .forEach(each -> known.put(each.getKey(), each.getValue()));
    lookedUp.addAll(unknown);
    return true;
  }

  /** The namespaces that exist, and those that have gone since the last pass. */
  public Map<String, NamespaceFacts> forPass(UsageSettings settings) {
    Map<String, NamespaceFacts> existing = list.apply(settings);
    existingAtLastPass = Set.copyOf(existing.keySet());
    known.putAll(existing);
    return Map.copyOf(known);
  }

  /**
   * Forgets the namespaces that have gone. Call it when the pass has written its days, which then
   * hold their teams and labels.
   */
  public void stored() {
    known.keySet().retainAll(existingAtLastPass);
    lookedUp.clear();
  }
}
