package dev.gpumon.health.agent.checks;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.health.agent.CardHistory;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.Sysfs;
import dev.gpumon.node.workloads.SourceState;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Fails for each GPU that the node has, or had before its last boot, and that the driver does not
 * show or that does not answer.
 */
final class GpuDriverCheck implements NodeCheck {
  private static final Set<String> DRIVER_SOURCES = Set.of("nvml", "amd");

  private final Path sys;
  private final CardHistory cards;

  GpuDriverCheck(Path sys, CardHistory cards) {
    this.sys = sys;
    this.cards = cards;
  }

  @Override
  public Check name() {
    return Check.GpuDriver;
  }

  @Override
  public Optional<Background> background() {
    return Optional.of(Background.QUICK);
  }

  @Override
  public List<CheckOutcome> run(Input input) {
    if (input.maintenance()) {
      return List.of(PerGpuCheck.UNDER_MAINTENANCE);
    }
    NodeView view = input.view();
    List<CheckOutcome> outcomes = new ArrayList<>();
    for (GpuState gpu : view.gpus()) {
      outcomes.add(
          gpu.answered()
              ? PerGpuCheck.pass(gpu, "the driver answers")
              : notSeen(view, PerGpuCheck.target(gpu), "it does not answer"));
    }
    outcomes.addAll(onlyOnTheBus(view));
    if (!input.settling() && !view.gpus().isEmpty()) {
      outcomes.addAll(goneSinceLastBoot());
    }
    return outcomes.isEmpty() ? List.of(PerGpuCheck.NO_GPU) : outcomes;
  }

  private List<CheckOutcome> onlyOnTheBus(NodeView view) {
    Set<String> shown = view.gpus().stream().map(gpu -> gpu.gpu().pciAddress()).collect(toSet());
    if (shown.contains("")) {
      // A GPU whose address is not known could be any device on the bus.
      return List.of();
    }
    List<CheckOutcome> outcomes = new ArrayList<>();
    for (Path device :
        Stream.concat(Sysfs.nvidiaGpus(sys).stream(), Sysfs.amdGpus(sys).stream()).toList()) {
      String address = String.valueOf(device.getFileName());
      // It is correct that the driver does not show a GPU that a virtual machine has.
      if (!shown.contains(address) && !Sysfs.isVfios(device)) {
        outcomes.add(
            Sysfs.linkName(device.resolve("driver")).isEmpty()
                ? CheckOutcome.fail(address, "on the PCI bus, with no driver")
                : notSeen(view, address, "on the PCI bus, but the driver does not show it"));
      }
    }
    return outcomes;
  }

  private List<CheckOutcome> goneSinceLastBoot() {
    return cards.notSeenInThisBoot().stream()
        .filter(card -> !Files.exists(sys.resolve("bus/pci/devices/" + card.pciAddress())))
        .map(
            card ->
                CheckOutcome.fail(
                    card.pciAddress(),
                    "it was GPU "
                        + card.index()
                        + " before the last boot, and is gone; if it was taken out, run gpumon"
                        + " clear"))
        .toList();
  }

  /** The GPU does not fail if the problem is the agent's own access to the driver. */
  private static CheckOutcome notSeen(NodeView view, String target, String reason) {
    String problem =
        view.sources().stream()
            .filter(source -> DRIVER_SOURCES.contains(source.name()))
            .flatMap(source -> Stream.ofNullable(source.problem()))
            .collect(joining("; "));
    if (problem.isEmpty()) {
      return CheckOutcome.fail(target, reason);
    }
    return view.sources().stream().anyMatch(SourceState::driversFault)
        ? CheckOutcome.fail(target, reason + ": " + problem)
        : CheckOutcome.unknown(target, problem);
  }
}
