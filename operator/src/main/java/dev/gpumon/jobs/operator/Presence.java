package dev.gpumon.jobs.operator;

/** Whether a job still holds GPUs, by the nodes' reports. */
enum Presence {
  HELD,
  /** It last held some on a node whose agent no longer reports. */
  SILENT,
  GONE
}
