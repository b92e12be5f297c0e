package dev.gpumon.agent.health;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.agent.gpu.Gpu;
import dev.gpumon.agent.gpu.GpuState;
import dev.gpumon.agent.gpu.Recovery;
import dev.gpumon.agent.gpu.Utilization;
import dev.gpumon.agent.gpu.Vitals;
import dev.gpumon.agent.view.Allocation;
import dev.gpumon.agent.view.NodeView;
import dev.gpumon.api.AgentConfig;
import dev.gpumon.api.GpuFault;
import dev.gpumon.api.GpuMonitoringFile;
import dev.gpumon.api.HealthSpec.Check;
import dev.gpumon.api.NodeStatus;
import dev.gpumon.fleet.Report;
import dev.gpumon.support.Kube;
import dev.gpumon.testing.ReportBuilder;
import dev.gpumon.testing.Scene;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.Grant;
import dev.gpumon.verdict.Mode;
import dev.gpumon.verdict.PodFacts;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import org.awaitility.Awaitility;

/**
 * An agent's checks on a made-up node, which has been up for two hours. Pod ml/train holds its
 * first GPU.
 */
final class Rig {
  static final String XID = "NVRM: Xid (PCI:0000:3b:00): ";

  final Scene host;
  Health health;
  AgentConfig config;
  List<GpuState> gpus = List.of(gpu(0, "GPU-a", Recovery.NONE, Vitals.UNKNOWN));
  boolean maintenance;

  /** How far the clock is put forward. */
  Duration later = Duration.ZERO;

  int sequence;

  Rig(Path dir) {
    host = new Scene(dir);
    host.write("dev/kmsg", "");
    host.write("proc/uptime", "7200.5 1.0");
    host.write("proc/sys/kernel/random/boot_id", "first");
    configure("{}");
    health = Health.of(host.dir, host.dir.resolve("proc"), null, true);
  }

  /** Slot 0 is at 0000:3b:00.0. */
  static GpuState gpu(int slot, String uuid, Recovery recovery, Vitals vitals) {
    return new GpuState(
        new Gpu(
            slot,
            uuid,
            slot,
            "0000:%02x:00.0".formatted(0x3b + slot),
            "nvidia",
            "any",
            "1",
            1,
            List.of()),
        0,
        Utilization.IDLE,
        40,
        50,
        List.of(),
        true,
        true,
        vitals,
        recovery);
  }

  void configure(String yaml) {
    config =
        AgentConfig.of(
            GpuMonitoringFile.read(
                host.write("config", "kind: GpuMonitoring\nspec: {health: " + yaml + "}")));
  }

  NodeStatus report() {
    Health.State state = poll();
    return new ReportBuilder()
        .set("xids", state.xids())
        .set("faults", state.faults())
        .set("past", state.past())
        .build();
  }

  /** A new agent, which has the report as the API server would give it back. */
  void restart(NodeStatus report) {
    health = Health.of(host.dir, host.dir.resolve("proc"), null, true);
    health.restore(
        Report.read(Kube.SERIALIZATION.convertValue(Map.of("status", report), JsonNode.class))
            .status());
  }

  void reboot() throws IOException {
    NodeStatus report = report();
    Files.delete(host.dir.resolve("dev/kmsg"));
    host.write("dev/kmsg", "");
    host.write("proc/sys/kernel/random/boot_id", UUID.randomUUID().toString());
    sequence = 0;
    restart(report);
  }

  void log(int level, long second, String text) throws IOException {
    log(level, second, text, 1);
  }

  void log(int level, long second, String text, int times) throws IOException {
    Files.writeString(
        host.dir.resolve("dev/kmsg"),
        IntStream.range(0, times)
            .mapToObj(
                i ->
                    level
                        + ","
                        + ++sequence
                        + ","
                        + second * 1_000_000
                        + ",-;"
                        + text
                        + "\n SUBSYSTEM=pci\n")
            .collect(joining()),
        StandardOpenOption.APPEND);
  }

  void awaitXids(String... expected) {
    Awaitility.await()
        .pollInterval(Duration.ofMillis(10))
        .untilAsserted(
            () ->
                assertThat(poll().xids())
                    .extracting(
                        xid ->
                            xid.code()
                                + " x"
                                + xid.count()
                                + " "
                                + xid.gpuUuid()
                                + " "
                                + xid.pods())
                    .containsExactly(expected));
  }

  void await(Check check, String start) {
    Awaitility.await()
        .pollInterval(Duration.ofMillis(5))
        .untilAsserted(
            () ->
                assertThat(poll().summary())
                    .filteredOn(each -> each.check().equals(check.name()))
                    .extracting(each -> each.result().id() + " " + each.reason())
                    .singleElement()
                    .asString()
                    .startsWith(start));
  }

  /** Each target's result, once the check has run several times. */
  String results(Check check) {
    IntStream.range(0, 20).forEach(i -> poll());
    return poll().outcomes().get(check).stream()
        .map(outcome -> outcome.result().id())
        .collect(joining(" "));
  }

  List<String> faults() {
    return poll().faults().stream().map(GpuFault::message).toList();
  }

  Health.State poll() {
    return health.advance(view(Instant.now().plus(later)), maintenance, config);
  }

  NodeView view(Instant time) {
    var pod = new PodFacts("uid", "ml", "train", Map.of(), "Pod", "train", false, List.of());
    return new NodeView(
        time,
        gpus,
        List.of(),
        List.of(
            new Allocation(
                pod,
                "main",
                new Grant.Share(Device.whole("GPU-a"), Mode.EXCLUSIVE, 1, 1, null),
                null)),
        List.of(),
        false);
  }
}
