package dev.gpumon.node.grants;

import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.Gpu.MigInstance;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.Grant.Share;
import dev.gpumon.verdict.Mode;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Finds this node's GPUs by every name that a scheduler uses for them, and sizes the shares of a
 * grant.
 */
final class Inventory {
  private static final Pattern GPU_UUID =
      Pattern.compile("GPU-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}");
  private static final Pattern OLD_MIG = Pattern.compile("MIG-(GPU-.+)/([0-9]{1,4})/([0-9]{1,4})");
  private static final Pattern GKE = Pattern.compile("nvidia([0-9]{1,4})(?:/gi([0-9]{1,4}))?");

  private final List<Gpu> gpus;

  Inventory(List<Gpu> gpus) {
    this.gpus = gpus;
  }

  /** Finds the device of an id. The id must have no replica suffix. */
  Optional<Device> find(String id) {
    for (Gpu gpu : gpus) {
      if (gpu.uuid().equals(id)
          || (gpu.instances().isEmpty() && !id.isEmpty() && gpu.pciAddress().equals(id))) {
        return Optional.of(Device.whole(gpu.uuid()));
      }
      for (MigInstance instance : gpu.instances()) {
        if (id.equals(instance.uuid())) {
          return Optional.of(
              new Device(gpu.uuid(), instance.gpuInstance(), instance.computeInstance()));
        }
      }
    }
    Matcher mig = OLD_MIG.matcher(id);
    if (mig.matches()) {
      return Optional.of(
          new Device(mig.group(1), Integer.valueOf(mig.group(2)), Integer.valueOf(mig.group(3))));
    }
    Matcher gke = GKE.matcher(id);
    if (gke.matches()) {
      Integer instance = gke.group(2) == null ? null : Integer.valueOf(gke.group(2));
      return byMinor(Integer.parseInt(gke.group(1)))
          .map(gpu -> new Device(gpu.uuid(), instance, null));
    }
    // A UUID names its GPU even if we cannot see that GPU now.
    return GPU_UUID.matcher(id).matches() ? Optional.of(Device.whole(id)) : Optional.empty();
  }

  Optional<Device> byMinor(int minor) {
    return gpus.stream()
        .filter(gpu -> Objects.equals(gpu.minor(), minor))
        .findFirst()
        .map(gpu -> Device.whole(gpu.uuid()));
  }

  Optional<Device> byIndex(int index) {
    return gpus.stream()
        .filter(gpu -> gpu.index() == index)
        .findFirst()
        .map(gpu -> Device.whole(gpu.uuid()));
  }

  /** Whether a bare number means the same GPU as an index and as a minor number. */
  boolean numbersAgree() {
    return gpus.stream().allMatch(gpu -> Objects.equals(gpu.minor(), gpu.index()));
  }

  /** A part, from 0 to 1, of a GPU or MIG instance. Only all of a whole GPU is exclusive. */
  Share part(Device device, double part) {
    long bytes = (long) (part * memoryOf(device));
    if (device.gpuInstance() != null) {
      return share(device, Mode.SHARE, bytes, part * fractionOf(device), null);
    }
    return part >= 1
        ? share(device, Mode.EXCLUSIVE, bytes, 1, null)
        : share(device, Mode.SHARE, bytes, Double.NaN, null);
  }

  /** A part, from 0 to 1, of a device that others may have parts of too. */
  Share shared(Device device, double part) {
    return share(
        device, Mode.SHARE, (long) (part * memoryOf(device)), part * fractionOf(device), null);
  }

  /** A share of this much memory, from a scheduler that divides GPUs by memory. */
  Share memory(Device device, long bytes, @Nullable Double compute) {
    return share(
        device,
        Mode.SHARE,
        bytes,
        device.gpuInstance() == null
            ? Double.NaN
            : Math.min(1, (double) bytes / memoryOf(device)) * fractionOf(device),
        compute);
  }

  /**
   * A MIG instance of this card that we cannot identify. It gets the size of the instance that is
   * nearest to it in memory.
   */
  Share instanceLike(Device card, long bytes) {
    double fraction =
        cardOf(card)
            .flatMap(
                gpu ->
                    gpu.instances().stream()
                        .filter(each -> Math.abs(each.memoryBytes() - bytes) < bytes / 4)
                        .min(
                            Comparator.comparingLong(each -> Math.abs(each.memoryBytes() - bytes))))
            .map(MigInstance::fraction)
            .orElse(Double.NaN);
    return share(card, Mode.SHARE, bytes, fraction, null);
  }

  private double fractionOf(Device device) {
    return device.gpuInstance() == null
        ? 1
        : cardOf(device).map(gpu -> gpu.fractionOf(device)).orElse(Double.NaN);
  }

  private Optional<Gpu> cardOf(Device device) {
    return gpus.stream().filter(gpu -> gpu.uuid().equals(device.uuid())).findFirst();
  }

  /** The right to use a device without taking any of it. */
  static Share accessOnly(Device device) {
    return new Share(
        device, Mode.NONE, /* fraction= */ 0, /* memoryBytes= */ 0, /* compute= */ null);
  }

  long memoryOf(Device device) {
    return cardOf(device)
        .map(
            gpu ->
                device.gpuInstance() == null
                    ? gpu.memoryBytes()
                    : gpu.instances().stream()
                        .filter(
                            instance ->
                                Objects.equals(device.gpuInstance(), instance.gpuInstance()))
                        .mapToLong(MigInstance::memoryBytes)
                        .findFirst()
                        .orElse(0))
        .orElse(0L);
  }

  /** A {@code fraction} of NaN is worked out from the memory. */
  private Share share(
      Device device, Mode mode, long bytes, double fraction, @Nullable Double compute) {
    if (!Double.isNaN(fraction)) {
      return new Share(device, mode, fraction, bytes, compute);
    }
    long total = memoryOf(Device.whole(device.uuid()));
    return new Share(
        device, mode, total == 0 ? 0 : Math.min(1, (double) bytes / total), bytes, compute);
  }
}
