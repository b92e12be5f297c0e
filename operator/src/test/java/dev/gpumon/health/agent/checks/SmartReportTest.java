package dev.gpumon.health.agent.checks;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.base.input.Documents;
import dev.gpumon.node.gpu.Sysfs;
import dev.gpumon.testing.Reference;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Reads the output of smartctl for real disks. */
class SmartReportTest {
  @Test
  void everyRealSmartReportIsRead() throws IOException {
    Map<String, String> found = new TreeMap<>();
    for (Path file : Sysfs.children(Reference.file("data/smart"))) {
      boolean isScan = Documents.JSON.readTree(file.toFile()).has("devices");
      if (!isScan) {
        CheckOutcome outcome =
            Documents.JSON.readValue(file.toFile(), SmartReport.class).outcome("");
        found.put(file.getFileName().toString(), outcome.result().id() + " " + outcome.figure());
      }
    }
    assertThat(found.remove("scrutiny-nvme-failed.json")).isEqualTo("fail 35.0");
    assertThat(Stream.of("scrutiny-fail.json", "scrutiny-raid.json").map(found::remove))
        .containsOnly("unknown NaN");
    assertThat(found.values()).hasSize(11).allMatch(each -> each.matches("pass [23][0-9]\\.0"));
  }
}
