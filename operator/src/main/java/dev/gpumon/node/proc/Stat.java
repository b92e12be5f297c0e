package dev.gpumon.node.proc;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.jspecify.annotations.Nullable;

/**
 * The fields of /proc/PID/stat that we use.
 *
 * @param startTime in clock ticks since boot; with the PID, it identifies a process
 */
record Stat(String name, boolean exiting, int parent, long startTime) {
  private static final int PF_EXITING = 4;

  /** Null unless the text is whole. A name may hold brackets, spaces, newlines and any byte. */
  static @Nullable Stat parse(byte[] bytes, int length) {
    int open = 0;
    int close = length - 1;
    while (open < length && bytes[open] != '(') {
      open++;
    }
    while (close > open && bytes[close] != ')') {
      close--;
    }
    if (close <= open || close + 2 >= length) {
      return null;
    }
    long parent = 0;
    long flags = 0;
    long value = 0;
    int field = 3;
    for (int at = close + 2; at < length; at++) {
      if (bytes[at] != ' ' && bytes[at] != '\n') {
        value = value * 10 + (bytes[at] - '0');
        continue;
      }
      if (field == 22) {
        byte state = bytes[close + 2];
        return new Stat(
            new String(bytes, open + 1, close - open - 1, UTF_8),
            state == 'Z' || state == 'X' || (flags & PF_EXITING) != 0,
            (int) parent,
            value);
      }
      parent = field == 4 ? value : parent;
      flags = field == 9 ? value : flags;
      value = 0;
      field++;
    }
    return null;
  }
}
