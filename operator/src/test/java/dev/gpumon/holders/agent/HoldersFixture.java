package dev.gpumon.holders.agent;

import dev.gpumon.node.Allocation;
import dev.gpumon.node.JudgedProcess;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.Reservation;
import dev.gpumon.node.gpu.Board;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuProcess;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.Recovery;
import dev.gpumon.node.gpu.Telemetry;
import dev.gpumon.node.gpu.Utilization;
import dev.gpumon.node.gpu.Vitals;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.Grant;
import dev.gpumon.verdict.Judgement;
import dev.gpumon.verdict.Mode;
import dev.gpumon.verdict.Owner;
import dev.gpumon.verdict.PodFacts;
import dev.gpumon.verdict.Reason;
import dev.gpumon.verdict.Verdict;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Builds the polls of a node with one card, for the tests of holders and of the meter. */
public final class HoldersFixture {

  public static final Instant START = Instant.parse("2026-03-01T00:00:00Z");
  public static final Gpu CARD = card();

  public Gpu gpu = CARD;
  public double cardUtilization = 0.6;
  public boolean listed = true;
  public List<Allocation> allocations = new ArrayList<>();
  public List<Reservation> reservations = List.of();
  public final List<JudgedProcess> processes = new ArrayList<>();

  public static Gpu card(Gpu.MigInstance... instances) {
    return new Gpu(
        0,
        "GPU-a",
        0,
        "",
        "nvidia",
        "NVIDIA H100",
        "1",
        80L << 30,
        List.of(instances),
        Board.UNKNOWN);
  }

  public static PodFacts pod(String namespace, String name) {
    return new PodFacts("uid-" + name, namespace, name, Map.of(), "Job", name, false, List.of());
  }

  public HoldersFixture grant(PodFacts pod, Integer instance, double fraction, String claim) {
    allocations =
        Stream.concat(
                allocations.stream(),
                Stream.of(
                    new Allocation(
                        pod,
                        "main",
                        new Grant.Share(
                            new Device("GPU-a", instance, null),
                            Mode.SHARE,
                            fraction,
                            1 << 30,
                            null,
                            claim),
                        START)))
            .toList();
    return this;
  }

  public HoldersFixture run(PodFacts pod, Integer instance, double work) {
    return run(new Owner.InPod(pod, null, false), instance, work, Verdict.ALLOWED, Reason.GRANTED);
  }

  public HoldersFixture run(
      Owner owner, Integer instance, double work, Verdict verdict, Reason reason) {
    processes.add(
        new JudgedProcess(
            gpu,
            new GpuProcess(
                processes.size() + 1,
                new Device("GPU-a", instance, null),
                "C",
                100L,
                new Utilization(work, 0, 0, 0),
                null),
            1,
            "x",
            owner,
            null,
            new Judgement(verdict, reason, ""),
            null));
    return this;
  }

  public NodeView view(long second) {
    return new NodeView(
        START.plusSeconds(second),
        List.of(
            listed
                ? new GpuState(
                    gpu,
                    0,
                    new Utilization(cardUtilization, 0, 0, 0),
                    50,
                    300,
                    processes.stream().map(JudgedProcess::process).toList(),
                    true,
                    true,
                    Vitals.UNKNOWN,
                    Recovery.NOT_SAID,
                    Double.NaN,
                    Telemetry.NONE)
                : GpuState.unseen(gpu)),
        List.copyOf(processes),
        allocations,
        reservations,
        List.of(),
        !listed);
  }
}
