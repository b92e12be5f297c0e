package dev.gpumon.health.agent;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.base.Commands;
import dev.gpumon.health.agent.checks.BeeGfsCheck;
import dev.gpumon.health.agent.checks.NodeCheck;
import dev.gpumon.health.agent.checks.NodeChecks;
import dev.gpumon.testing.Scene;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Tests the checks of the node itself, on a made-up root folder. StandaloneTest tests the checks of
 * the GPUs.
 */
class HealthTest {
  private HealthFixture node;
  private Scene host;

  @BeforeEach
  void boot(@TempDir Path dir) {
    node = new HealthFixture(dir);
    host = node.host;
  }

  @Test
  void kernelErrorsCountWithinTheWindowUnlessIgnoredAndAnUnreadableLogIsNoPass()
      throws IOException {
    node.configure("{ignoredKernelErrors: ['(harmless']}");
    node.log(3, 1, "at boot");
    node.log(4, 7200, "a warning");
    node.log(3, 7200, "ACPI (harmless)");
    node.log(4, 7200, HealthFixture.XID + "43, marks the end");
    node.awaitXids("43 x1 GPU-a [ml/train]");
    node.await(Check.KernelErrors, "pass");
    node.log(2, 7200, "EXT4-fs error");
    node.await(Check.KernelErrors, "fail errors within the last 15m");
    assertThat(node.poll().outcomes().get(Check.KernelErrors).get(0).figure()).isEqualTo(1);

    Files.delete(host.dir.resolve("dev/kmsg"));
    node.restart(node.report());
    node.await(Check.KernelErrors, "unknown cannot read the kernel log");
  }

  @Test
  void noLineOfAnSxidIsAKernelErrorUnlessItOnlyQuotesOne() throws IOException {
    String sxid = "nvidia-nvswitch3: SXid (PCI:0000:c1:00.0): 12028, ";
    for (String line :
        List.of(
            "Non-fatal, Link 32",
            "Severity 0 Engine instance 32",
            "Data {0x1}",
            "Correctable, Link 32")) {
      node.log(3, 7200, sxid + line);
    }
    node.log(4, 7200, HealthFixture.XID + "43, marks the end");
    node.awaitXids("43 x1 GPU-a [ml/train]", "12028 x2 null [ml/train]");
    assertThat(node.results(Check.KernelErrors)).isEqualTo("pass");

    node.log(3, 7200, "EXT4-fs error in file " + sxid);
    node.await(Check.KernelErrors, "fail");
  }

  @Test
  void aGpuOnTheBusThatTheDriverLacksFailsUnlessAVirtualMachineHasIt() throws IOException {
    for (String address : List.of("3b", "5e")) {
      host.write("sys/bus/pci/devices/0000:" + address + ":00.0/vendor", "0x10de");
      host.write("sys/bus/pci/devices/0000:" + address + ":00.0/class", "0x030200");
    }
    node.await(Check.GpuDriver, "fail 0000:5e:00.0: on the PCI bus");
    Files.createSymbolicLink(
        host.dir.resolve("sys/bus/pci/devices/0000:5e:00.0/driver"), Path.of("vfio-pci"));
    node.await(Check.GpuDriver, "pass");
  }

  @Test
  void usersAreCountedOnceFromEitherRecordAndACheckCanBeDisabled() throws IOException {
    node.configure("{maxLoggedInUsers: 1}");
    Map.of(
            "1",
            "UID=7\nCLASS=user",
            "2",
            "UID=7\nCLASS=user",
            "3",
            "UID=8\nCLASS=greeter",
            "4",
            "UID=9\nCLASS=user\nSTATE=closing")
        .forEach((id, text) -> host.write("run/systemd/sessions/" + id, text));
    node.await(Check.LoggedInUsers, "pass");
    int size = "aarch64".equals(System.getProperty("os.arch")) ? 400 : 384;
    ByteBuffer utmp = ByteBuffer.allocate(4 * size).order(ByteOrder.nativeOrder());
    List<String> users = List.of("ann", "bob", "ann", "ended");
    IntStream.range(0, 4)
        .forEach(
            i ->
                utmp.putShort(i * size, (short) 7)
                    .putInt(i * size + 4, i < 3 ? 1 : 99)
                    .put(i * size + 44, users.get(i).getBytes(UTF_8)));
    Files.write(host.dir.resolve("run/utmp"), utmp.array());
    node.await(Check.LoggedInUsers, "fail more than 1");
    assertThat(node.poll().outcomes().get(Check.LoggedInUsers).get(0).figure()).isEqualTo(2);
    node.configure("{disabledChecks: [LoggedInUsers]}");
    assertThat(node.poll().outcomes())
        .doesNotContainKey(Check.LoggedInUsers)
        .containsKey(Check.Xid);
  }

