package dev.gpumon.node.proc;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.testing.Scene;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

class ProcessTableTest {
  private Scene scene;
  private ProcessTable table;
  private int pid;

  @BeforeEach
  void setUp(@TempDir Path dir) {
    scene = new Scene(dir);
    table =
        new ProcessTable(new ProcFs(dir.resolve("proc")), new HostUsers(dir.resolve("etc/passwd")));
    pid = scene.spawn(Scene.cgroup("a", "main"), 1);
  }

  @Test
  void aReusedPidIsANewProcessWithItsOwnOwner() {
    assertThat(poll().placement().pods()).hasSize(1);
    write("stat", Scene.stat(pid, "python", 1, 9000));
    write("cgroup", "0::" + Scene.SESSION);
    assertThat(poll())
        .extracting(HostProcess::startTime, process -> process.host().user())
        .containsExactly(9000L, "ubuntu");
  }

  /** Under cgroup v1 the kernel shows an exiting process in the root group. */
  @Test
  void anExitingProcessKeepsItsPodAndIsNeverTakenForTheHosts() {
    HostProcess living = poll();
    write("stat", Scene.stat(pid, "python", 1, 5000).replace(") S", ") Z"));
    write("cgroup", "4:memory:/\n0::/system.slice/containerd.service\n");
    assertThat(IntStream.range(0, 30).mapToObj(i -> poll())).containsOnly(living);
    table.startPoll();
    assertThat(poll()).as("first seen while exiting").isNull();
  }

  @Test
  void aProcessThatEndsBetweenTwoReadsHasNoOwner() throws IOException {
    Files.delete(scene.dir.resolve("proc/" + pid + "/cgroup"));
    assertThat(poll()).isNull();
  }

  @Test
  void aHostProcessThatSlurmAdoptsIsSeenInItsJobOnTheNextPoll() {
    write("cgroup", "0::" + Scene.SESSION);
    assertThat(poll().placement().slurmJob()).isNull();
    write("cgroup", "0::/system.slice/slurmstepd.scope/job_9/step_extern");
    assertThat(poll().placement().slurmJob()).isEqualTo("9");
  }

  /** A pipe that nobody writes blocks as the environ of a process stuck in the driver does. */
  @Test
  @Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void anEnvironmentThatNeverAnswersHoldsUpNeitherItsProcessNorTheNext() throws Exception {
    Path pipe = scene.dir.resolve("proc/" + pid + "/environ");
    assertThat(new ProcessBuilder("mkfifo", pipe.toString()).start().waitFor()).isZero();
    assertThat(poll().placement().pods()).hasSize(1);
    pid = scene.process(0, Scene.cgroup("b", "main"), 1, "NVIDIA_VISIBLE_DEVICES=all", "");
    assertThat(poll().environmentNamesDevices()).isTrue();
  }

  @Property(seed = "3")
  void anyNameLeavesTheStartTimeAndParentIntact(@ForAll("names") String name) {
    byte[] bytes = Scene.stat(7, name, 42, 123_456).getBytes(ISO_8859_1);
    Stat stat = Stat.parse(new String(bytes, UTF_8));
    assertThat(stat)
        .extracting(Stat::parent, Stat::startTime, Stat::exiting)
        .containsExactly(42, 123_456L, false);
  }

  @Property(seed = "4")
  void aStatCutShortIsUnreadableAndNeverAnotherProcess(@ForAll @IntRange(max = 80) int length) {
    byte[] bytes = Scene.stat(7, "a) R 1 (b", 42, 123_456).getBytes(UTF_8);
    assertThat(Stat.parse(new String(bytes, 0, Math.min(length, bytes.length), UTF_8)))
        .isIn(null, Stat.parse(new String(bytes, UTF_8)));
  }

  @Provide
  Arbitrary<String> names() {
    return Arbitraries.strings().withChars("() \n\tZ1\033\377\303").ofMaxLength(15);
  }

  private void write(String file, String text) {
    scene.write("proc/" + pid + "/" + file, text);
  }

  private HostProcess poll() {
    table.startPoll();
    return table.find(pid);
  }
}
