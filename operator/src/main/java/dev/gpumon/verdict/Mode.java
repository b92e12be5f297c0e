package dev.gpumon.verdict;

import java.util.Comparator;
import java.util.stream.Stream;

/** How a GPU is handed out. */
public enum Mode {
  NONE("None"),
  EXCLUSIVE("Exclusive"),
  SHARE("Share");

  private final String id;

  Mode(String id) {
    this.id = id;
  }

  /** The public spelling. */
  public String id() {
    return id;
  }

  /** The mode of a group: one shared member makes it shared. */
  public static Mode of(Stream<Mode> members) {
    return members.max(Comparator.naturalOrder()).orElse(NONE);
  }
}
