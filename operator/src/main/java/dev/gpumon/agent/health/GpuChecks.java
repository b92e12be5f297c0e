package dev.gpumon.agent.health;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.agent.cluster.SourceState;
import dev.gpumon.agent.gpu.GpuState;
import dev.gpumon.agent.gpu.Sysfs;
import dev.gpumon.agent.view.NodeView;
import dev.gpumon.api.HealthSpec.Check;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Stream;

/** Judges what the last poll read from the driver. The driver's own timeout covers these. */
final class GpuChecks {
  private static final String UNSUPPORTED = "not supported by this GPU";
  private static final int USUAL_SLOWDOWN = 85;

  /** A GPU overshoots its limit for moments, by design. */
  private static final double POWER_MARGIN = 1.1;

  private static final int POWER_RUNS = 3;

  private final Path sys;
  private final Map<String, Double> mostLinks = new HashMap<>();
  private final Map<String, Integer> runsOverLimit = new HashMap<>();

  GpuChecks(Path sys) {
    this.sys = sys;
  }

  List<NodeCheck> all() {
    return List.of(
        NodeCheck.quick(
            Check.GpuDriver, input -> input.maintenance() ? paused() : driver(input.view())),
        each(Check.NvLink, this::links),
        each(
            Check.PcieLink,
            (state, all) ->
                judge(
                    state,
                    state.vitals().pcieMaxWidth() - state.vitals().pcieWidth(),
                    "at full width",
                    "runs at x%.0f of x%.0f"
                        .formatted(state.vitals().pcieWidth(), state.vitals().pcieMaxWidth()))),
        each(
            Check.PowerManagement,
            (state, all) -> judge(state, 1 - state.vitals().powerManaged(), "enabled", "disabled")),
        each(Check.Power, (state, all) -> power(state)),
        each(Check.Temperature, (state, all) -> temperature(state)),
        each(
            Check.Ecc,
            (state, all) ->
                judge(
                    state,
                    state.vitals().uncorrectedErrors(),
                    "no uncorrected error",
                    "uncorrected memory errors since the driver was loaded")),
        each(
            Check.RetiredPages,
            (state, all) ->
                judge(
                    state,
                    state.vitals().retirementPending(),
                    "none pending",
                    "a bad page is still in use; reset the GPU")),
        each(
            Check.RowRemapping,
            (state, all) ->
                judge(
                    state,
                    state.vitals().remapFailed() + state.vitals().remapPending(),
                    "none pending or failed",
                    state.vitals().remapFailed() > 0
                        ? "a remapping failed; replace the GPU"
                        : "a remapping is pending; reset the GPU")));
  }

  private static NodeCheck each(Check name, BiFunction<GpuState, List<GpuState>, Outcome> judge) {
    return NodeCheck.inMemory(
        name,
        input -> {
          List<GpuState> gpus = input.view().gpus();
          if (input.maintenance() || gpus.isEmpty()) {
            return input.maintenance() ? paused() : List.of(Outcome.unknown("", "no GPU is seen"));
          }
          return gpus.stream()
              .map(
                  state ->
                      state.answered()
                          ? judge.apply(state, gpus)
                          : Outcome.unknown(target(state), "the GPU is not seen"))
              .toList();
        });
  }

  private static List<Outcome> paused() {
    return List.of(Outcome.unknown("", "the node is under maintenance"));
  }

  /** {@code badness} above zero fails. */
  private static Outcome judge(GpuState state, double badness, String good, String bad) {
    return Double.isNaN(badness)
        ? Outcome.unknown(target(state), UNSUPPORTED)
        : badness > 0 ? Outcome.fail(target(state), bad) : Outcome.pass(target(state), good);
  }

  private List<Outcome> driver(NodeView view) {
    String problem =
        view.sources().stream()
            .filter(source -> Set.of("nvml", "amd").contains(source.name()))
            .flatMap(source -> Stream.ofNullable(source.problem()))
            .collect(joining("; "));
    BiFunction<String, String, Outcome> missing =
        (target, what) ->
            !problem.isEmpty() && view.sources().stream().noneMatch(SourceState::driversFault)
                ? Outcome.unknown(target, problem)
                : Outcome.fail(target, what + (problem.isEmpty() ? "" : ": " + problem));
    List<Outcome> outcomes = new ArrayList<>();
    view.gpus()
        .forEach(
            state ->
                outcomes.add(
                    state.answered()
                        ? Outcome.pass(target(state), "the driver answers")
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
                ? Outcome.fail(address, "on the PCI bus, with no driver")
                : missing.apply(address, "on the PCI bus, but the driver does not show it"));
      }
    }
    return outcomes.isEmpty() ? List.of(Outcome.unknown("", "no GPU is seen")) : outcomes;
  }

  /**
   * Many cards have links that are never wired, so a GPU is held to its own past and to its like on
   * this node.
   */
  private Outcome links(GpuState state, List<GpuState> all) {
    double up = state.vitals().linksUp();
    if (Double.isNaN(up) || !state.gpu().instances().isEmpty()) {
      mostLinks.remove(state.gpu().uuid());
      return Outcome.unknown(target(state), Double.isNaN(up) ? UNSUPPORTED : "not used under MIG");
    }
    double expected = mostLinks.merge(state.gpu().uuid(), up, Math::max);
    if (up > 0 || state.gpu().model().matches(".*(SXM|HBM).*")) {
      expected =
          all.stream()
              .filter(other -> other.gpu().model().equals(state.gpu().model()))
              .mapToDouble(other -> other.vitals().linksUp())
              .filter(links -> links > 0)
              .reduce(expected, Math::max);
    }
    return expected == 0
        ? Outcome.unknown(target(state), "no link is up, as on a card with no bridge")
        : judge(
            state,
            expected - up,
            "every link is up",
            "%.0f of %.0f links are up".formatted(up, expected));
  }

  private Outcome power(GpuState state) {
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

  private static Outcome temperature(GpuState state) {
    double point =
        state.vitals().slowdownCelsius() > 0 ? state.vitals().slowdownCelsius() : USUAL_SLOWDOWN;
    return judge(
        state,
        state.celsius() - point + 0.5,
        "below the slowdown point",
        "has reached its slowdown point of %.0f C".formatted(point));
  }

  private static String target(GpuState state) {
    return "GPU " + state.gpu().index();
  }
}
