package dev.gpumon.base.terminal;

import java.io.Console;
import org.jspecify.annotations.Nullable;

/** Asks the user before a command deletes something. */
public final class Confirmation {
  private Confirmation() {}

  /** Returns the terminal, or null in a script, where nobody could answer. */
  public static @Nullable Console terminal() {
    return System.console();
  }

  /** Asks whether to go on. Anything but yes means no. */
  public static boolean isGiven(Console terminal) {
    return String.valueOf(terminal.readLine("Go on? [y/N] ")).strip().matches("(?i)y|yes");
  }
}
