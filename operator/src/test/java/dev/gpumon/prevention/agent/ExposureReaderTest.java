package dev.gpumon.prevention.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.nodereport.VisibleDevicesExposure;
import dev.gpumon.api.nodereport.VisibleDevicesExposure.Level;
import dev.gpumon.node.proc.ProcFs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Reads made-up nodes. Their files follow the templates of each distribution and cloud image. */
class ExposureReaderTest {
  private static final Instant NOW = Instant.parse("2027-01-01T00:00:00Z");
  private static final String MAIN = "/etc/containerd/config.toml";
  private static final String DROP_IN = "/etc/containerd/conf.d/99-nvidia.toml";
  private static final String V2 = "io.containerd.grpc.v1.cri";
  private static final String V3 = "io.containerd.cri.v1.runtime";
  private static final String OPERATORS = "/usr/local/nvidia/toolkit";
  private static final String TOOLKIT = "nvidia-container-runtime/config.toml";
  private static final String REFUSES =
      "accept-nvidia-visible-devices-envvar-when-unprivileged = false\n";

  private static final String IMPORTS = "imports = ['conf.d/*.toml']\n";

  @TempDir Path root;
  private int pid = 100;

  @Test
  void theGpuOperatorBefore2510OpensTheNodeToAnyPod() throws IOException {
    containerd();
    write(MAIN, cri(V2, "nvidia", "nvidia", OPERATORS + "/nvidia-container-runtime"));
    write(
        OPERATORS + "/.config/" + TOOLKIT,
        "#" + REFUSES + "[nvidia-container-runtime]\nmode = 'auto'\n");
    expect(Level.AnyPod, MAIN);
  }

  @ParameterizedTest
  @ValueSource(strings = {V2, V3})
  void sinceThenItTakesTheRuntimeClass(String section) throws IOException {
    containerd();
    write(
        MAIN,
        "imports = ['/etc/containerd/conf.d/*.toml']\n"
            + cri(section, "runc", "runc", "/usr/bin/runc"));
    write(DROP_IN, cri(section, "runc", "nvidia-cdi", OPERATORS + "/nvidia-container-runtime.cdi"));
    assertThat(expect(Level.RuntimeClass, DROP_IN).message()).contains("handler nvidia-cdi");
    write("/etc/" + TOOLKIT, REFUSES);
    expect(Level.RuntimeClass, DROP_IN);
    write(OPERATORS + "/.config/" + TOOLKIT, REFUSES);
    expect(Level.Privileged, OPERATORS + "/.config/" + TOOLKIT);
  }

  @Test
  void aToolkitInAnotherFolderIsFoundByItsBinary() throws IOException {
    containerd();
    write(MAIN, IMPORTS);
    write(DROP_IN, cri(V3, "gpu", "gpu", "/opt/nvidia/toolkit/nvidia-container-runtime"));
    expect(Level.AnyPod, DROP_IN);
    write("/opt/nvidia/toolkit/.config/" + TOOLKIT, REFUSES);
    expect(Level.Privileged, "/opt/nvidia/toolkit/.config/" + TOOLKIT);
  }

  @ParameterizedTest
  @CsvSource({
    "EKS, nvidia",
    "AKS, nvidia-container-runtime",
    "a runtime that only has runc's name, runc"
  })
  void aCloudsImageIsOpenToAnyPod(String image, String name) throws IOException {
    containerd();
    write(MAIN, cri(V2, name, name, "/usr/bin/nvidia-container-runtime"));
    write("/etc/" + TOOLKIT, "disable-require = false\n");
    assertThat(expect(Level.AnyPod, MAIN).message()).as(image).contains("/etc/" + TOOLKIT);
  }

  @Test
  void bottlerocketTakesItOnlyFromPrivilegedPodsAndSaysThatMountsCount() throws IOException {
    containerd();
    write(MAIN, cri(V2, "nvidia", "nvidia", "nvidia-container-runtime"));
    write("/etc/" + TOOLKIT, "accept-nvidia-visible-devices-as-volume-mounts = true\n" + REFUSES);
    assertThat(expect(Level.Privileged, "/etc/" + TOOLKIT).message()).contains("A mount under");
  }

  @Test
  void k3sIsReadFromItsOwnFolderAndNotFromAStaleFile() throws IOException {
    daemon("containerd", 0, "", "containerd ");
    Files.createSymbolicLink(
        root.resolve("proc/" + pid + "/exe"),
        Path.of("/var/lib/rancher/k3s/data/9f2c/bin/containerd"));
    String own = "/var/lib/rancher/k3s/agent/etc/containerd/config.toml";
    write(own, cri(V3, "runc", "nvidia", "/usr/bin/nvidia-container-runtime"));
    write(MAIN, cri(V2, "nvidia", "nvidia", "/usr/bin/nvidia-container-runtime"));
    expect(Level.RuntimeClass, own);
  }

