package dev.gpumon.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.base.Threads;
import dev.gpumon.e2e.demo.DemoFleet;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.ledger.LedgerTime;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.util.Comparator;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Holds the samples of the README and the manual to the demo's fleet. A sample is a line that
 * begins with "$ " in a block, and the output below it.
 *
 * <p>With -Dregenerate it rewrites the output of those that differ.
 */
class SamplesTest extends OnControlPlane {
  private static final Pattern SAMPLE = Pattern.compile("(?m)^\\$ (.+)\\n((?:(?!\\$ |```).*\\n)*)");

  /** Its samples repair the broken card, so they come last. */
  private static final String REPAIR = "node-actions.md";

  @TempDir Path workFolder;

  @BeforeAll
  void startFleet() {
    awaitMonthThatOutlastsTheTest();
    var fleet = new DemoFleet(cluster);
    fleet.install();
    fleet.startOffenders();
    fleet.settlePast();
    fleet.breakGpu();
  }

  /** The samples bill "last month", which must not change while they run. */
  private static void awaitMonthThatOutlastsTheTest() {
    Duration run = Duration.ofMinutes(10);
    YearMonth atTheEnd = YearMonth.from(LedgerTime.dayOf(Instant.now().plus(run)));
    assertThat(
            Threads.await(run.plusMinutes(1), () -> YearMonth.now(ZoneOffset.UTC).equals(atTheEnd)))
        .isTrue();
  }

  static Stream<Path> pages() throws IOException {
    try (Stream<Path> files = Files.walk(Path.of("docs"))) {
      return Stream.concat(
          Stream.of(Path.of("README.md")),
          files.filter(file -> file.toString().endsWith(".md")).sorted())
          .filter(page -> SAMPLE.matcher(Disk.read(page)).find())
          .sorted(Comparator.comparing(page -> page.endsWith(REPAIR)))
          .toList()
          .stream();
    }
  }

  @ParameterizedTest
  @MethodSource("pages")
  void eachSampleIsWhatItsCommandPrints(Path page) {
    String written = Disk.read(page);
    String current =
        SAMPLE.matcher(written).replaceAll(sample -> Matcher.quoteReplacement(current(sample)));
    if (Boolean.getBoolean("regenerate")) {
      Disk.write(page.toAbsolutePath(), current);
    }

    assertThat(Disk.read(page)).as("run e2e/generate samples").isEqualTo(current);
  }

  private String current(MatchResult sample) {
    String line = sample.group(1);
    // On a busy machine, live figures can take longer than the usual two seconds.
    String functions =
        "gpumon() { [[ $1 != top && $1 != ps ]] || set -- \"$@\" --timeout=30s; %s \"$@\"; }; "
            .formatted(String.join(" ", Programs.gpumon(List.of())));
    String output =
        cluster
            .programs
            .attempt(
                List.of(
                    "env",
                    "-C",
                    workFolder.toString(),
                    "bash",
                    "-c",
                    functions + "exec 2>&1; " + line),
                "")
            .out();
    return SampleMask.of(line, output).equals(SampleMask.of(line, sample.group(2)))
        ? sample.group()
        : "$ " + line + "\n" + output;
  }
}
