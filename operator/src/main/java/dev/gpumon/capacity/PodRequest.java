package dev.gpumon.capacity;

import dev.gpumon.api.GpuResources;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.Quantities;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.fleet.ListedPod;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What the scheduler sets aside for a pod, by resource and in its units. It includes one of the
 * resource {@code pods}. Pure.
 */
public record PodRequest(NavigableMap<String, Long> amounts) {
  public static final String CPU = "cpu";
  public static final String MEMORY = "memory";
  static final String PODS = "pods";

  /** It follows {@code PodRequests} of Kubernetes' component-helpers. */
  public static PodRequest of(ListedPod pod) {
    NavigableMap<String, Long> total = new TreeMap<>();
    pod.spec()
        .containers()
        .forEach(container -> add(total, requests(container, pod.status()), Long::sum));
    // Sidecars run beside all that starts after them. Any other init container runs only beside
    // those.
    Map<String, Long> sidecars = new HashMap<>();
    Map<String, Long> duringStart = new HashMap<>();
    for (ListedPod.Container container : pod.spec().initContainers()) {
      Map<String, Long> own = requests(container, pod.status());
      if (container.restartPolicy().equals("Always")) {
        add(total, own, Long::sum);
        add(sidecars, own, Long::sum);
      } else {
        add(own, sidecars, Long::sum);
        add(duringStart, own, Math::max);
      }
    }
    add(total, duringStart, Math::max);
    total.putAll(parse(pod.spec().resources().requests()));
    add(total, parse(pod.spec().overhead()), Long::sum);
    total.values().removeIf(amount -> amount <= 0);
    total.put(PODS, 1L);
    return new PodRequest(total);
  }

  /** A made-up pod that asks for just this. */
  public static PodRequest of(String resource, long gpus, long milliCores, long memoryBytes) {
    NavigableMap<String, Long> amounts =
        new TreeMap<>(Map.of(resource, gpus, CPU, milliCores, MEMORY, memoryBytes, PODS, 1L));
    amounts.values().removeIf(amount -> amount <= 0);
    return new PodRequest(amounts);
  }

  /**
   * A limit stands for a missing request, as it will once a template has become a pod. While a
   * container is resized, the larger of its old and its new request counts.
   */
  private static Map<String, Long> requests(
      ListedPod.Container container, ListedPod.Status status) {
    Map<String, String> written = new HashMap<>(container.resources().limits());
    written.putAll(container.resources().requests());
    Map<String, Long> amounts = parse(written);
    for (List<ListedPod.ContainerStatus> statuses :
        List.of(status.containerStatuses(), status.initContainerStatuses())) {
      for (ListedPod.ContainerStatus each : statuses) {
        if (each.name().equals(container.name()) && each.resources() != null) {
          if (status
              .condition("PodResizePending")
              .filter(pending -> pending.reason().equals("Infeasible"))
              .isPresent()) {
            amounts.clear();
          }
          add(amounts, parse(each.resources().requests()), Math::max);
          add(amounts, parse(each.allocatedResources()), Math::max);
        }
      }
    }
    return amounts;
  }

  private static Map<String, Long> parse(Map<String, String> quantities) {
    Map<String, Long> amounts = new HashMap<>();
    quantities.forEach(
        (resource, text) -> amounts.put(resource, Quantities.scheduled(resource, text)));
    return amounts;
  }

  static void add(Map<String, Long> total, Map<String, Long> more, BinaryOperator<Long> combine) {
    more.forEach((resource, amount) -> total.merge(resource, amount, combine));
  }

  public long amount(String resource) {
    return amounts.getOrDefault(resource, 0L);
  }

  /**
   * The resource that counts its GPUs. One that no node offers is a GPU's too if it looks so, since
   * a misspelt one is a common reason to wait.
   */
  public Optional<String> gpuResource(Set<String> extras) {
    return amounts.keySet().stream()
        .filter(
            resource ->
                resource.contains("/")
                    && (GpuResources.grants(resource, extras)
                        || resource.matches("(?i).*(gpu|nvidia).*")))
        .min(Comparator.comparing(resource -> !GpuResources.Scheme.KUBELET.has(resource)));
  }

  /** Leaves out what HAMi's own scheduler shares out, which no Node lists. */
  PodRequest withoutHami() {
    NavigableMap<String, Long> kept = new TreeMap<>(amounts);
    kept.keySet().removeIf(GpuResources.Scheme.HAMI::has);
    return new PodRequest(kept);
  }

  /** Such as "8 H100, 64 cores and 512Gi of memory". */
  public String describe(@Nullable String gpuResource, String model) {
    List<String> parts = new ArrayList<>();
    if (gpuResource != null) {
      parts.add(GpuModels.count(amount(gpuResource), model));
    }
    Stream.of(CPU, MEMORY)
        .filter(amounts::containsKey)
        .forEach(resource -> parts.add(words(resource, amount(resource))));
    return Text.and(parts);
  }

  /** An amount of any resource, such as "20 cores". */
  static String words(String resource, long amount) {
    return switch (resource) {
      case CPU -> Cells.number((double) amount / 1000, 3) + (amount == 1000 ? " core" : " cores");
      case MEMORY, "ephemeral-storage" -> Cells.bytes(amount) + " of " + resource;
      case PODS -> "room for " + Cells.count(amount, "pod");
      default -> amount + " of " + resource;
    };
  }
}
