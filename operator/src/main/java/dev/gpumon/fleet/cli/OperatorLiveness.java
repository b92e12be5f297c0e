package dev.gpumon.fleet.cli;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.Names;
import dev.gpumon.base.Threads;
import dev.gpumon.base.kube.Fields;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.ResourceQuery;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseSpec;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Tells whether an operator is at work. It writes no heartbeat, so the status itself cannot say.
 */
public final class OperatorLiveness {
  /** A leader renews its lease every two seconds. */
  private static final Duration RENEWAL = Duration.ofSeconds(5);

  private OperatorLiveness() {}

  /**
   * Why the stored status cannot be believed, if so. {@code namespace} is null where it is not
   * known.
   */
  public static Optional<String> trouble(KubernetesClient client, @Nullable String namespace) {
    List<JsonNode> ready = readyPods(client, namespace);
    if (ready != null && ready.isEmpty()) {
      return Optional.of("it has no Ready pod");
    }
    var lease =
        client
            .leases()
            .inNamespace(
                ready == null
                    ? requireNonNullElse(namespace, "gpumon")
                    : ready.get(0).at("/metadata/namespace").asText())
            .withName(Names.OPERATOR);
    Supplier<Optional<LeaseSpec>> read =
        () ->
            Optional.ofNullable(lease.get())
                .map(Lease::getSpec)
                .filter(spec -> spec.getRenewTime() != null);
    try {
      Optional<LeaseSpec> first = read.get();
      // This computer's clock may be off, so a lease that looks old is watched for a moment.
      boolean renewed =
          first
                  .filter(
                      spec ->
                          Duration.between(spec.getRenewTime().toInstant(), Instant.now())
                                  .abs()
                                  .compareTo(RENEWAL)
                              < 0)
                  .isPresent()
              || Threads.await(RENEWAL, () -> !read.get().equals(first));
      if (!renewed) {
        return Optional.of("it has stopped renewing its lease");
      }
      String leader = read.get().map(LeaseSpec::getHolderIdentity).orElse("");
      return ready == null
              || ready.stream().anyMatch(pod -> pod.at("/metadata/name").asText().equals(leader))
          ? Optional.empty()
          : Optional.of("its leader, " + leader + ", is not Ready");
    } catch (KubernetesClientException e) {
      // Someone who may not read the lease goes by the pods.
      if (e.getCode() == 403 && ready != null) {
        return Optional.empty();
      }
      throw e;
    }
  }

  /** Null for someone who may not list them, who goes by the lease. */
  private static @Nullable List<JsonNode> readyPods(
      KubernetesClient client, @Nullable String namespace) {
    try {
      return new ResourceQuery<JsonNode>(
              "the operator's pods",
              Kube.path(namespace, "pods"),
              Fields.of("metadata/deletionTimestamp", "status/conditions/type,status"),
              pod -> Kube.isReady(pod) ? pod : null)
          .labelled(Names.COMPONENT_LABEL + "=operator")
          .list(client);
    } catch (KubernetesClientException e) {
      if (e.getCode() != 403) {
        throw e;
      }
      return null;
    }
  }
}
