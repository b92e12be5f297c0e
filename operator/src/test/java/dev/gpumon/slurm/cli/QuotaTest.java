package dev.gpumon.slurm.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.testing.CommandRun;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** The output is made up, after the source of BeeGFS's tools: no capture was found. */
class QuotaTest {
  private static final String V7 =
      """
      Quota information for storage pool Default (ID: 1):

      name,id,size,hard,files,hard
      physics,100,768,1024,10,unlimited
      biology,101,5,unlimited,-,unlimited
      """;
  private static final String V8 =
      """
      Quota usage is refreshed every 30s.
      {"name":"physics","id":100,"type":"group","pool":"Default","space":"768/1024","inode":"10/∞"}
      {"name":"biology","id":101,"type":"group","pool":"Default","space":"5/9223372036854775807","inode":"?/∞"}
      {"name":"user1","id":1000,"type":"user","pool":"Default","space":"1/2","inode":"1/2"}
      """;
  @TempDir Path dir;

  static Stream<String> outputs() {
    return Stream.of(
        V7,
        V8,
        V8.replace("9223372036854775807", "∞"),
        V7.replace("5,unlimited", "5,0").replace("1024", "1.00 KiB"),
        "\uFEFF" + V7.replace("\n", "\r\n").replace(',', ';'));
  }

  @ParameterizedTest
  @MethodSource("outputs")
  void bothToolsGiveTheSameFiguresAndUnlimitedIsNotZero(String output) throws IOException {
    Path file = Files.writeString(dir.resolve("quotas"), output);
    for (String source : List.of("--beegfs-file=" + file, "--beegfs-command=cat " + file)) {
      assertThat(
              CommandRun.gpumon("slurm", "--once", source)
                  .out()
                  .lines()
                  .filter(line -> line.startsWith("gpumon_beegfs") && !line.contains("timestamp"))
                  .map(line -> line.replaceAll("gpumon_beegfs_quota_|group=|pool=|\"", "")))
          .containsExactlyInAnyOrder(
              "used_bytes{physics,Default,} 768.0",
              "limit_bytes{physics,Default,} 1024.0",
              "used_ratio{physics,Default,} 0.75",
              "used_bytes{biology,Default,} 5.0",
              "stale 0.0");
    }
  }

  @Test
  void anOldFileIsMarkedStale() throws IOException {
    Path file =
        Files.setLastModifiedTime(
            Files.writeString(dir.resolve("quotas"), V7),
            FileTime.from(Instant.now().minus(Duration.ofHours(3))));
    assertThat(CommandRun.gpumon("slurm", "--once", "--beegfs-file=" + file).out())
        .contains("gpumon_beegfs_quota_stale 1.0", "768.0");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
              Communication error                               | no group quota
              name,id,size,hard,files,hard\\nphysics,100,76      | line 2
              name,id,size,hard,files,hard\\na,1,lots,5,1,1      | 'lots' is not a size
              name,id,size,hard,files,hard\\na,1,7,000,5,1,1    | line 2
          name;id;size;hard;files;hard\\na;1;7.000;5;1;1    | '7.000' is not a size
          hard,files,hard,size,id,name\\n1,1,5,7,1,a        | in the order
          {"name":"physics","space":"7                      | line 1
          """)
  void brokenOutputIsAFailedPoll(String output, String error) throws IOException {
    CommandRun run =
        CommandRun.gpumon(
            "slurm",
            "--once",
            "--beegfs-file="
                + Files.writeString(dir.resolve("quotas"), output.replace("\\n", "\n")));
    assertThat(run.code()).isEqualTo(4);
    assertThat(run.err()).contains(error);
    assertThat(run.out()).contains("source=\"beegfs\",} 0.0").doesNotContain("used_bytes");
  }

  @Test
  void theCommandsOwnErrorIsQuotedWithAdvice() throws IOException {
    Path script =
        Files.writeString(
            dir.resolve("beegfs"), "echo 'only root can query arbitrary group ids' >&2; exit 1");
    assertThat(CommandRun.gpumon("slurm", "--once", "--beegfs-command=sh " + script).err())
        .hasLineCount(1)
        .contains("exited with 1: only root can query arbitrary group ids", "--beegfs-file");
  }
}
