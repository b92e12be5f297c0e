package dev.gpumon.holders.agent;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.node.Allocation;
import dev.gpumon.node.JudgedProcess;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.Grant;
import dev.gpumon.verdict.Owner;
import dev.gpumon.verdict.PodFacts;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one pod or Slurm job holds of one GPU or MIG instance.
 *
 * @param share of the whole card. Those of one card never add up to more than 1.
 * @param since null where only the agent's own first sight of it can tell
 */
public record GpuShare(
    Owner owner, Gpu gpu, Device device, double share, long memoryBytes, @Nullable Instant since) {

  public @Nullable PodFacts pod() {
    return owner instanceof Owner.InPod in ? in.pod() : null;
  }

  public String workload() {
    return owner instanceof Owner.InPod in
        ? in.pod().workloadKind() + "/" + in.pod().workloadName()
        : owner.describe();
  }

  public String key() {
    return GpuHolder.key(who(owner), device.uuid(), device.gpuInstance());
  }

  /** The same for all processes of one holder. */
  static String who(Owner owner) {
    return owner instanceof Owner.InPod in ? in.pod().uid() : owner.describe();
  }

  /**
   * One for each holder and device.
   *
   * @param ungranted allowed processes whose grant names no device. Each holds the device that it
   *     is seen on.
   */
  static List<GpuShare> of(
      List<Gpu> gpus, List<Allocation> allocations, Collection<JudgedProcess> ungranted) {
    List<GpuShare> all = new ArrayList<>();
    for (Gpu gpu : gpus) {
      List<GpuShare> granted =
          fitted(
              gpu,
              List.of(),
              granted(
                  gpu,
                  allocations.stream()
                      .filter(each -> each.share().device().uuid().equals(gpu.uuid()))
                      .toList()));
      // Whoever holds only what it is seen on gets what the grants leave, and never shrinks
      // another's bill.
      List<GpuShare> seen =
          fitted(
              gpu,
              granted,
              ungranted.stream()
                  .filter(each -> each.gpu().uuid().equals(gpu.uuid()))
                  .map(each -> seen(gpu, each))
                  .filter(
                      each -> granted.stream().noneMatch(other -> other.key().equals(each.key())))
                  .toList());
      all.addAll(granted);
      all.addAll(seen);
    }
    return all;
  }

  /** One for each holder and device, within the room that is not yet {@code taken}. */
  private static List<GpuShare> fitted(Gpu gpu, List<GpuShare> taken, List<GpuShare> parts) {
    Map<String, GpuShare> merged = new TreeMap<>();
    parts.forEach(part -> merged.merge(part.key(), part, GpuShare::plus));
    return within(
        1 - sum(taken.stream()),
        merged.values().stream()
            .collect(groupingBy(GpuShare::device, LinkedHashMap::new, toList()))
            .entrySet()
            .stream()
            .flatMap(
                onDevice ->
                    within(
                        gpu.fractionOf(onDevice.getKey())
                            - sum(
                                taken.stream()
                                    .filter(each -> each.device.equals(onDevice.getKey()))),
                        onDevice.getValue())
                        .stream())
            .toList());
  }

  private static double sum(Stream<GpuShare> stakes) {
    return stakes.mapToDouble(GpuShare::share).sum();
  }

  /** A claim counts once, in equal parts for the pods that have it. */
  private static List<GpuShare> granted(Gpu gpu, List<Allocation> allocations) {
    List<GpuShare> parts = new ArrayList<>();
    for (Allocation allocation : allocations) {
      Grant.Share share = allocation.share();
      List<String> pods =
          share.claim() == null
              ? List.of(allocation.pod().uid())
              : allocations.stream()
                  .filter(other -> other.share().equals(share))
                  .map(other -> other.pod().uid())
                  .toList();
      long sharers =
          pods.stream().distinct().count() * Collections.frequency(pods, allocation.pod().uid());
      parts.add(
          new GpuShare(
              new Owner.InPod(allocation.pod(), null, false),
              gpu,
              instanceOf(share.device()),
              share.fraction() / (double) sharers,
              share.memoryBytes(),
              allocation.since()));
    }
    return parts;
  }

  private static GpuShare seen(Gpu gpu, JudgedProcess sighting) {
    Device device = instanceOf(sighting.process().device());
    double fraction = gpu.fractionOf(device);
    double share = Double.isFinite(fraction) ? fraction : 0;
    return new GpuShare(
        sighting.owner(), gpu, device, share, (long) (share * (double) gpu.memoryBytes()), null);
  }

  static Device instanceOf(Device device) {
    return new Device(device.uuid(), device.gpuInstance(), null);
  }

  private GpuShare plus(GpuShare other) {
    return new GpuShare(
        owner,
        gpu,
        device,
        share + other.share,
        Math.min(gpu.memoryBytes(), memoryBytes + other.memoryBytes),
        since);
  }

  /** Oversold shares shrink alike. A room of NaN is not known, and bounds nothing. */
  private static List<GpuShare> within(double room, List<GpuShare> stakes) {
    double sum = sum(stakes.stream());
    return sum > Math.max(0, room)
        ? stakes.stream()
            .map(
                each ->
                    new GpuShare(
                        each.owner,
                        each.gpu,
                        each.device,
                        each.share * Math.max(0, room) / sum,
                        each.memoryBytes,
                        each.since))
            .toList()
        : stakes;
  }
}
