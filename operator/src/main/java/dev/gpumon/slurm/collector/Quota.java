package dev.gpumon.slurm.collector;

/**
 * A group's use of one BeeGFS storage pool. A figure that BeeGFS does not know is NaN.
 *
 * @param limitBytes infinite if the group has no limit
 */
record Quota(String group, String pool, double usedBytes, double limitBytes) {}
