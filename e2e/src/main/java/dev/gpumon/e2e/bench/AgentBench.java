package dev.gpumon.e2e.bench;

import dev.gpumon.api.Names;
import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Pods;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Scrape;
import dev.gpumon.e2e.harness.Wait;
import dev.gpumon.e2e.harness.Workload;
import dev.gpumon.e2e.standin.FakeDriver;
import dev.gpumon.e2e.standin.FakeHost;
import dev.gpumon.e2e.standin.GpumonPod;
import dev.gpumon.e2e.standin.Hardware;
import dev.gpumon.e2e.standin.SimulatedNode;
import dev.gpumon.e2e.standin.SimulatedPod;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;

/** The agent as its DaemonSet runs it, on a node with 8 GPUs, 250 pods and real processes. */
public final class AgentBench {
  private static final int GPUS = 8;
  private static final int GPU_PODS = 80;
  private static final int PODS = 250;
  private static final int MAX_PROCESSES = 640;
  private static final Path CGROUPS = Path.of("/sys/fs/cgroup/systemd");

  private final Results results;
  private final ControlPlane cluster;
  private final SimulatedNode node;
  private final List<Pod> gpuPods;
  private final List<Process> processes = new ArrayList<>();
  private final Path floor;

  private AgentBench(ControlPlane cluster, Results results) {
    this.cluster = cluster;
    this.results = results;
    node =
        cluster.own(
            new SimulatedNode(
                cluster,
                GPUS,
                IntStream.range(0, GPU_PODS)
                    .mapToObj(i -> Hardware.uuid(i % GPUS) + "::" + i / GPUS)
                    .toList()));
    IntStream.range(0, GPUS).forEach(gpu -> node.host.driver.add("hopper " + gpu + " 60"));
    Disk.delete(node.host.root.resolve("proc"));
    Disk.get(() -> Files.createSymbolicLink(node.host.root.resolve("proc"), Path.of("/proc")));
    floor = cluster.dir.resolve("floor");
    FakeDriver.compile(
        cluster.programs, "floor.c", floor, List.of(node.host.driver.library.toString()));
    Workload.start(cluster, IntStream.range(0, PODS).mapToObj(AgentBench::pod).toList());
    var pods = cluster.client.pods().inNamespace(Workload.NAMESPACE);
    Wait.until("the pods", () -> pods.list().getItems().stream().allMatch(Pods::isReady));
    gpuPods = pods.withLabel("gpu", "true").list().getItems();
    IntStream.range(0, MAX_PROCESSES)
        .forEach(i -> processes.add(cluster.programs.start("sleepers", List.of("sleep", "3600"))));
    new Chart(cluster, 4).install();
    String real = Programs.tool("libnvidia-ml");
    cluster.kubectl(
        "set",
        "env",
        "daemonset/" + Names.AGENT,
        "-n",
        Chart.NAMESPACE,
        "REAL_NVML=" + real,
        "LD_PRELOAD="
            + node.host.driver.kernelModule(cluster.programs, real.replaceFirst(".*\\.so\\.", "")));
    cluster.kubectl(
        "rollout", "status", "daemonset/" + Names.AGENT, "-n", Chart.NAMESPACE, "--timeout=1m");
    if (!Disk.read(Path.of("/proc/" + node.agent().process().pid() + "/maps")).contains(real)) {
      throw new IllegalStateException("the agent has not loaded NVIDIA's library");
    }
  }

  public static void main(String[] arguments) {
    var results = new Results();
    try (ControlPlane cluster = ControlPlane.onLoopback()) {
      cluster.own(() -> cluster.keepLogs("bench"));
      var bench = new AgentBench(cluster, results);
      bench.timeToFinding();
      bench.timeToCondition();
      bench.cpuAtDefaults();
      bench.memory();
      bench.cpu();
    }
    results.exit();
  }

