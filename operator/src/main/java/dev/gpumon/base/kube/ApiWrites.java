package dev.gpumon.base.kube;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.OwnerReferenceBuilder;
import io.fabric8.kubernetes.api.model.StatusDetails;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;

/** Small helpers for code that writes objects through fabric8's client. */
public final class ApiWrites {
  private ApiWrites() {}

  /** Makes a patch a server-side apply under this field manager. */
  public static PatchContext apply(String manager, boolean force) {
    return new PatchContext.Builder()
        .withPatchType(PatchType.SERVER_SIDE_APPLY)
        .withFieldManager(manager)
        .withForce(force)
        .build();
  }

  /**
   * Sends a JSON merge patch, or creates the object if there is none. Where an older CRD lacks a
   * field, the server then drops that field. It would refuse all of a server-side apply.
   */
  public static void mergeOrCreate(KubernetesClient client, HasMetadata object, String patch) {
    try {
      client.resource(object).patch(PatchContext.of(PatchType.JSON_MERGE), patch);
    } catch (KubernetesClientException e) {
      if (e.getCode() != 404) {
        throw e;
      }
      client.resource(object).create();
    }
  }

  public static OwnerReference ownerReference(HasMetadata owner) {
    return new OwnerReferenceBuilder()
        .withApiVersion(owner.getApiVersion())
        .withKind(owner.getKind())
        .withName(owner.getMetadata().getName())
        .withUid(owner.getMetadata().getUid())
        .build();
  }

  /** Whether a write failed because its namespace has been deleted or is being deleted. */
  public static boolean namespaceIsGone(KubernetesClientException error) {
    StatusDetails details = error.getStatus() == null ? null : error.getStatus().getDetails();
    if (details == null) {
      return false;
    }
    boolean deleted = error.getCode() == 404 && "namespaces".equals(details.getKind());
    return deleted
        || details.getCauses().stream()
            .anyMatch(cause -> "NamespaceTerminating".equals(cause.getReason()));
  }
}
