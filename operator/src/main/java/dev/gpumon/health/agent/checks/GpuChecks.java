package dev.gpumon.health.agent.checks;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.nodereport.HardwareHistory;
import dev.gpumon.health.agent.faults.FaultCause;
import dev.gpumon.health.agent.faults.Faults;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.Sysfs;
import dev.gpumon.node.workloads.SourceState;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Judges what the last poll read from the driver. The driver's own timeout covers these. */
public final class GpuChecks {
  static final String UNSUPPORTED = "not supported by this GPU";
  private static final int USUAL_SLOWDOWN = 85;

  /** A GPU overshoots its limit for moments, by design. */
  private static final double POWER_MARGIN = 1.1;

  private static final int POWER_RUNS = 3;
  private static final Duration FABRIC_PATIENCE = Duration.ofMinutes(2);

  private final Path sys;
  private final Map<String, Instant> joiningSince = new HashMap<>();
  private final Map<String, Integer> runsOverLimit = new HashMap<>();

  private final Supplier<List<HardwareHistory.Card>> absent;

  public GpuChecks(Path sys, Supplier<List<HardwareHistory.Card>> absent) {
    this.absent = absent;
    this.sys = sys;
  }

  public List<NodeCheck> all() {
    return List.of(
        NodeCheck.quick(
            Check.GpuDriver,
            input ->
                input.maintenance()
                    ? paused()
                    : driver(input.view(), input.settling() ? List.of() : absent.get())),
        each(Check.Fabric, this::fabric),
        each(
            Check.PowerManagement,
            (state, input) ->
                judge(state, 1 - state.vitals().powerManaged(), "enabled", "disabled")),
        each(Check.Power, (state, input) -> power(state)),
        each(Check.Temperature, (state, input) -> temperature(state)),
        each(
            Check.Ecc,
            (state, input) ->
                judge(
                    state,
                    state.vitals().uncorrectedErrors(),
                    "no uncorrected error",
                    "uncorrected memory errors since the driver was loaded")),
        each(
            Check.RetiredPages,
            (state, input) ->
                judge(
                    state,
                    state.vitals().retirementPending(),
                    "none pending",
                    "a bad page is still in use; reset the GPU")),
        each(
            Check.RowRemapping,
            (state, input) ->
                judge(
                    state,
                    state.vitals().remapFailed() + state.vitals().remapPending(),
                    "none pending or failed",
                    state.vitals().remapFailed() > 0
                        ? "a remapping failed; replace the GPU"
                        : "a remapping is pending; reset the GPU")));
  }

  static NodeCheck each(Check name, BiFunction<GpuState, NodeCheck.Input, CheckOutcome> judge) {
    return NodeCheck.inMemory(
        name,
        input -> {
          List<GpuState> gpus = input.view().gpus();
          if (input.maintenance() || gpus.isEmpty()) {
            return input.maintenance()
                ? paused()
                : List.of(CheckOutcome.unknown("", "no GPU is seen"));
          }
          return gpus.stream()
              .map(
                  state ->
                      state.answered()
                          ? judge.apply(state, input)
                          : CheckOutcome.unknown(target(state), "the GPU is not seen"))
              .toList();
        });
  }

  private static List<CheckOutcome> paused() {
    return List.of(CheckOutcome.unknown("", "the node is under maintenance"));
  }

  /** {@code badness} above zero fails. */
  private static CheckOutcome judge(GpuState state, double badness, String good, String bad) {
    return Double.isNaN(badness)
        ? CheckOutcome.unknown(target(state), UNSUPPORTED)
        : badness > 0
            ? CheckOutcome.fail(target(state), bad)
            : CheckOutcome.pass(target(state), good);
  }

  private List<CheckOutcome> driver(NodeView view, List<HardwareHistory.Card> unseen) {
    String problem =
        view.sources().stream()
            .filter(source -> Set.of("nvml", "amd").contains(source.name()))
            .flatMap(source -> Stream.ofNullable(source.problem()))
            .collect(joining("; "));
    BiFunction<String, String, CheckOutcome> missing =
        (target, what) ->
            !problem.isEmpty() && view.sources().stream().noneMatch(SourceState::driversFault)
                ? CheckOutcome.unknown(target, problem)
                : CheckOutcome.fail(target, what + (problem.isEmpty() ? "" : ": " + problem));
    List<CheckOutcome> outcomes = new ArrayList<>();
    view.gpus()
        .forEach(
            state ->
                outcomes.add(
                    state.answered()
                        ? CheckOutcome.pass(target(state), "the driver answers")
                        : missing.apply(target(state), "it does not answer")));
    Set<String> known =
        view.gpus().stream().map(state -> state.gpu().pciAddress()).collect(toSet());
    for (Path device :
        Stream.concat(Sysfs.nvidiaGpus(sys).stream(), Sysfs.amdGpus(sys).stream()).toList()) {
      String address = String.valueOf(device.getFileName());
      String bound = Sysfs.linkName(device.resolve("driver"));
      // A GPU that is handed to a virtual machine is rightly not the driver's.
      if (!known.contains(address) && !known.contains("") && !Sysfs.isVfios(device)) {
        outcomes.add(
            bound.isEmpty()
                ? CheckOutcome.fail(address, "on the PCI bus, with no driver")
                : missing.apply(address, "on the PCI bus, but the driver does not show it"));
      }
    }
    unseen.stream()
        .filter(
            card ->
                !view.gpus().isEmpty()
                    && !Files.exists(sys.resolve("bus/pci/devices/" + card.pciAddress())))
        .forEach(
            card ->
                outcomes.add(
                    CheckOutcome.fail(
                        card.pciAddress(),
                        "it was GPU "
                            + card.index()
                            + " before the last boot, and is gone; if it was taken out, run gpumon"
                            + " clear")));
    return outcomes.isEmpty() ? List.of(CheckOutcome.unknown("", "no GPU is seen")) : outcomes;
  }

