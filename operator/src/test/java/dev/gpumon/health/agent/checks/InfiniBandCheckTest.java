package dev.gpumon.health.agent.checks;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.RepairRequest;
import dev.gpumon.health.agent.HealthFixture;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Runs the check on a made-up sysfs, which follows the kernel's documentation. */
class InfiniBandCheckTest {
  private HealthFixture node;

  @BeforeEach
  void boot(@TempDir Path dir) throws IOException {
    node = new HealthFixture(dir);
    for (int card = 0; card < 3; card++) {
      card(card, "compute", 400);
    }
  }

  @Test
  void uncabledManagementAndVirtualPortsAndOtherModelsDoNotFail() throws IOException {
    card(3, "compute", 10);
    set(3, "state", "1: DOWN");
    card(4, "compute", 100);
    Files.createDirectories(device(4).resolve("net/eth0"));
    node.host.write(
        "proc/1/net/route",
        "Iface\tDestination\neth0\t00000000\t0100000A\t0003\t0\t0\t0\t00000000\t0\t0\t0\n");
    card(5, "compute", 100);
    Files.createSymbolicLink(device(5).resolve("physfn"), device(0));
    card(6, "storage", 200);
    node.await(Check.InfiniBand, "pass");
    assertThat(node.poll().outcomes().get(Check.InfiniBand))
        .extracting(CheckOutcome::target)
        .containsExactly("mlx5_0/1", "mlx5_1/1", "mlx5_2/1", "mlx5_6/1");
  }

  @Test
  void aPortThatUsedToBeUpFailsOnceASwitchWouldHaveRestarted() {
    node.await(Check.InfiniBand, "pass");
    NodeStatus report = node.report();
    set(1, "state", "1: DOWN");
    node.restart(report);
    node.await(Check.InfiniBand, "unknown mlx5_1/1: it is down");
    node.later = Duration.ofMinutes(5);
    node.await(Check.InfiniBand, "fail mlx5_1/1: it is down, and used to be up");
    node.health.repair(
        new RepairRequest("id", null, List.of(), "the cable was taken out", null), Instant.now());
    node.await(Check.InfiniBand, "pass");
  }

  @Test
  void aPortIsComparedWithItsOwnRateAndThatOfItsPeers() throws IOException {
    card(3, "compute", 200);
    node.await(
        Check.InfiniBand,
        "fail mlx5_3/1: it runs at 200 Gb/s, and the others of its model have 400");
    IntStream.range(0, 3).forEach(card -> set(card, "rate", "200 Gb/sec (2X NDR)"));
    node.await(Check.InfiniBand, "fail mlx5_0/1: it runs at 200 Gb/s, and it had 400");
  }

  @ParameterizedTest
  @CsvSource({
    "link_downed, 1, pass",
    "link_downed, 3, fail",
    "symbol_error, 120, pass",
    "symbol_error, 121, fail"
  })
  void onlyWhatACounterGainsWithinAnHourCounts(String counter, int rise, String expected) {
    node.await(Check.InfiniBand, "pass");
    set(0, "counters/" + counter, String.valueOf(100 + rise));
    set(2, "state", "1: DOWN");
    Awaitility.await()
        .pollInterval(Duration.ofMillis(5))
        .until(() -> node.poll().outcomes().get(Check.InfiniBand).get(2).reason().contains("down"));
    set(2, "state", "4: ACTIVE");
    node.await(Check.InfiniBand, expected);
    node.later = Duration.ofMinutes(61);
    node.await(Check.InfiniBand, "pass");
  }

  @ParameterizedTest
  @CsvSource({"link_downed, 255", "symbol_error, 65535"})
  void aCounterThatHasStoppedAtItsMaximumIsNoPass(String counter, String maximum) {
    set(0, "counters/" + counter, maximum);
    node.await(Check.InfiniBand, "unknown mlx5_0/1: its counter " + counter + " has stopped");
  }

