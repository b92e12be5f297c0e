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
import dev.gpumon.verdict.Workload;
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
 * What one pod or Slurm job holds of one GPU or MIG instance. The report's holders and the ledger
 * are made from these.
 *
 * @param share a part of the whole card. The shares of one card never add up to more than 1.
 * @param since null where the holder has no start time. Then the time when the agent first saw it
 *     is used.
 */
public record GpuShare(
    Owner owner, Gpu gpu, Device device, double share, long memoryBytes, @Nullable Instant since) {

  public @Nullable PodFacts pod() {
    return owner instanceof Owner.InPod in ? in.pod() : null;
  }

  public String workload() {
    return owner instanceof Owner.InPod in ? Workload.of(in.pod()).id() : owner.describe();
  }

  public String key() {
    return GpuHolder.key(holderId(owner), device.uuid(), device.gpuInstance());
  }

  /** Identifies a holder. All of its processes have the same id. */
  static String holderId(Owner owner) {
    return owner instanceof Owner.InPod in ? in.pod().uid() : owner.describe();
  }

  /**
   * Returns one share for each holder and device.
   *
   * @param ungranted allowed processes whose grant names no device. Each holds the device that it
   *     runs on.
   */
  static List<GpuShare> of(
      List<Gpu> gpus, List<Allocation> allocations, Collection<JudgedProcess> ungranted) {
    List<GpuShare> all = new ArrayList<>();
    for (Gpu gpu : gpus) {
      List<GpuShare> granted =
          mergeAndFit(
              gpu,
              List.of(),
              granted(
                  gpu,
                  allocations.stream()
                      .filter(each -> each.share().device().uuid().equals(gpu.uuid()))
                      .toList()));
      // A holder without a known grant gets only what the grants leave, so it never changes
      // another holder's bill.
      List<GpuShare> seen =
          mergeAndFit(
              gpu,
              granted,
              ungranted.stream()
                  .filter(each -> each.gpu().uuid().equals(gpu.uuid()))
                  .map(each -> ofProcess(gpu, each))
                  .filter(
                      each -> granted.stream().noneMatch(other -> other.key().equals(each.key())))
                  .toList());
      all.addAll(granted);
      all.addAll(seen);
    }
    return all;
  }

  /**
   * Merges the parts of each holder and device, and fits them into what is not yet {@code taken}.
   */
  private static List<GpuShare> mergeAndFit(Gpu gpu, List<GpuShare> taken, List<GpuShare> parts) {
    Map<String, GpuShare> merged = new TreeMap<>();
    parts.forEach(part -> merged.merge(part.key(), part, GpuShare::plus));
    Map<Device, List<GpuShare>> byDevice =
        merged.values().stream()
            .collect(groupingBy(GpuShare::device, LinkedHashMap::new, toList()));
    List<GpuShare> fitted = new ArrayList<>();
    byDevice.forEach(
        (device, shares) -> {
          double takenOfDevice = sum(taken.stream().filter(each -> each.device.equals(device)));
          fitted.addAll(shrinkToFit(gpu.fractionOf(device) - takenOfDevice, shares));
        });
    return shrinkToFit(1 - sum(taken.stream()), fitted);
  }

  private static double sum(Stream<GpuShare> shares) {
    return shares.mapToDouble(GpuShare::share).sum();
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

  private static GpuShare ofProcess(Gpu gpu, JudgedProcess judged) {
    Device device = instanceOf(judged.process().device());
    double fraction = gpu.fractionOf(device);
    double share = Double.isFinite(fraction) ? fraction : 0;
    return new GpuShare(
        judged.owner(), gpu, device, share, (long) (share * (double) gpu.memoryBytes()), null);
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

  /**
   * Shrinks oversold shares in proportion. A {@code room} of NaN is not known, and sets no limit.
   */
  private static List<GpuShare> shrinkToFit(double room, List<GpuShare> shares) {
    double sum = sum(shares.stream());
    return sum > Math.max(0, room)
        ? shares.stream()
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
        : shares;
  }
}
