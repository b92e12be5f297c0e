package dev.gpumon.ledger.cli;

import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.ledger.NamespaceFacts;
import dev.gpumon.ledger.StoredLedger;
import dev.gpumon.reconcile.Result;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.LocalDate;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What a bill calls a cluster, and what tells that cluster from others.
 *
 * @param id the UID of its namespace kube-system; empty if that is not known
 */
record ClusterName(String name, String id) {

  /** Empty for a day of format 1. */
  static Optional<ClusterName> of(UsageDay day) {
    return Optional.ofNullable(day.format2())
        .filter(format -> !format.clusterId().isEmpty())
        .map(format -> new ClusterName(format.cluster(), format.clusterId()));
  }

  /**
   * The ledger's latest days have the name, and a user who may read only the ledger can read it
   * there. Without them it is kube-system's UID, and for a user who may not read that, the address.
   */
  static ClusterName read(KubernetesClient client, LocalDate today) {
    var store = new StoredLedger(client);
    return Stream.of(today, today.minusDays(1))
        .flatMap(day -> Result.of(() -> store.read(day)).known().flatMap(found -> found).stream())
        .flatMap(stored -> of(stored.content()).stream())
        .findFirst()
        .or(() -> systemUid(client).map(uid -> new ClusterName(uid, uid)))
        .orElseGet(() -> new ClusterName(client.getMasterUrl().getAuthority(), ""));
  }

  /** Empty if the user may not read it. */
  static Optional<String> systemUid(KubernetesClient client) {
    try {
      return Optional.ofNullable(client.namespaces().withName(NamespaceFacts.SYSTEM).get())
          .map(namespace -> namespace.getMetadata().getUid());
    } catch (KubernetesClientException e) {
      if (e.getCode() != 403) {
        throw e;
      }
      return Optional.empty();
    }
  }
}
