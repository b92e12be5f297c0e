package dev.gpumon.api.settings;

/** The chart's value mode, which says how much the operator may change. Spelt as in the chart. */
public enum InstallMode {
  Manage,
  /** The operator changes nobody else's objects, and makes no alert rules or Events. */
  Observe
}
