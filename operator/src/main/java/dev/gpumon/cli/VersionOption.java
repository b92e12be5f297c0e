package dev.gpumon.cli;

import dev.gpumon.dcgm.ExporterVersion;
import dev.gpumon.support.BadInputException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The value of --exporter-version. */
final class VersionOption {
  static final String HELP =
      "The exporter's image or its tag, such as 4.5.3-4.8.2. A digest or 'latest' gets the fields"
          + " that every version takes.";

  private VersionOption() {}

  /** Null where it rightly names no version. Anything else is more likely a slip. */
  static @Nullable ExporterVersion parse(String text) {
    Optional<ExporterVersion> version =
        ExporterVersion.ofTag(text)
            .or(() -> ExporterVersion.ofImage(text))
            .or(() -> ExporterVersion.ofImage("image:" + text));
    if (version.isEmpty() && !text.matches("latest|\\S*sha256:\\p{XDigit}+|\\S+/\\S+")) {
      throw new BadInputException(
          "--exporter-version: '" + text + "' is not an image tag like 4.5.3-4.8.2");
    }
    return version.orElse(null);
  }
}