  /** At the default settings. Each try starts at another point between two polls. */
  private void timeToFinding() {
    GpumonPod agent = node.agent();
    double slowest = 0;
    for (int i = 0; i < 3; i++) {
      Results.pause(0.1 + 1.5 * i);
      int count = i + 1;
      play(count, false);
      slowest =
          Math.max(
              slowest,
              Results.seconds(
                  () ->
                      Wait.until(
                          "a finding",
                          () ->
                              agent.scrape().sum("gpumon_illegal_processes") == count
                                  && Objects.equals(
                                      cluster
                                          .client
                                          .resources(GpuMonitoring.class)
                                          .withName(Names.RESOURCE)
                                          .require()
                                          .getStatus()
                                          .illegalProcesses(),
                                      count))));
    }
    results.atMost(
        20, "from a process's start to the resource's status, slowest of 3", slowest, "s");
  }

  /** These faults are read from the driver at a poll, so they show later than an XID. */
  private void timeToCondition() {
    double slowest = 0;
    for (String line : List.of("recovery 1 1", "vitals 1 12 16 1 400 89 0 0 1 0")) {
      awaitHealthy(true);
      node.host.driver.add(line);
      slowest = Math.max(slowest, Results.seconds(() -> awaitHealthy(false)));
      node.host.driver.remove(line);
    }
    results.atMost(
        30, "from a fault to the Node's condition, the slower of two kinds", slowest, "s");
  }

  private void awaitHealthy(boolean healthy) {
    cluster.kubectl(
        "wait", "node/" + Hardware.NODE, "--for=condition=GpuHealthy=" + healthy, "--timeout=2m");
  }

  /** The share of a core that the agent takes as users run it, with a scrape every 15 s. */
  private void cpuAtDefaults() {
    GpumonPod agent = node.agent();
    play(64, true);
    Wait.until(
        "every verdict",
        () -> agent.scrape().values("gpumon_process_info", "reason=Granted").size() == 64);
    long before = cpuNanos(agent.process());
    double seconds =
        Results.seconds(
            () -> {
              for (int scrape = 0; scrape < 4; scrape++) {
                var unused = agent.scrape();
                Results.pause(15);
              }
            });
    double cpuSeconds = (cpuNanos(agent.process()) - before) / 1e9;
    results.atMost(
        1, "CPU at the defaults, with 64 processes", 100 * cpuSeconds / seconds, "% of a core");
  }

  private void memory() {
    GpumonPod agent = node.agent();
    for (boolean inPods : List.of(true, false)) {
      play(MAX_PROCESSES, inPods);
      for (int second = 0; second < 30; second++) {
        cluster.kubectl(
            "label",
            "pod",
            "worker-" + second,
            "-n",
            Workload.NAMESPACE,
            "--overwrite",
            "turn=" + inPods);
        var unused = agent.scrape();
        Results.pause(0.8);
      }
    }
    results.atMost(
        144,
        "peak resident memory, 640 processes, a scrape and a pod change each second",
        Programs.mebibytes(agent.process(), "VmHWM"),
        "MiB");
  }

  /** The resource allows no interval this short, so the DaemonSet is changed behind its back. */
  private void cpu() {
    cluster.kubectl(
        "patch",
        "gpumonitoring",
        "cluster",
        "--type=merge",
        "--patch=spec: {suspend: true, illegalProcesses: {gracePeriod: 10s}}");
    cluster.kubectl(
        "wait", "gpumonitoring/cluster", "--for=jsonpath={.status.observedGeneration}=2");
    cluster.kubectl(
        "patch",
        "daemonset",
        Names.AGENT,
        "-n",
        Chart.NAMESPACE,
        "--type=json",
        "--patch=- {op: add, path: /spec/template/spec/containers/0/args/-, value:"
            + " --interval=10ms}");
    cluster.kubectl(
        "rollout", "status", "daemonset/" + Names.AGENT, "-n", Chart.NAMESPACE, "--timeout=1m");
    GpumonPod agent = node.agent();
    for (boolean inPods : List.of(true, false)) {
      for (int count : List.of(MAX_PROCESSES, 64, 8)) {
        play(count, inPods);
        Wait.until(
            "every verdict",
            () -> {
              Scrape scrape = agent.scrape();
              return scrape
                          .values(
                              "gpumon_process_info",
                              inPods ? "reason=Granted" : "reason=HostProcess")
                          .size()
                      + scrape.sum("gpumon_omitted_processes")
                  == count;
            });
        Results.pause(3);
        compare(
            agent,
            count,
            count + (inPods ? " allowed processes in pods" : " illegal host processes"));
      }
    }
  }

