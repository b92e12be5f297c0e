package dev.gpumon.verdict;

import dev.gpumon.base.Text;
import dev.gpumon.base.kube.Metadata;
import java.util.Comparator;

/**
 * The topmost owner that a pod's own metadata shows, or the pod itself if it has none.
 *
 * @param uid that of the direct owner, which for a Deployment's pod is a ReplicaSet
 */
public record PodOwner(String kind, String name, String uid) {
  /**
   * A Deployment is recognised by the hash in its ReplicaSet's name, so the agent needs no right to
   * read ReplicaSets.
   */
  public static PodOwner of(Metadata pod) {
    Metadata.Owner owner =
        pod.ownerReferences().stream()
            .filter(reference -> !reference.kind().isEmpty() && !reference.name().isEmpty())
            .min(Comparator.comparing(reference -> !reference.controller()))
            .orElse(null);
    if (owner == null || owner.kind().equals("Node")) {
      return bounded("Pod", pod.name(), pod.uid());
    }
    String name = owner.name();
    String suffix = "-" + pod.labels().getOrDefault("pod-template-hash", "");
    return owner.kind().equals("ReplicaSet") && name.endsWith(suffix)
        ? bounded("Deployment", name.substring(0, name.length() - suffix.length()), owner.uid())
        : bounded(owner.kind(), name, owner.uid());
  }

  private static PodOwner bounded(String kind, String name, String uid) {
    return new PodOwner(
        Text.printable(kind, 63), Text.printable(name, 253), Text.printable(uid, 64));
  }
}