  /** EFA is a PCI function of its own, with no network interface, and its port is always active. */
  @Test
  void anEfaDeviceFailsOnceItHasLeftTheBus() throws IOException {
    Path efa = Files.createDirectories(node.host.dir.resolve("sys/class/infiniband/rdmap16s27"));
    Files.createSymbolicLink(efa.resolve("device"), Files.createDirectories(device(7)));
    Files.createSymbolicLink(device(7).resolve("driver"), Path.of("../efa"));
    node.host.write("sys/class/infiniband/rdmap16s27/ports/1/state", "4: ACTIVE");
    node.await(Check.InfiniBand, "pass");
    assertThat(node.poll().outcomes().get(Check.InfiniBand))
        .extracting(CheckOutcome::describe)
        .contains("rdmap16s27/1: it is on the PCI bus, which is all that EFA tells");

    Files.move(efa, node.host.dir.resolve("gone"));
    Files.move(device(7), node.host.dir.resolve("gone-too"));
    node.await(Check.InfiniBand, "unknown rdmap16s27/1: it is down");
    node.later = Duration.ofMinutes(5);
    node.await(Check.InfiniBand, "fail rdmap16s27/1: its card has left the PCI bus");
  }

  /** On Azure the route is on a synthetic interface, and the host takes the card below it away. */
  @Test
  void aCardBelowTheRoutesInterfaceIsLeftOutEvenIfItWasRemembered() throws IOException {
    node.await(Check.InfiniBand, "pass");
    node.host.write(
        "proc/1/net/route",
        "Iface\tDestination\neth0\t00000000\t0100000A\t0003\t0\t0\t0\t00000000\t0\t0\t0\n");
    Files.createSymbolicLink(
        Files.createDirectories(device(2).resolve("net/enP1s1")).resolve("master"),
        Path.of("../../eth0"));

    Awaitility.await()
        .pollInterval(Duration.ofMillis(5))
        .until(() -> node.poll().outcomes().get(Check.InfiniBand).size() == 2);
    assertThat(node.poll().past().ports()).hasSize(2);
  }

  @Test
  void countersThatTheFirmwareRefusesAreReadOnceAndTheirErrorIsNoKernelError() throws IOException {
    var ports = new RdmaPorts(node.host.dir.resolve("sys"), node.host.dir.resolve("proc"));
    set(0, "counters/link_downed", "");
    assertThat(ports.read().get(0).timesDown()).isNaN();
    set(0, "counters/link_downed", "7");
    assertThat(ports.read())
        .extracting(RdmaPorts.Port::timesDown)
        .containsExactly(Double.NaN, 100.0, 100.0);

    node.log(
        3,
        7200,
        "mlx5_core 0000:10:00.0: mlx5_cmd_out_err:838:(pid 7): ACCESS_REG(0x805) op_mod(0x1)"
            + " failed");
    node.log(4, 7200, HealthFixture.XID + "43, marks the end");
    node.awaitXids("43 x1 GPU-a [ml/train]");
    assertThat(node.results(Check.KernelErrors)).isEqualTo("pass");
  }

  private void card(int number, String board, int gigabits) throws IOException {
    Path card =
        node.host.write("sys/class/infiniband/mlx5_" + number + "/board_id", board).getParent();
    Files.createSymbolicLink(card.resolve("device"), Files.createDirectories(device(number)));
    Map.of(
            "state",
            "4: ACTIVE",
            "rate",
            gigabits + " Gb/sec (4X NDR)",
            "link_layer",
            "InfiniBand",
            "counters/link_downed",
            "100",
            "counters/symbol_error",
            "100")
        .forEach((file, text) -> set(number, file, text));
  }

  /** Replaces the file atomically, as the kernel does, because the check reads it concurrently. */
  private void set(int card, String file, String text) {
    Path target = node.host.dir.resolve("sys/class/infiniband/mlx5_" + card + "/ports/1/" + file);
    target.getParent().toFile().mkdirs();
    assertThat(node.host.write("next", text + "\n").toFile().renameTo(target.toFile())).isTrue();
  }

  private Path device(int card) {
    return node.host.dir.resolve("sys/bus/pci/devices/0000:1" + card + ":00.0");
  }
}
