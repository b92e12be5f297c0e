package dev.gpumon.base.terminal;

import picocli.CommandLine.Help.Ansi.Style;

/** A table cell that has a colour on a terminal, and is plain text anywhere else. */
public record Colored(String text, Style style) {

  public static Colored error(Object value) {
    return new Colored(value.toString(), Style.fg_red);
  }

  public static Colored warning(Object value) {
    return new Colored(value.toString(), Style.fg_yellow);
  }
}