  private void compare(GpumonPod agent, int count, String what) {
    List<Double> ours = new ArrayList<>();
    List<Double> floors = new ArrayList<>();
    for (int round = 0; round < 3; round++) {
      double polls = -agent.scrape().sum("gpumon_polls_total");
      long start = cpuNanos(agent.process());
      Results.pause(3);
      long spent = cpuNanos(agent.process()) - start;
      polls += agent.scrape().sum("gpumon_polls_total");
      ours.add(spent / 1e3 / polls);
      List<String> answer =
          List.of(cluster.programs.run(floor.toString(), "150", "10").strip().split(" ", 2));
      if (Integer.parseInt(answer.get(1)) != count) {
        throw new IllegalStateException("the C loop read " + answer.get(1) + " processes");
      }
      floors.add(Double.valueOf(answer.get(0)));
    }
    String line =
        "CPU per poll, %s: %.0f us against %.0f us"
            .formatted(what, Results.median(ours), Results.median(floors));
    results.say(line, Results.median(ours) / Results.median(floors), "times the C loop");
  }

  /** The CPU time of all threads, including those that have ended, in steps of 10 ms. */
  private static long cpuNanos(Process process) {
    return process.info().totalCpuDuration().orElseThrow().toNanos();
  }

  /**
   * Puts the first {@code count} processes on GPUs, and in their pods' cgroups or a host unit's.
   */
  private void play(int count, boolean inPods) {
    node.host.driver.remove("process .*");
    List<String> lines = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      Pod pod = gpuPods.get(i % GPU_PODS);
      String uid = pod.getMetadata().getUid();
      Path group =
          Path.of(
              CGROUPS
                  + (inPods
                      ? FakeHost.podGroup(uid, SimulatedPod.containerId(pod, "main"))
                      : FakeHost.LOGIN));
      String pid = String.valueOf(processes.get(i).pid());
      Disk.get(
          () -> Files.writeString(Files.createDirectories(group).resolve("cgroup.procs"), pid));
      lines.add(
          "process %d C %s 100 -1 -1 1 1 0 0"
              .formatted(Hardware.index(node.podResources.deviceOf(uid)), pid));
    }
    node.host.driver.add(lines.toArray(String[]::new));
  }

  /** About 6 KB, as a pod with a sidecar and the usual settings is. */
  private static Pod pod(int number) {
    List<EnvVar> env =
        IntStream.range(0, 15)
            .mapToObj(i -> new EnvVar("SETTING_" + i, "value-".repeat(6) + number, null))
            .toList();
    ContainerBuilder main =
        number < GPU_PODS
            ? Workload.asking("main", "nvidia.com/gpu")
            : Workload.container("main", Workload.PLAIN_IMAGE);
    return new PodBuilder(
            Workload.pod(
                "worker-" + number,
                main.withCommand("work").withEnv(env).build(),
                Workload.container("proxy", Workload.PLAIN_IMAGE)
                    .withCommand("proxy")
                    .withEnv(env)
                    .build()))
        .editMetadata()
        .addToLabels(
            Map.of(
                "gpu",
                String.valueOf(number < GPU_PODS),
                "app",
                "trainer",
                "team",
                "research",
                "run",
                "run-" + number))
        .addToAnnotations("example.com/settings", "x".repeat(1000))
        .endMetadata()
        .editSpec()
        .withNodeName(Hardware.NODE)
        .endSpec()
        .build();
  }
}
