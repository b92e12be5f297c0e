package dev.gpumon.node.proc;

import dev.gpumon.verdict.Owner;

/**
 * A process as /proc shows it.
 *
 * @param host who runs it; empty for a process in a pod
 * @param environmentNamesDevices whether it started with NVIDIA_VISIBLE_DEVICES naming devices
 */
public record HostProcess(
    int pid,
    long startTime,
    String name,
    CgroupPlacement placement,
    Owner.Host host,
    boolean environmentNamesDevices) {}
