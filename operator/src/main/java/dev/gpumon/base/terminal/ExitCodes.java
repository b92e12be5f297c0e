package dev.gpumon.base.terminal;

/** The exit codes of all commands. Scripts rely on them. */
public final class ExitCodes {
  public static final int OK = 0;

  /** The command worked, and its answer is bad: it found a problem, or the user said no. */
  public static final int NEGATIVE = 1;

  /** An option, or a file that the user gave, is not valid. */
  public static final int BAD_INPUT = 2;

  /** The command found no problem, but it could not see everything. */
  public static final int INCOMPLETE = 3;

  /** The command could not do its work. This is not 1, so that no script takes it for an answer. */
  public static final int FAILED = 4;

  private ExitCodes() {}
}
