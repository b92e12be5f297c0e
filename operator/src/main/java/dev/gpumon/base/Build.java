package dev.gpumon.base;

/** Which release this is. */
public final class Build {
  public static final String VERSION = Resources.text(Build.class, "version.txt").strip();

  private Build() {}
}