  @Test
  void ofTalosTwoDaemonsOnlyTheKubeletsCounts() throws IOException {
    containerd();
    write(MAIN, "version = 3\ndisabled_plugins = ['io.containerd.cri.v1.runtime']\n");
    containerd("--config", "/etc/cri/containerd.toml");
    write("/etc/cri/containerd.toml", "version = 3\nimports = ['conf.d/cri.toml']\n");
    write(
        "/etc/cri/conf.d/cri.toml",
        cri(V3, "runc", "nvidia", "/usr/local/bin/nvidia-container-runtime"));
    expect(Level.RuntimeClass, "/etc/cri/conf.d/cri.toml");
    write("/usr/local/etc/" + TOOLKIT, REFUSES);
    expect(Level.Privileged, "/usr/local/etc/" + TOOLKIT);
  }

  @Test
  void gkeNeverGrantsWhateverTheRuntimeIsCalled() throws IOException {
    containerd("--config=" + MAIN);
    write(MAIN, cri(V2, "nvidia", "nvidia", "/usr/bin/runc"));
    expect(Level.Never, MAIN);
  }

  @Test
  void aLinkOrAHookDoesNotHideNvidiasRuntime() throws IOException {
    containerd();
    write(MAIN, cri(V2, "runc", "runc", "/usr/bin/runc"));
    write("/usr/bin/nvidia-container-runtime", "");
    Files.createSymbolicLink(
        root.resolve("usr/bin/runc"), Path.of("/usr/bin/nvidia-container-runtime"));
    expect(Level.AnyPod, MAIN);
    write(
        MAIN,
        "[plugins.'"
            + V2
            + "'.containerd.runtimes.runc]\nbase_runtime_spec = '/etc/containerd/base.json'\n");
    write(
        "/etc/containerd/base.json",
        "{\"hooks\": {\"prestart\": [{\"path\": \"/usr/bin/nvidia-container-runtime-hook\"}]}}");
    expect(Level.AnyPod, "/etc/containerd/base.json");
  }

  @Test
  void criOGoesByItsDropInsAndItsHooks() throws IOException {
    daemon("crio", 0, "", "/usr/bin/crio");
    write("/etc/crio/crio.conf.d/00-default", "[crio.runtime]\ndefault_runtime = 'crun'\n");
    expect(Level.Never, "/etc/crio/crio.conf.d/00-default");
    String dropIn = "/etc/crio/crio.conf.d/99-nvidia.conf";
    String runtime =
        "[crio.runtime.runtimes.nvidia]\nruntime_path = '"
            + OPERATORS
            + "/nvidia-container-runtime'\n";
    write(dropIn, runtime);
    expect(Level.RuntimeClass, dropIn);
    write(dropIn, "[crio.runtime]\ndefault_runtime = 'nvidia'\n" + runtime);
    expect(Level.AnyPod, dropIn);
    write(dropIn, "");
    String hook = "/run/containers/oci/hooks.d/oci-nvidia-hook.json";
    write(
        hook,
        "{\"hook\": {\"path\": \""
            + OPERATORS
            + "/nvidia-container-runtime-hook\"}, \"when\": {\"always\": true}}");
    expect(Level.AnyPod, hook);
  }

  @Test
  void aNodeIsNeverCalledClosedOnDoubtfulEvidence() throws IOException {
    write(MAIN, "version = 2\n");
    expect(Level.Unknown, null);
    daemon("containerd", 1000, "", "containerd");
    daemon("containerd", 0, "\t1", "containerd");
    expect(Level.Unknown, null);
    containerd();
    expect(Level.Never, MAIN);
    assertThat(new ExposureReader(root, new ProcFs(root.resolve("proc")), false).at(NOW).grantsTo())
        .isEqualTo(Level.Unknown);

    Files.setLastModifiedTime(root.resolve(MAIN.substring(1)), FileTime.from(NOW));
    assertThat(expect(Level.Unknown, MAIN).message()).contains("changed since containerd started");
    write(DROP_IN, "");
    write(MAIN, IMPORTS);
    Files.delete(root.resolve(DROP_IN.substring(1)));
    Files.setLastModifiedTime(root.resolve("etc/containerd/conf.d"), FileTime.from(NOW));
    expect(Level.Unknown, "/etc/containerd/conf.d");
    Files.delete(root.resolve("etc/containerd/conf.d"));

    for (String odd :
        List.of(
            cri(V2, "runc", "mine", "/opt/wrapper"),
            "[plugins.linux]\nruntime = 'nvidia-container-runtime'\n",
            "password = 'hunter2\n",
            "#".repeat(2 << 20))) {
      write(MAIN, odd);
      assertThat(expect(Level.Unknown, MAIN).message()).doesNotContain("hunter2");
    }
    write(MAIN, "imports = [\"\\u0000\"]\n");
    expect(Level.Unknown, null);
    write(MAIN, "imports = ['config.toml', '/etc/*/more.toml']\n");
    expect(Level.Unknown, "/etc/*/more.toml");
    Files.delete(root.resolve(MAIN.substring(1)));
    Files.setLastModifiedTime(root.resolve("etc/containerd"), FileTime.from(NOW));
    expect(Level.Unknown, "/etc/containerd");
  }

