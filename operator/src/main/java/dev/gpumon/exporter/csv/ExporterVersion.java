package dev.gpumon.exporter.csv;

import java.util.Comparator;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The version of a dcgm-exporter release. An image tag such as 4.5.3-4.8.2 holds two versions:
 * first DCGM's, and then the exporter's own, which is this one.
 */
public record ExporterVersion(int major, int minor, int patch)
    implements Comparable<ExporterVersion> {
  private static final String NUMBER = "([0-9]{1,3})\\.([0-9]{1,3})\\.([0-9]{1,3})";
  private static final Pattern TAG =
      Pattern.compile("v?(?:[0-9]+\\.[0-9]+\\.[0-9]+-)?" + NUMBER + "(?:-[A-Za-z].*)?");

  /** Reads a tag such as 4.5.3-4.8.2-distroless or 4.8.4. */
  public static Optional<ExporterVersion> ofTag(String tag) {
    Matcher match = TAG.matcher(tag);
    return match.matches()
        ? Optional.of(
            new ExporterVersion(
                Integer.parseInt(match.group(1)),
                Integer.parseInt(match.group(2)),
                Integer.parseInt(match.group(3))))
        : Optional.empty();
  }

  /** Reads an image reference. One with only a digest names no version. */
  public static Optional<ExporterVersion> ofImage(String image) {
    String name = image.replaceFirst("@.*", "");
    int colon = name.lastIndexOf(':');
    return colon > name.lastIndexOf('/') ? ofTag(name.substring(colon + 1)) : Optional.empty();
  }

  @Override
  public int compareTo(ExporterVersion other) {
    return Comparator.comparingInt(ExporterVersion::major)
        .thenComparingInt(ExporterVersion::minor)
        .thenComparingInt(ExporterVersion::patch)
        .compare(this, other);
  }

  @Override
  public String toString() {
    return major + "." + minor + "." + patch;
  }
}
