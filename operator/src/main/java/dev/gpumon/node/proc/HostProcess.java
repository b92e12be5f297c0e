package dev.gpumon.node.proc;

import dev.gpumon.verdict.Owner;

/**
 * What {@link ProcessTable} read from /proc about one process.
 *
 * @param host who runs it; all of its fields are null for a process in a pod
 * @param environmentNamesDevices whether it started with NVIDIA_VISIBLE_DEVICES naming devices
 */
public record HostProcess(
    int pid,
    long startTime,
    String name,
    CgroupPlacement placement,
    Owner.Host host,
    boolean environmentNamesDevices) {}
