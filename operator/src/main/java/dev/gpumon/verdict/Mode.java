package dev.gpumon.verdict;

import java.util.Comparator;
import java.util.stream.Stream;

/** Whether a GPU is given to nobody, to one pod, or to several. Reports and metrics show it. */
public enum Mode {
  NONE("None"),
  EXCLUSIVE("Exclusive"),
  SHARE("Share");

  private final String id;

  Mode(String id) {
    this.id = id;
  }

  /** The name that users see. */
  public String id() {
    return id;
  }

  /** The mode of a group. The group is shared if any member is. */
  public static Mode of(Stream<Mode> members) {
    return members.max(Comparator.naturalOrder()).orElse(NONE);
  }
}
