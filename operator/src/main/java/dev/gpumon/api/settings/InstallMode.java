package dev.gpumon.api.settings;

/** The chart's mode. */
public enum InstallMode {
  Manage,
  /** Nothing of anyone else's is changed, and there are no alert rules or Events. */
  Observe
}
