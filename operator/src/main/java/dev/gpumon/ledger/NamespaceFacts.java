package dev.gpumon.ledger;

import java.util.Map;

/**
 * What the ledger takes from a namespace.
 *
 * @param team the value of its team label, or else its name
 * @param labels those of spec.usage.labels that it has
 */
public record NamespaceFacts(String uid, String team, Map<String, String> labels) {

  /** The namespace whose UID identifies a cluster. */
  public static final String SYSTEM = "kube-system";
}
