package dev.gpumon.exporter.agent;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gpumon.api.nodereport.ExporterScrape;
import dev.gpumon.base.Timings;
import dev.gpumon.fleet.ExporterPod;
import dev.gpumon.node.gpu.Sysfs;
import dev.gpumon.testing.Reference;
import dev.gpumon.verdict.Device;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ExporterCheckTest {
  private static final Instant START = Instant.parse("2027-01-01T00:00:00Z");
  private static final Timings TIMINGS = Timings.fromSystemProperties();
  private static final ExporterPod POD =
      new ExporterPod(
          "gpu-operator", "pod", "n", "map", "127.0.0.1:1", START, null, true, START, 0, false, "");

  /** The exporter answers with {@code first} until the second {@code until}, and then changes. */
  @ParameterizedTest
  @CsvSource({
    "GOOD, 999, GOOD, 20, STARTING, false",
    "GOOD, 999, GOOD, 35, SERVING, true",
    "GOOD, 10, BROKEN, 35, FAILING, false",
    "BROKEN, 6, GOOD, 20, STARTING, false",
    "EMPTY, 999, GOOD, 70, STARTING, false",
    "EMPTY, 65, GOOD, 80, SERVING, true",
    "EMPTY, 999, GOOD, 80, FAILING, false",
    "UNREACHED, 999, GOOD, 300, NOT_VERIFIED, false",
    "GOOD, 100, BROKEN, 200, FAILING, true"
  })
  void onlyAnAnswerThatLastsCounts(
      Scraper.Kind first,
      int until,
      Scraper.Kind then,
      int seconds,
      ExporterScrape.Result expected,
      boolean served) {
    var second = new AtomicInteger();
    var check =
        new ExporterCheck(
            (address, gpus) -> new Scraper.Answer(second.get() < until ? first : then, ""),
            TIMINGS);

    for (; second.get() <= seconds; second.incrementAndGet()) {
      check.advance(POD, true, Set.of(), START.plusSeconds(second.get()));
    }

    assertThat(check.result().result()).isEqualTo(expected);
    assertThat(check.result().lastServed() != null).isEqualTo(served);
  }

  @Test
  void badAnswersOfChangingKindsEndAGoodResult() {
    var second = new AtomicInteger();
    var check =
        new ExporterCheck(
            (address, gpus) ->
                new Scraper.Answer(
                    second.get() < 60
                        ? Scraper.Kind.GOOD
                        : second.get() % 8 < 4 ? Scraper.Kind.BROKEN : Scraper.Kind.UNREACHED,
                    ""),
            TIMINGS);
    for (; second.get() <= 200; second.incrementAndGet()) {
      check.advance(POD, true, Set.of(), START.plusSeconds(second.get()));
    }
    assertThat(check.result().result()).isEqualTo(ExporterScrape.Result.NOT_VERIFIED);
  }

  @Test
  void theLastGoodScrapeIsKeptThroughRestartsOfPodAndAgent() {
    var served = new ExporterScrape.Served("map", START.toString());
    var check =
        new ExporterCheck((address, gpus) -> new Scraper.Answer(Scraper.Kind.GOOD, ""), TIMINGS);
    check.restore(new ExporterScrape("old", ExporterScrape.Result.SERVING, "", served));

    check.advance(null, true, Set.of(), START);
    assertThat(check.result())
        .extracting(ExporterScrape::result, ExporterScrape::lastServed)
        .containsExactly(ExporterScrape.Result.DOWN, served);
    check.advance(null, false, Set.of(), START);
    assertThat(check.result()).isNull();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
          A{gpu="0", UUID="GPU-a",x="} \\\\ \\""} 1e3 1700000000 | GOOD
          A{UUID="GPU-a"} NaN                                  | GOOD
          A{UUID="GPU-other"} 1                                | EMPTY
          go_goroutines 7                                      | EMPTY
          A{UUID="GPU-a"} ERROR - FAILED TO CONVERT TO STRING  | BROKEN
          A{UUID="GPU-a",name="a"b"} 1                         | BROKEN
          <html>                                               | BROKEN
          """)
  void aScrapeMustParseAndHaveTheGpus(String line, Scraper.Kind expected) throws IOException {
    assertThat(
            Scraper.judge(
                    new ByteArrayInputStream(("# HELP A \"\r\n\n" + line).getBytes(UTF_8)),
                    Set.of("GPU-a"))
                .kind())
        .isEqualTo(expected);
  }

  @Test
  void anEndlessLineIsNotReadToItsEnd() {
    InputStream endless =
        new InputStream() {
          @Override
          public int read() {
            return 'a';
          }

          @Override
          public int read(byte[] into, int offset, int length) {
            Arrays.fill(into, offset, offset + length, (byte) 'a');
            return length;
          }
        };
    assertThatThrownBy(() -> Scraper.judge(endless, Set.of())).hasMessage("its answer is too long");
  }

  @Test
  void realExportersScrapesAreGood() throws IOException {
    List<Path> captures = Sysfs.children(Reference.file("data/scrapes"));
    assertThat(captures).isNotEmpty();
    for (Path capture : captures) {
      assertThat(
              Scraper.judge(new ByteArrayInputStream(Files.readAllBytes(capture)), Set.of()).kind())
          .as("%s", capture)
          .isEqualTo(Scraper.Kind.GOOD);
    }
  }

  @Test
  void aScrapeGivesEachMigInstancesActivityButNoImpossibleOne() throws IOException {
    String scrape =
        """
        DCGM_FI_PROF_GR_ENGINE_ACTIVE{gpu="0",UUID="GPU-a",GPU_I_PROFILE="1g.10gb",GPU_I_ID="3",Hostname="n"} 0.250000
        DCGM_FI_PROF_GR_ENGINE_ACTIVE{gpu="0",UUID="GPU-a",GPU_I_ID="4"} 140737488355328.000000
        DCGM_FI_PROF_GR_ENGINE_ACTIVE{gpu="1",UUID="GPU-b"} 0.5
        """;
    assertThat(Scraper.judge(new ByteArrayInputStream(scrape.getBytes(UTF_8)), Set.of()).activity())
        .isEqualTo(Map.of(new Device("GPU-a", 3, null), 0.25));
  }
}
