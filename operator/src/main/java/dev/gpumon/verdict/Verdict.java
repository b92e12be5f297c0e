package dev.gpumon.verdict;

import java.util.Locale;

/** Whether one process may use one GPU. {@link Reason} says why. */
public enum Verdict {
  EXEMPT,
  UNKNOWN,
  ALLOWED,
  ILLEGAL;

  /** The name that users see. */
  public String id() {
    return name().toLowerCase(Locale.ROOT);
  }
}
