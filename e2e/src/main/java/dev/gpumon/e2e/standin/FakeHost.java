package dev.gpumon.e2e.standin;

import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Instant;
import java.util.concurrent.atomic.AtomicInteger;

/** A node's root folder, with a fake driver and a /proc of made-up processes. */
public final class FakeHost {
  public static final String LOGIN = "/user.slice/user-1000.slice/session-7.scope";
  public static final String DOCKER = "/system.slice/docker-" + "5d0c4e21".repeat(8) + ".scope";

  public final Path root;
  public final FakeDriver driver;

  private final AtomicInteger nextPid = new AtomicInteger(4100);
  private final AtomicInteger nextRecord = new AtomicInteger();

  public FakeHost(Programs programs, int gpus, String... defines) {
    root = Disk.get(() -> Files.createTempDirectory(programs.dir(), "host"));
    driver = new FakeDriver(programs, root, gpus, defines);
    Disk.write(
        root.resolve("etc/passwd"),
        "root:x:0:0::/root:/bin/sh\nubuntu:x:1000:1000::/home/ubuntu:/bin/sh\n");
    Disk.write(root.resolve("dev/kmsg"), "");
    Disk.write(root.resolve("proc/self/status"), "NSpid:\t4000\n");
  }

  /** Starts a containerd that is set up as by the GPU Operator from 25.10. */
  public void runContainerd() {
    Disk.write(
        root.resolve("etc/containerd/config.toml"),
        "version = 2\nimports = ['/etc/containerd/conf.d/*.toml']\n");
    Disk.write(
        root.resolve("etc/containerd/conf.d/99-nvidia.toml"),
        """
        [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.nvidia.options]
        BinaryName = "/usr/local/nvidia/toolkit/nvidia-container-runtime"
        """);
    Disk.write(root.resolve("proc/stat"), "btime " + Instant.now().getEpochSecond() + "\n");
    var unused = spawn("containerd", "/system.slice/containerd.service");
  }

  /** Starts a compute process on a GPU. */
  public int run(int gpu, String name, String cgroup, String... environment) {
    int pid = spawn(name, cgroup, environment);
    driver.add("process %d C %d 1024 -1 -1 20 10 0 0".formatted(gpu, pid));
    return pid;
  }

  /** Starts a process that the driver has not heard of. */
  public int spawn(String name, String cgroup, String... environment) {
    int pid = nextPid.incrementAndGet();
    Path dir = root.resolve("proc/" + pid);
    Disk.write(
        dir.resolve("stat"),
        "%d (%s) S 1 %1$d %1$d 0 -1 4194560 0 0 0 0 0 0 0 0 20 0 1 0 %d 0 0\n"
            .formatted(pid, name, 100_000 + pid));
    Disk.write(
        dir.resolve("status"),
        "Uid:\t%1$d\t%1$d\t%1$d\t%1$d\n".formatted(cgroup.startsWith("/user.slice") ? 1000 : 0));
    Disk.write(dir.resolve("environ"), String.join("\0", environment) + "\0");
    Disk.write(dir.resolve("cgroup"), "0::" + cgroup + "\n");
    return pid;
  }

  public void logKernel(String text) {
    Disk.get(
        () ->
            Files.writeString(
                root.resolve("dev/kmsg"),
                "4," + nextRecord.incrementAndGet() + ",999999999999,-;" + text + "\n",
                StandardOpenOption.APPEND));
  }

  public void end(int pid) {
    driver.remove("process \\d+ . " + pid + " .*");
    Disk.delete(root.resolve("proc/" + pid));
  }

  public static String podGroup(String uid, String containerId) {
    return "/kubepods.slice/kubepods-pod"
        + uid.replace('-', '_')
        + ".slice/cri-containerd-"
        + containerId
        + ".scope";
  }
}
