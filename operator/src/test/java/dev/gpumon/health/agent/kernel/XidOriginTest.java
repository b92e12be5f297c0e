package dev.gpumon.health.agent.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.api.nodereport.XidRecord;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.health.agent.HealthFixture;
import dev.gpumon.holders.agent.HoldersFixture;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.Board;
import dev.gpumon.node.gpu.Gpu;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The pods a and b share MIG instance 5 with the PIDs 1 and 2. Pod c has instance 13 and PID 3. */
class XidOriginTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ): 31, MMU Fault                                            | [ml/a, ml/b, ml/c]
          GPU-I:05): 31, MMU Fault                                    | [ml/a, ml/b]
          GPU-I:13 GPU-CI:00): 13, pid='<unknown>', name=<unknown>, x | [ml/c]
          GPU-I:05): 31, pid=2, name=python, MMU Fault                | [ml/b]
          ): 43, pid=3, name=python, Ch 00000008                      | [ml/c]
          GPU-I:05): 31, pid=99, name=java, MMU Fault                 | [ml/a, ml/b]
          ): 48, pid=2, name=python, an error of the whole card       | [ml/a, ml/b, ml/c]
          ): 31, pid=1, name=pid=2, MMU Fault                         | [ml/a]
          ): 31, pid=99, name=GPU-I:13, MMU Fault                     | [ml/a, ml/b, ml/c]
          """)
  void anXidNamesOnlyThePodsThatItHit(String line, String pods, @TempDir Path dir)
      throws IOException {
    var card = new HoldersFixture();
    card.gpu =
        new Gpu(0, "GPU-a", 0, "0000:3b:00.0", "nvidia", "", "", 1, List.of(), Board.UNKNOWN);
    for (String name : List.of("a", "b", "c")) {
      int instance = name.equals("c") ? 13 : 5;
      var pod = HoldersFixture.pod("ml", name);
      card.grant(pod, instance, 0.1, null).run(pod, instance, 1);
    }
    NodeView view = card.view(Duration.between(HoldersFixture.START, Instant.now()).toSeconds());
    var node = new HealthFixture(dir);
    node.log(4, 7200, "NVRM: Xid (PCI:0000:3b:00" + (line.startsWith(")") ? "" : " ") + line);

    List<XidRecord> xids =
        Awaitility.await()
            .pollInterval(Duration.ofMillis(10))
            .until(
                () ->
                    node.health.advance(view, false, AgentConfig.of(GpuMonitoring.of(null))).xids(),
                found -> !found.isEmpty());

    assertThat(xids.get(0).pods()).hasToString(pods);
  }
}
