package dev.gpumon.health.agent;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.monitoring.GpuMonitoringFile;
import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.fleet.StoredNodeReport;
import dev.gpumon.health.agent.incidents.OwnCards;
import dev.gpumon.node.Allocation;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.Board;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.Recovery;
import dev.gpumon.node.gpu.Telemetry;
import dev.gpumon.node.gpu.Utilization;
import dev.gpumon.node.gpu.Vitals;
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
 * Runs an agent's checks on a made-up node, for the tests of health. The node has been up for two
 * hours, and the pod ml/train holds its first GPU.
 */
public final class HealthFixture {
  public static final String XID = "NVRM: Xid (PCI:0000:3b:00): ";

  public final Scene host;
  public Health health;
  AgentConfig config;
  public List<GpuState> gpus = List.of(gpu(0, "GPU-a", Recovery.NONE, Vitals.UNKNOWN));
  public boolean maintenance;

  /** How far the clock is put forward. */
  public Duration later = Duration.ZERO;

  public int sequence;

  /** What each new agent reads its GpuCards from. */
  public OwnCards cards = OwnCards.NONE;

  public HealthFixture(Path dir) {
    host = new Scene(dir);
    host.write("dev/kmsg", "");
    host.write("proc/uptime", "7200.5 1.0");
    host.write("proc/sys/kernel/random/boot_id", "first");
    configure("{}");
    health = Health.of(host.dir, host.dir.resolve("proc"), null, true);
  }

  /** Slot 0 is at 0000:3b:00.0. */
  public static GpuState gpu(int slot, String uuid, Recovery recovery, Vitals vitals) {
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
            List.of(),
            Board.UNKNOWN),
        0,
        Utilization.IDLE,
        40,
        50,
        List.of(),
        true,
        true,
        vitals,
        recovery,
        /* joules= */ Double.NaN,
        Telemetry.NONE);
  }

  public void configure(String yaml) {
    config =
        AgentConfig.of(
            GpuMonitoringFile.read(
                host.write("config", "kind: GpuMonitoring\nspec: {health: " + yaml + "}")));
  }

  public NodeStatus report() {
    Health.State state = poll();
    return new ReportBuilder()
        .set("xids", state.xids())
        .set("faults", state.faults())
        .set("past", state.past())
        .set("health", state.summary())
        .set(
            "gpus",
            gpus.stream()
                .map(GpuState::gpu)
                .map(
                    gpu ->
                        Map.of(
                            "index", gpu.index(), "uuid", gpu.uuid(), "serial", "S-" + gpu.uuid()))
                .toList())
        .build();
  }

  /** Starts a new agent, and gives it the report as the API server would return it. */
  public void restart(NodeStatus report) {
    health = Health.of(host.dir, host.dir.resolve("proc"), null, true);
    health.keepHistoryWith(cards);
    health.restore(
        StoredNodeReport.read(
                Kube.SERIALIZATION.convertValue(Map.of("status", report), JsonNode.class))
            .status());
  }

  public void reboot() throws IOException {
    NodeStatus report = report();
    Files.delete(host.dir.resolve("dev/kmsg"));
    host.write("dev/kmsg", "");
    host.write("proc/sys/kernel/random/boot_id", UUID.randomUUID().toString());
    sequence = 0;
    restart(report);
  }

  public void log(int level, long second, String text) throws IOException {
    log(level, second, text, 1);
  }

  public void log(int level, long second, String text, int times) throws IOException {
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

  public void awaitXids(String... expected) {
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

  public void await(Check check, String start) {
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

  /** Returns each target's result, after the check has run several times. */
  public String results(Check check) {
    IntStream.range(0, 20).forEach(i -> poll());
    return poll().outcomes().get(check).stream()
        .map(outcome -> outcome.result().id())
        .collect(joining(" "));
  }

  public List<String> faults() {
    return poll().faults().stream().map(GpuFault::message).toList();
  }

  public Health.State poll() {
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
        List.of(),
        false);
  }
}
