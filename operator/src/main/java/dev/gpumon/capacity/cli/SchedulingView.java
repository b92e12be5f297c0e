package dev.gpumon.capacity.cli;

import dev.gpumon.base.Threads;
import dev.gpumon.capacity.ClusterRoom;
import dev.gpumon.capacity.PodTotals;
import dev.gpumon.fleet.ListedPod;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.fleet.StoredNodeReport;
import dev.gpumon.fleet.cli.ClusterView;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The nodes and the pods, as far as the user's own rights show them.
 *
 * @param view null if the user may not read the fleet
 * @param room null unless the user may also list every pod
 * @param pods every pod, or else those of one namespace; null if the user may list neither
 */
record SchedulingView(
    @Nullable ClusterView view,
    @Nullable ClusterRoom room,
    @Nullable PodTotals pods,
    Set<String> extraResources) {
  static SchedulingView read(KubernetesClient client, @Nullable String namespace) {
    Set<String> extras =
        ifAllowed(() -> StoredGpuMonitoring.read(client))
            .flatMap(resource -> resource)
            .map(resource -> resource.nodes().extraResources())
            .orElse(Set.of());
    CompletableFuture<Optional<PodTotals>> listing =
        CompletableFuture.supplyAsync(
            () -> ifAllowed(() -> totals(client, /* namespace= */ null, extras)),
            task -> Threads.named("pods").newThread(task).start());
    ClusterView view =
        ifAllowed(() -> ClusterView.read(client, StoredNodeReport.WHOLE, /* node= */ null))
            .orElse(null);
    PodTotals all = ClusterView.await(listing).orElse(null);
    if (view != null && all != null) {
      return new SchedulingView(
          view,
          new ClusterRoom(view.nodes().values(), all, view.fleet().currentReports()),
          all,
          extras);
    }
    PodTotals own =
        namespace == null ? all : ifAllowed(() -> totals(client, namespace, extras)).orElse(null);
    return new SchedulingView(view, /* room= */ null, own, extras);
  }

  private static PodTotals totals(
      KubernetesClient client, @Nullable String namespace, Set<String> extras) {
    var totals = new PodTotals(extras);
    ListedPod.in(namespace).forEachCached(client, totals);
    return totals;
  }

  static <T> Optional<T> ifAllowed(Supplier<T> read) {
    try {
      return Optional.of(read.get());
    } catch (KubernetesClientException e) {
      if (e.getCode() != 403) {
        throw e;
      }
      return Optional.empty();
    }
  }
}
