package dev.gpumon.agent.nvml;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.agent.gpu.Gpu;
import dev.gpumon.agent.gpu.GpuSample;
import dev.gpumon.agent.gpu.GpuSource;
import dev.gpumon.agent.gpu.GpuState;
import dev.gpumon.agent.gpu.Sysfs;
import dev.gpumon.support.Text;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** NVIDIA GPUs. It opens the library when it can, and again after a fault or a release. */
public final class NvmlSource implements GpuSource {
  private final Supplier<List<String>> candidates;
  private final boolean hardwarePresent;
  private final Map<Integer, Gpu> lastKnown = new HashMap<>();
  private @Nullable NvmlSession session;
  private boolean everOpened;
  private volatile boolean needsRestart;

  private NvmlSource(Supplier<List<String>> candidates, boolean hardwarePresent) {
    this.candidates = candidates;
    this.hardwarePresent = hardwarePresent;
  }

  /** Uses this library and no other. */
  public static NvmlSource of(Path library) {
    return new NvmlSource(() -> List.of(library.toAbsolutePath().toString()), true);
  }

  /** Looks for the library in this container, then under the host's root. */
  public static NvmlSource searching(Path hostRoot) {
    return new NvmlSource(
        () -> LibraryLocator.candidates(hostRoot),
        !Sysfs.nvidiaGpus(hostRoot.resolve("sys")).isEmpty());
  }

  @Override
  public String name() {
    return "nvml";
  }

  @Override
  public boolean hardwarePresent() {
    return hardwarePresent;
  }

  @Override
  public boolean needsRestart() {
    return needsRestart;
  }

  @Override
  public GpuSample sample() {
    String problem = session == null ? open() : null;
    NvmlSession open = session;
    if (open == null) {
      return new GpuSample(List.of(), problem);
    }
    try {
      return read(open, open.count());
    } catch (NvmlException e) {
      release();
      return new GpuSample(List.of(), e.getMessage());
    }
  }

  private GpuSample read(NvmlSession open, int count) {
    List<GpuState> gpus = new ArrayList<>();
    List<String> problems = new ArrayList<>();
    boolean reopen = count == 0;
    for (int index = 0; index < count; index++) {
      try {
        Gpu gpu = open.identify(index);
        lastKnown.put(index, gpu);
        gpus.add(open.read(gpu));
      } catch (NvmlException e) {
        problems.add("GPU " + index + ": " + e.getMessage());
        Optional.ofNullable(lastKnown.get(index)).map(GpuState::unseen).ifPresent(gpus::add);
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
    if (reopen) {
      close();
    }
    // After such a loss the indexes shift, and a remembered GPU may also have been read.
    Set<String> listed = new HashSet<>();
    gpus.stream().filter(GpuState::listed).forEach(state -> listed.add(state.gpu().uuid()));
    gpus.removeIf(state -> !state.listed() && !listed.add(state.gpu().uuid()));
    return new GpuSample(gpus, problems.isEmpty() ? null : String.join("; ", problems));
  }

  /** Returns why no library could be opened, or null. */
  private @Nullable String open() {
    String problem = null;
    boolean mismatch = false;
    for (String candidate : candidates.get()) {
      try {
        session = new NvmlSession(new Nvml(candidate));
        needsRestart = false;
        return null;
      } catch (NvmlException e) {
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
    return requireNonNullElse(
        problem,
        "no NVIDIA driver was found: " + LibraryLocator.NAME + " is in none of the usual places");
  }

  /** JNA puts the loader's own words on its second line. */
  private static String loaderMessage(UnsatisfiedLinkError error) {
    return Text.printable(
        String.valueOf(error.getMessage()).lines().limit(2).reduce("", (first, second) -> second),
        300);
  }

  /** After maintenance the node may rightly have other GPUs, so they are forgotten too. */
  @Override
  public void release() {
    close();
    lastKnown.clear();
  }

  private void close() {
    if (session != null) {
      session.close();
      session = null;
      everOpened = true;
    }
  }
}
