package dev.gpumon.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.standin.FakeDriver;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/**
 * The archive of e2e/real-gpu, with NVIDIA's own library and nvidia-smi over the stand-in kernel
 * module. It runs outside the checkout, with no Java on its path.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class RealGpuTest {
  private Path dir;
  private Programs programs;
  private Path archive;
  private Path module;

  @BeforeAll
  void packAndUnpack(@TempDir Path temp) throws IOException {
    assumeTrue(
        System.getProperty("os.arch").equals("amd64"),
        "the kernel module's stand-in is for x86-64");
    dir = temp;
    programs = new Programs(dir);
    archive = dir.resolve("kit.tar.gz");
    programs.export("JAVA_HOME", System.getProperty("java.home"));
    programs.run("e2e/real-gpu", "pack", "--built", archive.toString());
    programs.run("tar", "-C", dir.toString(), "-xzf", archive.toString());

    Path library = Path.of(Programs.tool("libnvidia-ml"));
    String version = library.getFileName().toString().replace("libnvidia-ml.so.", "");
    module = new FakeDriver(programs, dir, 1).kernelModule(programs, version);
    Files.createSymbolicLink(
        Files.createDirectories(dir.resolve("lib")).resolve("libnvidia-ml.so.1"), library);
    Files.copy(Path.of("e2e/src/test/resources/torch.py"), dir.resolve("lib/torch.py"));
    Path bin = Files.createDirectories(dir.resolve("bin"));
    for (String program : List.of("bash", "dirname", "realpath", "timeout", "sed")) {
      Files.createSymbolicLink(
          bin.resolve(program), Path.of(programs.run("bash", "-c", "type -P " + program).strip()));
    }
    String python = programs.run("python3", "-c", "import sys; print(sys.executable)").strip();
    Files.createSymbolicLink(bin.resolve("python3"), Path.of(python));
  }

  @AfterAll
  void stop() {
    if (programs != null) {
      programs.close();
    }
  }

  @Test
  void itAgreesWithNvidiaSmiAndLeavesOnlyItsReadings() throws IOException {
    Programs.Result result = run("", "--out=" + dir.resolve("out"));

    assertThat(result.code()).as(result.text()).isZero();
    assertThat(result.out())
        .containsPattern("agreed +model +Tesla T4 +Tesla T4")
        .containsPattern("agreed +memory_total_bytes +16106127360 +16106127360")
        .containsPattern("agreed +processes of scan +\\d+ \\d+ ")
        .containsPattern("agreed +the load's PID")
        .containsPattern("agreed +a process's memory +314572800")
        .containsPattern("not answered +sm_active_ratio")
        .containsPattern("the agent took [0-9.]+% of a core, and at most [1-9][0-9]+ MiB");
    assertThat(Files.size(archive)).isLessThan(50_000_000);
    assertThat(dir.resolve("out").toFile().listFiles()[0].list())
        .contains("comparisons.txt", "spin-0.xml", "compute-agent.prom", "memory-scan.json");
    assertThat(ProcessHandle.allProcesses().flatMap(each -> each.info().commandLine().stream()))
        .noneMatch(command -> command.contains(dir.resolve("gpumon-real-gpu").toString()));
    assertThat(Disk.read(dir.resolve("asked")).lines().map(line -> line.split(" ", 2)[0]))
        .as("the commands of nvidia-smi that only read")
        .containsOnly("-q", "dmon", "pmon", "nvlink");
  }

  @Test
  void aWrongFigureMakesItFail() {
    Programs.Result result =
        run("s/<total>15360 MiB/<total>15000 MiB/", "--out=" + dir.resolve("wrong"));

    assertThat(result.code()).as(result.text()).isEqualTo(1);
    assertThat(result.out())
        .containsPattern("differed +memory_total_bytes +16106127360 +15728640000")
        .contains(" 1 differed");
  }

  @Test
  void aPythonWithoutPyTorchIsNamed() {
    Path python =
        Disk.write(dir.resolve("bare"), "#!" + dir + "/bin/bash\nexec python3 -I -S \"$@\"\n");
    assertThat(python.toFile().setExecutable(true)).isTrue();

    Programs.Result result = run("", "--python=" + python, "--out=" + dir.resolve("bare-out"));

    assertThat(result.code()).isEqualTo(4);
    assertThat(result.err()).contains("needs PyTorch", "No module named 'torch'").hasLineCount(1);
  }

  /** {@code edit} is a sed script, through which nvidia-smi's output passes. */
  private Programs.Result run(String edit, String... options) {
    Path smi =
        Disk.write(
            dir.resolve("bin/nvidia-smi"),
            "#!%1$s/bin/bash\necho \"$*\" >>%1$s/asked\n%2$s \"$@\" | sed '%3$s'\n"
                .formatted(dir, Programs.tool("nvidia-smi"), edit));
    assertThat(smi.toFile().setExecutable(true)).isTrue();
    return programs.attempt(
        Programs.concat(
            List.of(
                "env",
                "-i",
                "-C",
                dir.toString(),
                "PATH=" + dir.resolve("bin"),
                "LD_LIBRARY_PATH=" + dir.resolve("lib"),
                "LD_PRELOAD=" + module,
                "PYTHONPATH=" + dir.resolve("lib"),
                "gpumon-real-gpu/run",
                "--interval=200ms"),
            List.of(options)),
        "");
  }
}
