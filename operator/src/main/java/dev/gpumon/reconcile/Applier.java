package dev.gpumon.reconcile;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.Names;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.exporter.operator.ExporterState;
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

/** Makes a plan's writes, and skips those that would change nothing. For one thread. */
public final class Applier {
  private static final Set<Integer> REFUSALS = Set.of(400, 403, 422);

  /** An apply that we made: what we wanted, what we had seen, and what the server made of it. */
  private record Applied(String hash, @Nullable String seenVersion, String resultVersion) {}

  private final KubernetesClient client;
  private final Map<String, Applied> applied = new HashMap<>();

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
          failures.add(
              new Failure(
                  step,
                  "Cannot write " + target(step) + ": " + Text.cause(e),
                  REFUSALS.contains(e.getCode())));
          break;
        }
      }
    }
    return new ApplyOutcome(changes, failures);
  }

  private Optional<Change> write(Step step, List<? extends HasMetadata> live) {
    if (step instanceof Step.Ensure ensure) {
      return ensure(
          Drift.stamped(ensure.object()), InstallState.like(ensure.object(), live).orElse(null));
    }
    if (step instanceof Step.Delete delete) {
      applied.remove(target(step));
      return resource(delete.object()).delete().isEmpty()
          ? Optional.empty()
          : Optional.of(new Change("Deleted", "Deleted " + target(step) + "."));
    }
    return Optional.of(
        step instanceof Step.SetConfig set
            ? setConfig(set)
            : disown(((Step.Disown) step).policy()));
  }

  private Optional<Change> ensure(HasMetadata wanted, @Nullable HasMetadata live) {
    String name = InstallState.describe(wanted);
    String hash = requireNonNull(wanted.getMetadata().getAnnotations().get(Drift.HASH));
    String version = live == null ? null : live.getMetadata().getResourceVersion();
    Applied last = applied.get(name);
    // Where the cache lags our write, or a webhook alters it, writing again would change nothing.
    boolean justWritten =
        last != null
            && version != null
            && last.hash().equals(hash)
            && (version.equals(last.resultVersion()) || version.equals(last.seenVersion()));
    if (justWritten || (live != null && Drift.matches(wanted, live))) {
      return Optional.empty();
    }
    String result =
        resource(wanted)
            .patch(Kube.apply(Names.OPERATOR, true), Kube.SERIALIZATION.asJson(wanted))
            .getMetadata()
            .getResourceVersion();
    applied.put(name, new Applied(hash, version, result));
    if (last != null && result.equals(last.resultVersion())) {
      return Optional.empty();
    }
    if (live == null) {
      return Optional.of(new Change("Created", "Created " + name + "."));
    }
    return Optional.of(
        hash.equals(live.getMetadata().getAnnotations().get(Drift.HASH))
            ? new Change("DriftRepaired", "Undid a change to " + name + ".")
            : new Change("Updated", "Updated " + name + "."));
  }

  /**
   * The UID keeps the apply from creating a ClusterPolicy; the version keeps a forced one to the
   * value we saw.
   */
  private Change setConfig(Step.SetConfig step) {
    ClusterPolicy policy = step.policy();
    ObjectNode body = step.body();
    ObjectNode metadata = body.withObjectProperty("metadata").put("uid", policy.uid());
    if (step.force()) {
      metadata.put("resourceVersion", policy.resourceVersion());
    }
    String name = step.configName();

    policy(policy).patch(Kube.apply(Names.OPERATOR, step.force()), body.toString());
    return !ExporterState.isHashed(name)
        ? new Change(
            "ExporterRestored",
            "Put " + ClusterPolicy.FIELD + " of " + target(step) + " back as it was.")
        : new Change(
            "ExporterPatched",
            "Pointed "
                + target(step)
                + " at "
                + name
                + ". The GPU Operator now restarts the exporter.");
  }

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
        .put("path", "/metadata/managedFields/" + policy.ourEntry());
    policy(policy).patch(PatchContext.of(PatchType.JSON), patch.toString());
    return new Change(
        "ExporterReleased", "Gave up " + ClusterPolicy.FIELD + " of " + policy.describe() + ".");
  }

  private Resource<GenericKubernetesResource> policy(ClusterPolicy policy) {
    return client.genericKubernetesResources(policy.kind().context()).withName(policy.name());
  }

  private Resource<? extends HasMetadata> resource(HasMetadata object) {
    return object instanceof GenericKubernetesResource generic
        ? client.genericKubernetesResources(ForeignKind.of(generic).context()).resource(generic)
        : client.resource(object);
  }

  private static String target(Step step) {
    if (step instanceof Step.Ensure ensure) {
      return InstallState.describe(ensure.object());
    }
    if (step instanceof Step.Delete delete) {
      return InstallState.describe(delete.object());
    }
    return (step instanceof Step.SetConfig set ? set.policy() : ((Step.Disown) step).policy())
        .describe();
  }
}
