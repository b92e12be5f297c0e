package dev.gpumon.fleet.cli;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.Names;
import dev.gpumon.base.Threads;
import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.base.kube.Metadata;
import dev.gpumon.base.kube.PodStatus;
import dev.gpumon.base.kube.ResourceQuery;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseSpec;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Tells a command whether an operator is running, by its pods and its lease. The operator writes no
 * heartbeat, so the stored status cannot say whether it is current.
 */
public final class OperatorLiveness {
  /** A leader renews its lease every two seconds, so it must do so within this time. */
  private static final Duration RENEWAL_TIMEOUT = Duration.ofSeconds(5);

  private record OperatorPod(Metadata.Basic metadata, PodStatus status) {
    boolean isReady() {
      return metadata.deletionTimestamp() == null && status.hasReadyCondition();
    }
  }

  private OperatorLiveness() {}

  /**
   * Returns why no operator is running, or empty if one is. A user who may not list the pods is
   * answered from the lease alone, and one who may not read the lease from the pods alone.
   *
   * @param namespace the operator's, or null if that is not known
   */
  public static Optional<String> whyNotRunning(
      KubernetesClient client, @Nullable String namespace) {
    List<Metadata.Basic> ready;
    try {
      ready = readyPods(client, namespace);
    } catch (KubernetesClientException e) {
      rethrowUnlessForbidden(e);
      return leaseError(client, requireNonNullElse(namespace, "gpumon"), leader -> true);
    }
    if (ready.isEmpty()) {
      return Optional.of("it has no Ready pod");
    }
    Set<String> readyNames = ready.stream().map(Metadata.Basic::name).collect(toSet());
    try {
      return leaseError(client, ready.get(0).namespace(), readyNames::contains);
    } catch (KubernetesClientException e) {
      rethrowUnlessForbidden(e);
      return Optional.empty();
    }
  }

  private static List<Metadata.Basic> readyPods(
      KubernetesClient client, @Nullable String namespace) {
    return ResourceQuery.of(
            "the operator's pods",
            ApiPaths.core(namespace, "pods"),
            OperatorPod.class,
            pod -> pod.isReady() ? pod.metadata() : null)
        .labelled(Names.COMPONENT_LABEL + "=" + Names.OPERATOR_COMPONENT)
        .list(client);
  }

  private static Optional<String> leaseError(
      KubernetesClient client, String namespace, Predicate<String> isReadyPod) {
    Optional<LeaseSpec> first = readLease(client, namespace);
    // This computer's clock may be wrong, so a lease that looks old is watched for a moment.
    boolean renewed =
        first.filter(OperatorLiveness::wasJustRenewed).isPresent()
            || Threads.await(RENEWAL_TIMEOUT, () -> !readLease(client, namespace).equals(first));
    if (!renewed) {
      return Optional.of("it has stopped renewing its lease");
    }
    String leader = readLease(client, namespace).map(LeaseSpec::getHolderIdentity).orElse("");
    return isReadyPod.test(leader)
        ? Optional.empty()
        : Optional.of("its leader, " + leader + ", is not Ready");
  }

  /** Empty if there is no lease, or it has never been renewed. */
  private static Optional<LeaseSpec> readLease(KubernetesClient client, String namespace) {
    return Optional.ofNullable(
            client.leases().inNamespace(namespace).withName(Names.OPERATOR).get())
        .map(Lease::getSpec)
        .filter(spec -> spec.getRenewTime() != null);
  }

  private static boolean wasJustRenewed(LeaseSpec lease) {
    Duration age = Duration.between(lease.getRenewTime().toInstant(), Instant.now());
    return age.abs().compareTo(RENEWAL_TIMEOUT) < 0;
  }

  private static void rethrowUnlessForbidden(KubernetesClientException error) {
    if (error.getCode() != 403) {
      throw error;
    }
  }
}
