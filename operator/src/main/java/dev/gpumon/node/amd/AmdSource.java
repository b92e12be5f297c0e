package dev.gpumon.node.amd;

import dev.gpumon.base.Text;
import dev.gpumon.node.amd.Topology.Card;
import dev.gpumon.node.gpu.Board;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.Gpu.MigInstance;
import dev.gpumon.node.gpu.GpuProcess;
import dev.gpumon.node.gpu.GpuSample;
import dev.gpumon.node.gpu.GpuSource;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.Recovery;
import dev.gpumon.node.gpu.Sysfs;
import dev.gpumon.node.gpu.Telemetry;
import dev.gpumon.node.gpu.Utilization;
import dev.gpumon.node.gpu.Vitals;
import dev.gpumon.verdict.Device;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Reads AMD GPUs and their compute processes from sysfs. A partition is treated like a MIG
 * instance.
 */
public final class AmdSource implements GpuSource {
  private final Path sys;
  private final String nodeName;
  private final boolean hostPids;
  private final boolean hardwarePresent;
  private int maxCardsSeen;

  /**
   * {@code hostPids} says whether our /proc is the real host's. The driver gives the host's PIDs.
   */
  public AmdSource(Path sys, String nodeName, boolean hostPids) {
    this.sys = sys;
    this.nodeName = nodeName;
    this.hostPids = hostPids;
    this.hardwarePresent = !Sysfs.amdGpus(sys).isEmpty();
  }

  @Override
  public String name() {
    return "amd";
  }

  @Override
  public boolean hardwarePresent() {
    return hardwarePresent;
  }

  @Override
  public GpuSample sample() {
    Path folder = sys.resolve("class/kfd/kfd/proc");
    Topology.Found found =
        folder.toFile().isDirectory() ? Topology.read(sys) : new Topology.Found(List.of(), 0);
    List<Card> cards = found.cards();
    String permissionError =
        found.refused() == 0
            ? null
            : "AMD's driver refuses to show "
                + found.refused()
                + " of its GPUs; run as root, or set the chart's agent.privileged";
    if (cards.isEmpty()) {
      return permissionError != null
          ? GpuSample.of(List.of(), permissionError)
          : GpuSample.driverFailed(
              List.of(), "AMD's compute driver is not loaded, or shows no GPU");
    }
    List<Path> processes =
        Sysfs.children(folder).stream()
            .filter(each -> String.valueOf(each.getFileName()).matches("[0-9]{1,9}"))
            .toList();
    String hidden = whyHidden(processes);
    List<GpuState> gpus = new ArrayList<>();
    for (Card card : cards) {
      GpuState state = read(card, gpus.size(), processes);
      gpus.add(hidden == null ? state : state.withoutProcesses());
    }
    maxCardsSeen = Math.max(maxCardsSeen, cards.size());
    if (permissionError != null) {
      return GpuSample.of(gpus, permissionError);
    }
    if (cards.size() < maxCardsSeen) {
      return GpuSample.driverFailed(
          gpus,
          "the driver lists " + cards.size() + " of the " + maxCardsSeen + " GPUs that it had");
    }
    return GpuSample.of(gpus, hidden);
  }

  private @Nullable String whyHidden(List<Path> processes) {
    if (!hostPids) {
      return "AMD's driver gives PIDs of the real host, and this /proc is a container's";
    }
    List<List<Path>> filesOfLiveProcesses =
        processes.stream().map(Sysfs::children).filter(files -> !files.isEmpty()).toList();
    return !filesOfLiveProcesses.isEmpty()
            && filesOfLiveProcesses.stream()
                .flatMap(List::stream)
                .noneMatch(file -> String.valueOf(file.getFileName()).startsWith("vram_"))
        ? "this AMD driver is too old to say which GPU a process uses"
        : null;
  }

