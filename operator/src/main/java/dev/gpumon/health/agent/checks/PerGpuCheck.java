package dev.gpumon.health.agent.checks;

import dev.gpumon.node.gpu.GpuState;
import java.util.List;

/**
 * The base of the checks that give one outcome for each GPU, from what the last poll read from the
 * driver. They do no I/O, so they run inside the poll.
 */
abstract class PerGpuCheck implements NodeCheck {
  static final CheckOutcome UNDER_MAINTENANCE =
      CheckOutcome.unknown("the node is under maintenance");
  static final CheckOutcome NO_GPU = CheckOutcome.unknown("no GPU is seen");

  /** Checks one GPU that answered in the last poll. */
  abstract CheckOutcome check(GpuState gpu, Input input);

  @Override
  public List<CheckOutcome> run(Input input) {
    if (input.maintenance()) {
      return List.of(UNDER_MAINTENANCE);
    }
    if (input.view().gpus().isEmpty()) {
      return List.of(NO_GPU);
    }
    return input.view().gpus().stream()
        .map(gpu -> gpu.answered() ? check(gpu, input) : unknown(gpu, "the GPU is not seen"))
        .toList();
  }

  static CheckOutcome pass(GpuState gpu, String reason) {
    return CheckOutcome.pass(target(gpu), reason);
  }

  static CheckOutcome fail(GpuState gpu, String reason) {
    return CheckOutcome.fail(target(gpu), reason);
  }

  static CheckOutcome unknown(GpuState gpu, String reason) {
    return CheckOutcome.unknown(target(gpu), reason);
  }

  /** For a figure that the driver does not give for this GPU. Such a figure is NaN. */
  static CheckOutcome unsupported(GpuState gpu) {
    return unknown(
        gpu,
        gpu.vitals().known()
            ? "not supported by this GPU"
            : "the driver has not given this GPU's health");
  }

  static boolean isUnderMig(GpuState gpu) {
    return !gpu.gpu().instances().isEmpty();
  }

  static String target(GpuState gpu) {
    return target(gpu.gpu().index());
  }

  static String target(int index) {
    return "GPU " + index;
  }

  /** Returns the node's answering GPUs of the same model, including this one. */
  static List<GpuState> ofSameModel(GpuState gpu, Input input) {
    return input.view().gpus().stream()
        .filter(other -> other.answered() && other.gpu().model().equals(gpu.gpu().model()))
        .toList();
  }
}