  /** A fault that stands fails it even while the GPU is out of sight. */
  public static NodeCheck recovery(Faults faults) {
    NodeCheck live =
        each(
            Check.Recovery,
            (state, input) ->
                switch (state.recovery()) {
                  case NONE -> CheckOutcome.pass(target(state), "the driver asks for nothing");
                  case DRAIN_P2P ->
                      CheckOutcome.fail(
                          target(state),
                          "the driver asks for peer-to-peer traffic to stop, and then recovers by"
                              + " itself");
                  case RECOVER_IMEX ->
                      CheckOutcome.fail(
                          target(state), "the driver asks for its IMEX domain to be recovered");
                  case OTHER ->
                      CheckOutcome.fail(
                          target(state),
                          "the driver asks for an action that we do not know; see nvidia-smi -q");
                  default ->
                      CheckOutcome.unknown(target(state), "the driver names no recovery action");
                });
    return NodeCheck.inMemory(
        Check.Recovery,
        input -> {
          List<CheckOutcome> failed =
              faults.listed().stream()
                  .filter(fault -> FaultCause.isUnder(Set.of(Check.Recovery), fault))
                  .map(
                      fault ->
                          CheckOutcome.fail(
                              fault.gpuIndex() == null ? "" : "GPU " + fault.gpuIndex(),
                              fault.message()))
                  .toList();
          return Stream.concat(
                  failed.stream(),
                  live.run().apply(input).stream()
                      .filter(
                          outcome ->
                              failed.stream()
                                  .noneMatch(each -> each.target().equals(outcome.target()))))
              .toList();
        });
  }

  private CheckOutcome fabric(GpuState state, NodeCheck.Input input) {
    Instant now = input.view().time();
    Instant since = requireNonNullElse(joiningSince.remove(state.gpu().uuid()), now);
    return switch (state.vitals().fabric()) {
      case NOT_SUPPORTED -> CheckOutcome.unknown(target(state), "it is in no NVLink fabric");
      case JOINED -> CheckOutcome.pass(target(state), "it has joined the NVLink fabric");
      case FAILED ->
          CheckOutcome.fail(
              target(state),
              "it failed to join the NVLink fabric; read the fabric manager's log, then reset the"
                  + " GPU");
      case UNHEALTHY ->
          CheckOutcome.fail(
              target(state),
              "the driver calls its NVLink fabric unhealthy; read the fabric manager's log");
      case NOT_STARTED, IN_PROGRESS -> {
        joiningSince.put(state.gpu().uuid(), since);
        yield input.settling() || now.isBefore(since.plus(FABRIC_PATIENCE))
            ? CheckOutcome.unknown(target(state), "it is still joining the NVLink fabric")
            : CheckOutcome.fail(
                target(state), "it has not joined the NVLink fabric; restart the fabric manager");
      }
    };
  }

  private CheckOutcome power(GpuState state) {
    double excess = state.watts() - POWER_MARGIN * state.vitals().powerLimitWatts();
    int runs =
        runsOverLimit.merge(
            state.gpu().uuid(), excess > 0 ? 1 : 0, (before, over) -> over == 0 ? 0 : before + 1);
    return judge(
        state,
        Double.isNaN(excess) ? excess : runs - POWER_RUNS + 1,
        "within its limit",
        "keeps drawing over a tenth more than its limit");
  }

  private static CheckOutcome temperature(GpuState state) {
    double point =
        state.vitals().slowdownCelsius() > 0 ? state.vitals().slowdownCelsius() : USUAL_SLOWDOWN;
    return judge(
        state,
        state.celsius() - point + 0.5,
        "below the slowdown point",
        "has reached its slowdown point of " + Math.round(point) + " C");
  }

  static String target(GpuState state) {
    return "GPU " + state.gpu().index();
  }
}
