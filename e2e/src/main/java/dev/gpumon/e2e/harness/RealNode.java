package dev.gpumon.e2e.harness;

import static dev.gpumon.e2e.harness.Programs.concat;
import static dev.gpumon.e2e.harness.Programs.tool;

import dev.gpumon.e2e.standin.FakeDriver;
import dev.gpumon.e2e.standin.GpuOperatorStandIn;
import dev.gpumon.e2e.standin.Hardware;
import dev.gpumon.node.gpu.Sysfs;
import io.fabric8.kubernetes.api.model.Pod;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A real scheduler, kubelet, containerd and dockerd. Only for use inside e2e/node/sandbox. */
public final class RealNode {
  private final ControlPlane cluster;
  private final Programs programs;
  private final Path runtimes = Path.of(tool("runtimes"));
  private final String address;
  private Process kubelet;

  public final FakeDriver driver;

  public RealNode(ControlPlane cluster, String address) {
    this.cluster = cluster;
    this.programs = cluster.programs;
    this.address = address;
    programs.export(
        "PATH", runtimes + "/usr/bin:" + runtimes + "/usr/sbin:" + System.getenv("PATH"));
    var unused = Scheduler.start(cluster);
    startContainerd();
    kubelet = launchKubelet();
    driver = new FakeDriver(programs, Path.of("/"), Hardware.GPUS);
    for (int gpu = 0; gpu < Hardware.GPUS; gpu++) {
      Disk.write(Workload.DEVICES.resolve(Hardware.uuid(gpu)), "");
      driver.add("holders " + gpu);
    }
    Wait.until(
        "the node",
        () ->
            cluster.tryKubectl("", "wait", "node/" + Hardware.NODE, "--for=condition=Ready").code()
                == 0);
    cluster.kubectl(
        "label",
        "node",
        Hardware.NODE,
        "nvidia.com/gpu.present=true",
        GpuOperatorStandIn.NODE_LABEL + "=true");
  }

  /** The address that e2e/node/sandbox gave this node; empty outside it. */
  public static Optional<String> address() {
    return Optional.ofNullable(System.getenv("GPUMON_NODE_ADDRESS"));
  }

  /** A plain process of the node that uses a GPU. */
  public Process runOnHost(int gpu) {
    return programs.start(
        "host-process",
        List.of("sh", "-c", Workload.SCRIPT),
        Map.of(Workload.TARGET, Hardware.uuid(gpu)));
  }

  /** Starts dockerd, then a container that uses a GPU. Returns its id. */
  public String dockerRun(int gpu) {
    programs.start(
        "dockerd",
        List.of(
            runtimes + "/usr/sbin/dockerd",
            "--containerd=/run/containerd/containerd.sock",
            "--storage-driver=vfs",
            "--config-file="
                + Disk.write(
                    cluster.dir.resolve("docker/daemon.json"),
                    "{\"deprecated-key-path\": \"" + cluster.dir + "/docker/key.json\"}"),
            "--bridge=none",
            "--iptables=false",
            "--ip-forward=false",
            "--oom-score-adjust=0"));
    Wait.until("dockerd", () -> programs.attempt(dockerCommand("version"), "").code() == 0);
    docker("load", "--input=e2e/target/images/plain.tar");
    return docker(
            "run",
            "--detach",
            "--network=none",
            "--volume=" + Workload.DEVICES + ":" + Workload.DEVICES,
            "--env=" + Workload.TARGET + "=" + Hardware.uuid(gpu),
            Workload.PLAIN_IMAGE,
            "sh",
            "-c",
            Workload.SCRIPT)
        .strip();
  }

  public String docker(String... arguments) {
    return programs.run(dockerCommand(arguments), "");
  }

  private List<String> dockerCommand(String... arguments) {
    return concat(
        List.of(runtimes + "/usr/bin/docker", "--config=" + cluster.dir.resolve("docker")),
        List.of(arguments));
  }

  /** Copies one of the node's images to a registry. The login is "user:password". */
  public void push(String image, String target, String login) {
    programs.run(
        ctrCommand("images", "push", "--plain-http", "--user=" + login, target, image), "");
  }

  private List<String> ctrCommand(String... arguments) {
    return concat(List.of(runtimes + "/usr/bin/ctr", "--namespace=k8s.io"), List.of(arguments));
  }

  public void stopKubelet() {
    kubelet.destroyForcibly().onExit().join();
  }

  public void startKubelet() {
    kubelet = launchKubelet();
  }

  /** The kubelet runs a pod for each file here. */
  public Path staticPods() {
    return cluster.dir.resolve("manifests");
  }

  private void startContainerd() {
    Disk.write(
        cluster.dir.resolve("cni/pods.conflist"),
        """
        {"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "pods", "isDefaultGateway": true,
          "ipam": {"type": "host-local", "subnet": "%s"}}]}
        """
            .formatted(address.replaceFirst("[0-9]+$", "0/24")));
    Path config =
        Disk.write(
            cluster.dir.resolve("containerd.toml"),
            """
            version = 2
            disabled_plugins = ["io.containerd.internal.v1.opt"]
            [plugins."io.containerd.grpc.v1.cri"]
              sandbox_image = "%s"
              disable_apparmor = true
              disable_hugetlb_controller = true
              restrict_oom_score_adj = true
              cni = {bin_dir = "%s/usr/lib/cni", conf_dir = "%s/cni"}
            """
                .formatted(Workload.PLAIN_IMAGE, runtimes, cluster.dir));
    programs.start("containerd", List.of(runtimes + "/usr/bin/containerd", "--config=" + config));
    Wait.until("containerd", () -> programs.attempt(ctrCommand("version"), "").code() == 0);
    Sysfs.children(Path.of("e2e/target/images"))
        .forEach(image -> programs.run(ctrCommand("images", "import", image.toString()), ""));
  }

  private Process launchKubelet() {
    Disk.get(() -> Files.createDirectories(staticPods()));
    Path config =
        Disk.write(
            cluster.dir.resolve("kubelet.yaml"),
            """
            kind: KubeletConfiguration
            apiVersion: kubelet.config.k8s.io/v1beta1
            staticPodPath: %s
            volumePluginDir: /var/lib/kubelet/volume-plugins
            resolvConf: ""
            authorization: {mode: AlwaysAllow}
            authentication: {webhook: {enabled: false}, anonymous: {enabled: true}}
            # The machine is not ours to tune, and its disks and swap are not our concern.
            cgroupDriver: cgroupfs
            enforceNodeAllocatable: []
            makeIPTablesUtilChains: false
            oomScoreAdj: 0
            failSwapOn: false
            imageGCHighThresholdPercent: 100
            evictionHard: {memory.available: "0%%"}
            """
                .formatted(staticPods()));
    return programs.start(
        "kubelet",
        List.of(
            tool("kubelet"),
            "--config=" + config,
            "--kubeconfig=" + cluster.kubeconfig,
            "--node-ip=" + address));
  }

  /** Kills the process of a pod's first container, as a crash would. */
  public void kill(Pod pod) {
    programs.run(
        ctrCommand(
            "tasks",
            "kill",
            "--signal=SIGKILL",
            pod.getStatus()
                .getContainerStatuses()
                .get(0)
                .getContainerID()
                .replace("containerd://", "")),
        "");
  }
}