  @Test
  void containerdFollowsOnlyItsFilesOwnImportsAndNeedsNoFile() throws IOException {
    containerd();
    expect(Level.Never, MAIN);
    write(DROP_IN, cri(V3, "gpu", "gpu", OPERATORS + "/nvidia-container-runtime"));
    write(MAIN, "version = 3\n");
    expect(Level.Never, MAIN);
  }

  @Test
  void aMissingFileThatContainerdWasToldToReadIsInDoubt() throws IOException {
    containerd("--config=" + MAIN);
    expect(Level.Unknown, MAIN);
  }

  @Test
  void whatACommandLineOrALinkSaysIsFollowed() throws IOException {
    write(MAIN, "version = 2\n");
    containerd("-config", "/data/containerd.toml");
    write(
        "/data/containerd.toml", cri(V2, "nvidia", "nvidia", "/usr/bin/nvidia-container-runtime"));
    write("/etc/" + TOOLKIT, REFUSES);
    expect(Level.Privileged, "/etc/" + TOOLKIT);
    daemon("cri-dockerd", 0, "", "cri-dockerd");
    expect(Level.Unknown, null);
    daemon("crio", 0, "", "crio\0--hooks-dir=/opt/hooks\0--hooks-dir\0/opt/none");
    write("/etc/crio/crio.conf", "");
    write("/opt/hooks/gpu.json", "{\"hook\": {\"path\": \"/opt/hook\"}}");
    write(OPERATORS + "/nvidia-container-runtime-hook", "");
    Files.createSymbolicLink(
        root.resolve("opt/hook"), Path.of(OPERATORS + "/nvidia-container-runtime-hook"));
    expect(Level.AnyPod, "/opt/hooks/gpu.json");
  }

  @Test
  void aChangeShowsWithinAMinute() throws IOException {
    containerd();
    write(MAIN, cri(V2, "nvidia", "nvidia", "/usr/bin/nvidia-container-runtime"));
    var reader = new ExposureReader(root, new ProcFs(root.resolve("proc")), true);
    assertThat(reader.at(NOW).grantsTo()).isEqualTo(Level.AnyPod);
    write("/etc/" + TOOLKIT, REFUSES.replace("\n", "\r\n"));
    assertThat(reader.at(NOW.plusSeconds(59)).grantsTo()).isEqualTo(Level.AnyPod);
    assertThat(reader.at(NOW.plusSeconds(60)).grantsTo()).isEqualTo(Level.Privileged);
  }

  private VisibleDevicesExposure expect(Level level, String file) {
    VisibleDevicesExposure found =
        new ExposureReader(root, new ProcFs(root.resolve("proc")), true).at(NOW);
    assertThat(found)
        .extracting(VisibleDevicesExposure::grantsTo, VisibleDevicesExposure::file)
        .as(found.message())
        .containsExactly(level, file);
    return found;
  }

  private static String cri(String section, String defaultRuntime, String name, String binary) {
    return """
    [plugins."%1$s".containerd]
      default_runtime_name = "%2$s"
      [plugins."%1$s".containerd.runtimes."%3$s"]
        runtime_type = "io.containerd.runc.v2"
        [plugins."%1$s".containerd.runtimes."%3$s".options]
          BinaryName = "%4$s"
          SystemdCgroup = true
    """
        .formatted(section, defaultRuntime, name, binary);
  }

  private void containerd(String... arguments) throws IOException {
    daemon("containerd", 0, "", "/usr/bin/containerd\0" + String.join("\0", arguments));
  }

  /** Adds a process that started an hour before {@link #NOW}. */
  private void daemon(String name, int uid, String innerPid, String command) throws IOException {
    pid++;
    write("/proc/stat", "cpu 1 2 3\nbtime " + NOW.minusSeconds(3700).getEpochSecond() + "\n");
    write("/proc/1/status", "NSpid:\t1\n");
    write(
        "/proc/" + pid + "/stat",
        pid + " (" + name + ") S 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 10000 0 0\n");
    write("/proc/" + pid + "/status", "Uid:\t" + uid + "\nNSpid:\t" + pid + innerPid + "\n");
    write("/proc/" + pid + "/cmdline", command + "\0");
  }

  /** Writes a file that was last changed a day before {@link #NOW}. */
  private void write(String file, String text) throws IOException {
    Path path = root.resolve(file.substring(1));
    Files.createDirectories(path.getParent());
    Files.writeString(path, text);
    for (Path each : List.of(path, path.getParent())) {
      Files.setLastModifiedTime(each, FileTime.from(NOW.minus(Duration.ofDays(1))));
    }
  }
}
