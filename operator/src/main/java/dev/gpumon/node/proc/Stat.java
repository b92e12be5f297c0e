package dev.gpumon.node.proc;

import org.apache.commons.lang3.math.NumberUtils;
import org.jspecify.annotations.Nullable;

/**
 * The fields of /proc/PID/stat that {@link ProcessTable} uses.
 *
 * @param startTime in clock ticks since boot; with the PID, it identifies a process
 */
record Stat(String name, boolean exiting, int parent, long startTime) {
  private static final int PF_EXITING = 4;

  // Positions among the fields that follow the name.
  private static final int STATE = 0;
  private static final int PARENT = 1;
  private static final int FLAGS = 6;
  private static final int START_TIME = 19;

  /** For a process of which only the name is known. */
  static Stat ofName(String name) {
    return new Stat(name, /* exiting= */ false, /* parent= */ 0, /* startTime= */ 0);
  }

  /** Null if the text is cut short. The name may hold parentheses, spaces and newlines. */
  static @Nullable Stat parse(String text) {
    int open = text.indexOf('(');
    int close = text.lastIndexOf(')');
    if (open < 0 || close < open) {
      return null;
    }
    String[] fields =
        text.substring(close + 1).stripLeading().replace('\n', ' ').split(" ", START_TIME + 2);
    // The start time is whole only if a separator follows it.
    if (fields.length < START_TIME + 2) {
      return null;
    }
    boolean dead = fields[STATE].equals("Z") || fields[STATE].equals("X");
    return new Stat(
        text.substring(open + 1, close),
        dead || (NumberUtils.toLong(fields[FLAGS]) & PF_EXITING) != 0,
        NumberUtils.toInt(fields[PARENT]),
        NumberUtils.toLong(fields[START_TIME]));
  }
}
