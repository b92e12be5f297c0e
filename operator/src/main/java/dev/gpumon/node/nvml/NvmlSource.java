package dev.gpumon.node.nvml;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.gpumon.base.Text;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuSample;
import dev.gpumon.node.gpu.GpuSource;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.Passthrough;
import dev.gpumon.node.gpu.Recovery;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Reads NVIDIA GPUs through NVML. It opens the library when it can, and opens it again after a
 * fault or a release.
 */
public final class NvmlSource implements GpuSource {
  /**
   * While a GPU keeps failing, the library is opened again only in one poll of this many. That ends
   * the samples from which the other GPUs' activity is measured.
   */
  private static final int FAILED_POLLS_PER_REOPEN = 12;

  private final Supplier<List<String>> candidates;
  private final Passthrough passthrough;
  private final boolean libraryGiven;
  private Set<String> boundToVfio = Set.of();
  private final Map<Integer, Gpu> lastKnown = new HashMap<>();
  private @Nullable NvmlSession session;
  private @Nullable TelemetryThread telemetry;
  private int failedPolls;
  private boolean everOpened;
  private volatile boolean needsRestart;

  private NvmlSource(Supplier<List<String>> candidates, Path hostRoot, boolean libraryGiven) {
    this.candidates = candidates;
    this.passthrough = new Passthrough(hostRoot.resolve("sys"));
    this.libraryGiven = libraryGiven;
  }

  /** Uses this library and no other. */
  public static NvmlSource of(Path library, Path hostRoot) {
    return new NvmlSource(() -> List.of(library.toAbsolutePath().toString()), hostRoot, true);
  }

  /** Looks for the library in this container, then under the host's root. */
  public static NvmlSource searching(Path hostRoot, List<String> driverRoots) {
    return new NvmlSource(() -> LibraryLocator.candidates(hostRoot, driverRoots), hostRoot, false);
  }

  /** Makes it read vitals and telemetry too. A reading is dropped once it is {@code maxAge} old. */
  public NvmlSource withTelemetry(Duration maxAge) {
    telemetry = new TelemetryThread(maxAge);
    return this;
  }

  @Override
  public String name() {
    return "nvml";
  }

  @Override
  public boolean hardwarePresent() {
    return libraryGiven || passthrough.anyGpu();
  }

  @Override
  public boolean needsRestart() {
    return needsRestart;
  }

  @Override
  public GpuSample sample() {
    Set<String> bound = passthrough.bound();
    if (!bound.equals(boundToVfio)) {
      // An open library would not notice a GPU that has come back.
      boundToVfio = bound;
      release();
    }
    if (passthrough.isEveryGpu(bound)) {
      return GpuSample.of(List.of(), null);
    }
    GpuSample failure = session == null ? open() : null;
    NvmlSession open = session;
    if (open == null) {
      return requireNonNull(failure);
    }
    try {
      return read(open, open.count());
    } catch (NvmlException e) {
      release();
      return new GpuSample(
          List.of(), e.getMessage(), e.driverAtFault(), NvmlException.recoveryFor(e.code()));
    }
  }

  private GpuSample read(NvmlSession open, int count) {
    List<GpuState> gpus = new ArrayList<>();
    List<String> problems = new ArrayList<>();
    boolean reopen = count == 0;
    Recovery recoveryOfUnknownGpus = Recovery.UNKNOWN;
    boolean driverAtFault = count == 0 || count < lastKnown.size();
    for (int index = 0; index < count; index++) {
      try {
        Gpu gpu = open.identify(index);
        lastKnown.put(index, gpu);
        gpus.add(open.read(gpu));
      } catch (NvmlException e) {
        problems.add("GPU " + index + ": " + e.getMessage());
        Recovery recovery = NvmlException.recoveryFor(e.code());
        Gpu known = lastKnown.get(index);
        if (known != null) {
          gpus.add(GpuState.unseen(known, recovery));
        } else {
          recoveryOfUnknownGpus = recoveryOfUnknownGpus.worse(recovery);
        }
        driverAtFault |= e.driverAtFault();
        reopen |=
            e.code() != NvmlException.NO_PERMISSION && e.code() != NvmlException.NOT_SUPPORTED;
      }
    }
    // A GPU that fell off the bus may be left out of the count once NVML is opened again.
    if (count > 0 && count < lastKnown.size()) {
      problems.add(
          "the driver lists " + count + " of the " + lastKnown.size() + " GPUs that it had");
    }
    if (count == 0) {
      problems.add("the NVIDIA driver shows no GPU");
    }
    removeDuplicates(gpus);
    List<GpuState> complete = addTelemetry(gpus, open, problems);
    reopenIfDue(reopen, gpus);
    return new GpuSample(
        complete,
        problems.isEmpty() ? null : String.join("; ", problems),
        driverAtFault,
        recoveryOfUnknownGpus);
  }

