package dev.gpumon.reconcile;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.MetricsConfigMaps;
import dev.gpumon.api.Names;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.ApiWrites;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.reconcile.ApplyOutcome.Change;
import dev.gpumon.reconcile.ApplyOutcome.Failure;
import dev.gpumon.reconcile.install.ForeignKind;
import dev.gpumon.reconcile.install.InstallState;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.Resource;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Makes the writes of a {@link Plan}, and skips those that would change nothing, so that a settled
 * reconcile writes nothing. Not thread-safe.
 */
public final class Applier {
  private static final Set<Integer> REFUSALS = Set.of(400, 403, 422);

  /**
   * Our last apply of one object.
   *
   * @param hash of what we wanted
   * @param seenVersion of the object as we had seen it before; null if it did not exist
   * @param resultVersion of what the server made of the apply
   */
  private record LastApply(String hash, @Nullable String seenVersion, String resultVersion) {
    /**
     * Where the cache lags our write, or a webhook alters it, writing again would change nothing.
     */
    boolean covers(String wantedHash, @Nullable String liveVersion) {
      return liveVersion != null
          && hash.equals(wantedHash)
          && (liveVersion.equals(resultVersion) || liveVersion.equals(seenVersion));
    }
  }

  private final KubernetesClient client;
  private final Map<String, LastApply> lastApplies = new HashMap<>();

  public Applier(KubernetesClient client) {
    this.client = client;
  }

  /** {@code live} are the objects of ours that exist. */
  public ApplyOutcome apply(Plan plan, List<? extends HasMetadata> live) {
    List<Change> changes = new ArrayList<>();
    List<Failure> failures = new ArrayList<>();
    for (List<Step> sequence : plan.sequences()) {
      for (Step step : sequence) {
        try {
          write(step, live).ifPresent(changes::add);
        } catch (KubernetesClientException e) {
          String message = "Cannot write " + step.target() + ": " + Text.cause(e);
          failures.add(new Failure(step, message, REFUSALS.contains(e.getCode())));
          break;
        }
      }
    }
    return new ApplyOutcome(changes, failures);
  }

  private Optional<Change> write(Step step, List<? extends HasMetadata> live) {
    if (step instanceof Step.Ensure ensure) {
      return ensure(
          Drift.withHash(ensure.object()), InstallState.like(ensure.object(), live).orElse(null));
    }
    if (step instanceof Step.Delete delete) {
      return delete(delete);
    }
    if (step instanceof Step.SetConfig set) {
      return Optional.of(setConfig(set));
    }
    return Optional.of(disown(((Step.Disown) step).policy()));
  }

  private Optional<Change> ensure(HasMetadata wanted, @Nullable HasMetadata live) {
    String name = InstallState.describe(wanted);
    String hash = requireNonNull(wanted.getMetadata().getAnnotations().get(Drift.HASH));
    String liveVersion = live == null ? null : live.getMetadata().getResourceVersion();
    LastApply last = lastApplies.get(name);
    if ((last != null && last.covers(hash, liveVersion))
        || (live != null && Drift.matches(wanted, live))) {
      return Optional.empty();
    }
    String resultVersion =
        resource(wanted)
            .patch(ApiWrites.apply(Names.OPERATOR, true), Kube.SERIALIZATION.asJson(wanted))
            .getMetadata()
            .getResourceVersion();
    lastApplies.put(name, new LastApply(hash, liveVersion, resultVersion));
    boolean changedNothing = last != null && resultVersion.equals(last.resultVersion());
    return changedNothing ? Optional.empty() : Optional.of(describeApply(name, hash, live));
  }

  private static Change describeApply(String name, String hash, @Nullable HasMetadata before) {
    if (before == null) {
      return new Change(EventReason.Created, "Created " + name + ".");
    }
    return hash.equals(before.getMetadata().getAnnotations().get(Drift.HASH))
        ? new Change(EventReason.DriftRepaired, "Undid a change to " + name + ".")
        : new Change(EventReason.Updated, "Updated " + name + ".");
  }

  private Optional<Change> delete(Step.Delete step) {
    lastApplies.remove(step.target());
    boolean existed = !resource(step.object()).delete().isEmpty();
    return existed
        ? Optional.of(new Change(EventReason.Deleted, "Deleted " + step.target() + "."))
        : Optional.empty();
  }

  /**
   * The UID keeps the apply from creating a ClusterPolicy. The version keeps a forced apply from
   * overwriting a value that we have not seen.
   */
  private Change setConfig(Step.SetConfig step) {
    ClusterPolicy policy = step.policy();
    ObjectNode body = step.body();
    ObjectNode metadata = body.withObjectProperty("metadata").put("uid", policy.uid());
    if (step.force()) {
      metadata.put("resourceVersion", policy.resourceVersion());
    }
    policy(policy).patch(ApiWrites.apply(Names.OPERATOR, step.force()), body.toString());
    if (MetricsConfigMaps.isHashed(step.configName())) {
      return new Change(
          EventReason.ExporterPatched,
          "Pointed "
              + step.target()
              + " at "
              + step.configName()
              + ". The GPU Operator now restarts the exporter.");
    }
    return new Change(
        EventReason.ExporterRestored,
        "Put " + ClusterPolicy.FIELD + " of " + step.target() + " back as it was.");
  }

  /** The version makes sure that the entry at that position is still ours. */
  private Change disown(ClusterPolicy policy) {
    ArrayNode patch = JsonNodeFactory.instance.arrayNode();
    patch
        .addObject()
        .put("op", "replace")
        .put("path", "/metadata/resourceVersion")
        .put("value", policy.resourceVersion());
    patch
        .addObject()
        .put("op", "remove")
        .put("path", "/metadata/managedFields/" + policy.ourManagedFieldsIndex());
    policy(policy).patch(PatchContext.of(PatchType.JSON), patch.toString());
    return new Change(
        EventReason.ExporterReleased,
        "Gave up " + ClusterPolicy.FIELD + " of " + policy.describe() + ".");
  }

  private Resource<GenericKubernetesResource> policy(ClusterPolicy policy) {
    return client.genericKubernetesResources(policy.kind().context()).withName(policy.name());
  }

  private Resource<? extends HasMetadata> resource(HasMetadata object) {
    return object instanceof GenericKubernetesResource generic
        ? client.genericKubernetesResources(ForeignKind.of(generic).context()).resource(generic)
        : client.resource(object);
  }
}