  @Test
  void aDeadBeeGfsMountFailsAndTiesUpOneThread() {
    host.write("etc/beegfs/beegfs-mounts.conf", "/mnt/beegfs/ /etc/beegfs/beegfs-client.conf");
    node.await(Check.BeeGfs, "fail /mnt/beegfs: configured, but not mounted");

    host.write("proc/1/mounts", "beegfs_nodev /mnt/beegfs beegfs rw 0 0\n");
    var answer = new CompletableFuture<Long>();
    var calls = new AtomicInteger();
    var check =
        new BeeGfsCheck(
            host.dir,
            host.dir.resolve("proc"),
            mount -> {
              calls.incrementAndGet();
              return answer.join();
            });
    node.health =
        new Health(new HardwareState(host.dir, host.dir), new CheckRunner(List.of(check), true));
    IntStream.range(0, 20)
        .forEach(
            minute ->
                node.health.advance(
                    node.view(Instant.now().minusSeconds(60L * (20 - minute))),
                    false,
                    node.config));
    node.await(Check.BeeGfs, "fail a mount does not answer");
    Awaitility.await().until(() -> calls.get() == 1);
    answer.complete(1L);
    node.await(Check.BeeGfs, "pass");
  }

  @Test
  void smartctlIsAskedAboutEachDiskByItsType() throws IOException {
    Path smartctl =
        host.write(
            "smartctl",
            """
            #!/bin/sh
            case "$*" in
              *--scan) echo '{"devices": [{"name": "/dev/sda", "type": "scsi"}, {"name": "/dev/bus/0", "type": "megaraid,1"}, {"name": "/dev/odd", "type": "nvme"}]}' ;;
              *--device=auto*) echo '{"smart_status": {"passed": true}, "temperature": {"current": 30}}' ;;
              *--device=megaraid,1*) echo '{"smart_status": {"passed": false}}'; exit 8 ;;
              *) echo 'Segmentation fault' ;;
            esac
            """);
    Files.setPosixFilePermissions(smartctl, PosixFilePermissions.fromString("rwx------"));
    node.await(Check.Smart, "unknown smartctl is not installed");
    node.health = Health.of(host.dir, host.dir.resolve("proc"), smartctl, true);
    node.await(Check.Smart, "fail /dev/bus/0 megaraid,1: the disk says that it is failing");
    assertThat(node.poll().outcomes().get(Check.Smart))
        .extracting(each -> each.result().id() + " " + each.figure())
        .containsExactly("pass 30.0", "fail NaN", "unknown NaN");
  }

  @Test
  void everyCheckOfANodeIsListedOnce() {
    assertThat(NodeChecks.all(new HardwareState(host.dir, host.dir), host.dir, host.dir, null))
        .extracting(NodeCheck::name)
        .containsExactlyInAnyOrderElementsOf(Check.ofNodes());
  }

  @Test
  void anUnprivilegedAgentDoesNotCheckTheNodesFiles() {
    node.health = Health.of(host.dir, host.dir.resolve("proc"), null, false);
    assertThat(node.poll().summary())
        .filteredOn(result -> result.reason().equals("the agent runs unprivileged"))
        .extracting(CheckResult::check)
        .containsExactly("Xid", "KernelErrors", "Smart", "BeeGfs", "LoggedInUsers", "InfiniBand");
  }

  @Test
  void aCheckThatThrowsAnErrorIsUnknownAndRunsAgain() {
    host.write("proc/1/mounts", "beegfs_nodev /mnt/beegfs beegfs rw 0 0\n");
    var broken = new AtomicBoolean(true);
    var check =
        new BeeGfsCheck(
            host.dir,
            host.dir.resolve("proc"),
            mount -> {
              if (broken.get()) {
                throw new LinkageError("no such symbol");
              }
              return 1;
            });
    node.health =
        new Health(new HardwareState(host.dir, host.dir), new CheckRunner(List.of(check), true));
    node.await(Check.BeeGfs, "unknown no such symbol");
    broken.set(false);
    node.await(Check.BeeGfs, "pass");
  }

  @Test
  void aProgramThatHangsIsEnded() {
    assertThatThrownBy(() -> Commands.run(List.of("sleep", "60"), Duration.ofMillis(50)))
        .hasMessageContaining("did not finish");
    Awaitility.await()
        .until(
            () ->
                ProcessHandle.current()
                    .children()
                    .noneMatch(
                        child -> child.info().commandLine().orElse("").endsWith("sleep 60")));
  }
}
