package dev.gpumon.node.gpu;

import dev.gpumon.verdict.Device;
import org.jspecify.annotations.Nullable;

/**
 * A process on one device, as the driver lists it. Its owner is not known yet.
 *
 * @param type as nvidia-smi writes it: C (compute), G (graphics), M (MPS client), or joined by +
 * @param program the program's file name, where the source gives one
 */
public record GpuProcess(
    int pid,
    Device device,
    String type,
    @Nullable Long usedMemoryBytes,
    Utilization utilization,
    @Nullable String program) {}
