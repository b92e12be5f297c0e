package dev.gpumon.base;

/** The release of gpumon that this is. Maven writes it into a resource file. */
public final class Build {
  public static final String VERSION = Resources.text(Build.class, "version.txt").strip();

  private Build() {}
}
