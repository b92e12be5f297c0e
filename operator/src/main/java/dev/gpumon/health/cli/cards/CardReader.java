package dev.gpumon.health.cli.cards;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.gpumon.api.card.CardRecord;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.Text;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.fleet.InstalledCrds;
import dev.gpumon.fleet.StoredCard;
import dev.gpumon.fleet.StoredNodeReport;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.List;
import java.util.Map;

/** Reads the GpuCards for a command. */
public final class CardReader {

  private CardReader() {}

  /** It fails rather than leave a record out, which would make a bad card look good. */
  public static List<CardRecord> all(KubernetesClient client) {
    try {
      return StoredCard.query(StoredCard::spec)
          .ifUnreadable(
              card -> {
                throw new IllegalStateException(
                    "GpuCard " + card.name() + " cannot be read: " + card.error());
              })
          .listCached(client);
    } catch (KubernetesClientException e) {
      if (e.getCode() == 404) {
        throw new IllegalStateException(
            "the CRD GpuCard is missing, so no history is kept. " + InstalledCrds.FIX);
      }
      throw e;
    }
  }

  /**
   * By node, the last report of each, whether or not its agent still runs. It warns of those that
   * it cannot read.
   */
  static Map<String, NodeStatus> reports(KubernetesClient client, Output output) {
    List<StoredNodeReport> stored = StoredNodeReport.HARDWARE.listCached(client);
    List<String> unreadable =
        stored.stream().filter(each -> each.error() != null).map(StoredNodeReport::node).toList();
    if (!unreadable.isEmpty()) {
      output.warn(
          "the reports of these nodes cannot be read, so their cards and their part of the rates"
              + " are left out: "
              + Text.some(unreadable));
    }
    return stored.stream()
        .filter(each -> each.status() != null)
        .collect(toMap(StoredNodeReport::node, each -> requireNonNull(each.status())));
  }
}