  private List<GpuState> addTelemetry(
      List<GpuState> gpus, NvmlSession open, List<String> problems) {
    if (telemetry == null) {
      return gpus;
    }
    List<GpuState> complete = telemetry.addTo(gpus, open.library());
    Optional.ofNullable(telemetry.problem(gpus)).ifPresent(problems::add);
    return complete;
  }

  /** Closes the library after a poll in which a GPU failed, if that is due. */
  private void reopenIfDue(boolean failed, List<GpuState> gpus) {
    failedPolls = failed ? failedPolls + 1 : 0;
    boolean anyAnswers = gpus.stream().anyMatch(GpuState::listed);
    if (failed && (!anyAnswers || failedPolls % FAILED_POLLS_PER_REOPEN == 1)) {
      close();
    }
  }

  /** After a GPU is lost the indexes shift, so a remembered GPU may also have been read. */
  private static void removeDuplicates(List<GpuState> gpus) {
    Set<String> uuids = new HashSet<>();
    gpus.stream().filter(GpuState::listed).forEach(state -> uuids.add(state.gpu().uuid()));
    gpus.removeIf(state -> !state.listed() && !uuids.add(state.gpu().uuid()));
  }

  /** Returns null on success, and otherwise a sample that says why no library could be opened. */
  private @Nullable GpuSample open() {
    boolean driverAtFault = false;
    String problem = null;
    boolean mismatch = false;
    Recovery recovery = Recovery.UNKNOWN;
    for (String candidate : candidates.get()) {
      try {
        session = new NvmlSession(candidate);
        needsRestart = false;
        return null;
      } catch (NvmlException e) {
        driverAtFault |= e.driverAtFault();
        recovery = recovery.worse(NvmlException.recoveryFor(e.code()));
        mismatch |= e.code() == NvmlException.VERSION_MISMATCH;
        problem = requireNonNullElse(problem, e.getMessage());
      } catch (UnsatisfiedLinkError e) {
        if (!candidate.equals(LibraryLocator.NAME)) {
          problem =
              requireNonNullElse(problem, "cannot load " + candidate + ": " + loaderMessage(e));
        }
      }
    }
    // A library that was injected, or that will not unload, stays the old one in this process.
    needsRestart = mismatch && everOpened;
    return new GpuSample(
        List.of(),
        requireNonNullElse(
            problem,
            "no NVIDIA driver was found: "
                + LibraryLocator.NAME
                + " is in none of the usual places"),
        driverAtFault,
        recovery);
  }

  /** JNA puts the loader's own message on its second line. */
  private static String loaderMessage(UnsatisfiedLinkError error) {
    return Text.printable(
        String.valueOf(error.getMessage()).lines().limit(2).reduce("", (first, second) -> second),
        300);
  }

  /** After maintenance the node may have other GPUs, so the known ones are forgotten too. */
  @Override
  public void release() {
    close();
    lastKnown.clear();
    if (telemetry != null) {
      telemetry.forget();
    }
  }

  private void close() {
    if (telemetry != null) {
      telemetry.closeLibrary();
    }
    if (session != null) {
      session.close();
      session = null;
      everOpened = true;
    }
  }
}