  private GpuState read(Card card, int index, List<Path> processes) {
    Path device = sys.resolve("bus/pci/devices").resolve(card.pciAddress());
    Gpu gpu = identify(card, index, device);
    List<GpuProcess> users = new ArrayList<>();
    for (int i = 0; i < card.units().size(); i++) {
      Device unit =
          gpu.instances().isEmpty() ? Device.whole(gpu.uuid()) : new Device(gpu.uuid(), i, null);
      for (Path process : processes) {
        use(process, card.units().get(i).gpuId(), unit).ifPresent(users::add);
      }
    }
    Path sensors = Sysfs.children(device.resolve("hwmon")).stream().findFirst().orElse(device);
    return new GpuState(
        gpu,
        Sysfs.number(device.resolve("mem_info_vram_used")),
        new Utilization(
            Sysfs.number(device.resolve("gpu_busy_percent")) / 100,
            Sysfs.number(device.resolve("mem_busy_percent")) / 100,
            Double.NaN,
            Double.NaN),
        // The MI300 has no edge sensor and no average power.
        Sysfs.firstNumber(sensors, "temp1_input", "temp2_input") / 1e3,
        Sysfs.firstNumber(sensors, "power1_average", "power1_input") / 1e6,
        users,
        /* listed= */ true,
        /* perProcessUtilization= */ false,
        vitals(device, sensors),
        Recovery.NOT_SAID,
        /* joules= */ Double.NaN,
        Telemetry.NONE);
  }

  private static Vitals vitals(Path device, Path sensors) {
    String errors = Sysfs.text(device.resolve("ras/umc_err_count"));
    Matcher uncorrected = Pattern.compile("(?m)^ue: *([0-9]{1,15})").matcher(errors);
    double limit = Sysfs.number(sensors.resolve("power1_cap")) / 1e6;
    // Each bad page ends in R if it is out of use, P if that is pending and F if it failed.
    boolean pending =
        Sysfs.text(device.resolve("ras/gpu_vram_bad_pages"))
            .lines()
            .anyMatch(line -> line.endsWith("P") || line.endsWith("F"));
    double retirementPending = pending ? 1 : 0;
    return new Vitals(
        /* linksUp= */ Double.NaN,
        Sysfs.number(device.resolve("current_link_width")),
        Sysfs.number(device.resolve("max_link_width")),
        limit > 0 ? 1 : Double.NaN,
        limit > 0 ? limit : Double.NaN,
        Sysfs.firstNumber(sensors, "temp1_crit", "temp2_crit") / 1e3,
        uncorrected.find() ? Double.parseDouble(uncorrected.group(1)) : Double.NaN,
        errors.isEmpty() ? Double.NaN : retirementPending,
        /* remapPending= */ Double.NaN,
        /* remapFailed= */ Double.NaN,
        /* sramThresholdExceeded= */ Double.NaN,
        Sysfs.number(device.resolve("gpu_busy_percent")) >= 10,
        /* linksToSwitch= */ false,
        Vitals.Fabric.NOT_SUPPORTED);
  }

  private Gpu identify(Card card, int index, Path device) {
    long memory = (long) Sysfs.number(device.resolve("mem_info_vram_total"));
    int parts = card.units().size();
    String model = Sysfs.text(device.resolve("product_name"));
    return new Gpu(
        index,
        "AMD-"
            + (card.serial().isEmpty() ? Text.hash(nodeName + card.pciAddress()) : card.serial()),
        null,
        card.pciAddress(),
        "amd",
        Text.printable(model.isEmpty() ? "AMD " + Sysfs.text(device.resolve("device")) : model, 96),
        Text.printable(Sysfs.text(sys.resolve("module/amdgpu/version")), 96),
        memory,
        IntStream.range(0, parts == 1 ? 0 : parts)
            .mapToObj(
                i ->
                    new MigInstance(
                        card.units().get(i).pluginId(), i, 0, memory / parts, Double.NaN))
            .toList(),
        Board.UNKNOWN);
  }

  /** Every process has a file for every GPU: it uses those on which it has memory or a queue. */
  private static Optional<GpuProcess> use(Path process, String gpuId, Device device) {
    double bytes = Sysfs.number(process.resolve("vram_" + gpuId));
    boolean uses =
        bytes > 0
            || Sysfs.children(process.resolve("queues")).stream()
                .anyMatch(queue -> Sysfs.text(queue.resolve("gpuid")).equals(gpuId));
    if (!uses) {
      return Optional.empty();
    }
    return Optional.of(
        new GpuProcess(
            Integer.parseInt(String.valueOf(process.getFileName())),
            device,
            "C",
            Double.isNaN(bytes) ? null : (long) bytes,
            Utilization.UNKNOWN,
            null));
  }

  /** A card may be removed during maintenance, so the number of cards is forgotten. */
  @Override
  public void release() {
    maxCardsSeen = 0;
  }
}
