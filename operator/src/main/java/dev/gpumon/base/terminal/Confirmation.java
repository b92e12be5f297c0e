package dev.gpumon.base.terminal;

import java.io.Console;
import org.jspecify.annotations.Nullable;

/** Asks a person before something is deleted. */
public final class Confirmation {
  private Confirmation() {}

  /** Null in a script. */
  public static @Nullable Console terminal() {
    // Java 22 to 24 would otherwise give a script a console too.
    System.setProperty("jdk.console", "java.base");
    return System.console();
  }

  public static boolean isGiven(Console terminal) {
    return String.valueOf(terminal.readLine("Go on? [y/N] ")).strip().matches("(?i)y|yes");
  }
}
