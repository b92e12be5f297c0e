package dev.gpumon.verdict;

import java.util.Locale;

/** What we say about one process on one GPU. */
public enum Verdict {
  EXEMPT,
  UNKNOWN,
  ALLOWED,
  ILLEGAL;

  /** The public spelling. */
  public String id() {
    return name().toLowerCase(Locale.ROOT);
  }
}
