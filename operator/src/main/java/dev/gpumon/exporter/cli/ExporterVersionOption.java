package dev.gpumon.exporter.cli;

import dev.gpumon.base.input.BadInputException;
import dev.gpumon.exporter.csv.ExporterVersion;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Parses the option --exporter-version, which the commands metrics and render share. */
public final class ExporterVersionOption {
  public static final String HELP =
      "The exporter's image or its tag, such as 4.5.3-4.8.2. A digest or 'latest' selects only the"
          + " fields that all versions support.";

  private static final Pattern NO_VERSION =
      Pattern.compile("latest|\\S*sha256:\\p{XDigit}+|\\S+/\\S+");

  private ExporterVersionOption() {}

  /**
   * Returns null for a digest, for latest, and for an image path with no version in its tag. Any
   * other text that names no version is probably mistyped, and is refused.
   */
  public static @Nullable ExporterVersion parse(String text) {
    Optional<ExporterVersion> version =
        ExporterVersion.ofTag(text)
            .or(() -> ExporterVersion.ofImage(text))
            // A tag may be followed by a digest, which only the parser of images knows.
            .or(() -> ExporterVersion.ofImage("image:" + text));
    if (version.isEmpty() && !NO_VERSION.matcher(text).matches()) {
      throw new BadInputException(
          "--exporter-version: '" + text + "' is not an image tag like 4.5.3-4.8.2");
    }
    return version.orElse(null);
  }
}
