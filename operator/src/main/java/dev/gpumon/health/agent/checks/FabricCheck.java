package dev.gpumon.health.agent.checks;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.Vitals;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;

/** Fails a GPU that is part of an NVLink fabric, and has not joined it or finds it unhealthy. */
final class FabricCheck extends PerGpuCheck {
  private static final Duration JOIN_TIMEOUT = Duration.ofMinutes(2);

  private static final String NO_FABRIC = "it is in no NVLink fabric";

  /** By UUID, for the GPUs that were still joining in the last run. */
  private final Map<String, Instant> joiningSince = new HashMap<>();

  @Override
  public Check name() {
    return Check.Fabric;
  }

  @Override
  CheckOutcome check(GpuState gpu, Input input) {
    Instant now = input.view().time();
    Instant since = requireNonNullElse(joiningSince.remove(gpu.gpu().uuid()), now);
    return switch (gpu.vitals().fabric()) {
      case NOT_SUPPORTED -> gpu.vitals().known() ? unknown(gpu, NO_FABRIC) : unsupported(gpu);
      case LEFT_OUT ->
          othersHaveJoined(gpu, input) && !isUnderMig(gpu)
              ? fail(
                  gpu,
                  "it is left out of the NVLink fabric that the others of its model have joined;"
                      + " read the fabric manager's log")
              : unknown(gpu, NO_FABRIC);
      case JOINED -> pass(gpu, "it has joined the NVLink fabric");
      case FAILED ->
          fail(
              gpu,
              "it failed to join the NVLink fabric; read the fabric manager's log, then reset the"
                  + " GPU");
      case UNHEALTHY ->
          fail(gpu, "the driver calls its NVLink fabric unhealthy; read the fabric manager's log");
      case NOT_STARTED, IN_PROGRESS -> {
        if (isUnderMig(gpu)) {
          yield unknown(gpu, "a GPU does not join the NVLink fabric under MIG");
        }
        joiningSince.put(gpu.gpu().uuid(), since);
        yield input.settling() || now.isBefore(since.plus(JOIN_TIMEOUT))
            ? unknown(gpu, "it is still joining the NVLink fabric")
            : fail(gpu, "it has not joined the NVLink fabric; restart the fabric manager");
      }
    };
  }

  private static boolean othersHaveJoined(GpuState gpu, Input input) {
    return ofSameModel(gpu, input).stream()
        .anyMatch(other -> other.vitals().fabric() == Vitals.Fabric.JOINED);
  }
}
