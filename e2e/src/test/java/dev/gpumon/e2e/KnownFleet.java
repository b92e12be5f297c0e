package dev.gpumon.e2e;

import static java.util.stream.Collectors.toMap;

import dev.gpumon.api.monitoring.HealthSpec;
import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.e2e.harness.Prometheus;
import dev.gpumon.e2e.standin.FleetNode;
import dev.gpumon.health.Xid;
import dev.gpumon.health.agent.checks.CheckOutcome;
import dev.gpumon.node.gpu.Figure;
import dev.gpumon.node.gpu.Telemetry;
import dev.gpumon.observability.rules.Rules;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.Owner;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Half an hour of a fleet whose right answers are known. No series that ended is marked stale, so a
 * sum that would double shows it. The exporter's figures are wrong wherever they are the agent's to
 * give. The node bare has no exporter, and a card that gives the agent everything.
 */
record KnownFleet(Prometheus prometheus, Instant end) {
  /** The exporter's values for one GPU, each different from the others. */
  private static final String VALUES =
      """
      GPU_UTIL=2600 MEM_COPY_UTIL=1 ENC_UTIL=1 DEC_UTIL=1 FB_USED=40960 FB_FREE=40448 FB_RESERVED=512 BAR1_USED=2 BAR1_TOTAL=256
      SM_CLOCK=1410 MEM_CLOCK=1593 VIDEO_CLOCK=1275 APP_SM_CLOCK=1155 APP_MEM_CLOCK=1512 PSTATE=2 GPU_TEMP=80000 MEMORY_TEMP=76 SLOWDOWN_TEMP=89
      FAN_SPEED=35 POWER_USAGE=1 POWER_MGMT_LIMIT=400 TOTAL_ENERGY_CONSUMPTION=5000000 RETIRED_SBE=3 RETIRED_DBE=1
      CORRECTABLE_REMAPPED_ROWS=4 UNCORRECTABLE_REMAPPED_ROWS=2 ROW_REMAP_FAILURE=0 VGPU_LICENSE_STATUS=1 CLOCKS_EVENT_REASONS=72
      /GR_ENGINE_ACTIVE=0.81 /SM_ACTIVE=0.62 /SM_OCCUPANCY=0.33 /PIPE_TENSOR_ACTIVE=0.44 /DRAM_ACTIVE=0.25 /PIPE_FP64_ACTIVE=0.064
      /PIPE_FP32_ACTIVE=0.32 /PIPE_FP16_ACTIVE=0.16 /PCIE_TX_BYTES=1000 /PCIE_RX_BYTES=2000 /NVLINK_TX_BYTES=3000 /NVLINK_RX_BYTES=4000
      PCIE_REPLAY_COUNTER=2/s POWER_VIOLATION=1e8/s THERMAL_VIOLATION=2e8/s SYNC_BOOST_VIOLATION=3e8/s BOARD_LIMIT_VIOLATION=4e8/s
      RELIABILITY_VIOLATION=5e8/s LOW_UTIL_VIOLATION=6e8/s
      """;

  /**
   * The agent's figures of a Hopper card, each different from the others and from the exporter's.
   */
  private static final String HOPPER =
      """
      MEMORY_FREE=7e10 MEMORY_RESERVED=5e8 BAR1_USED=3e6 BAR1_TOTAL=2e8 MEMORY_TEMPERATURE=48 FAN=0.3 PERFORMANCE_STATE=0
      SM_CLOCK=1980e6 MEMORY_CLOCK=2619e6 VIDEO_CLOCK=1545e6 APP_SM_CLOCK=1755e6 APP_MEMORY_CLOCK=2600e6 CLOCK_REASONS=136
      POWER_CAP_TIME=0.01 THERMAL_TIME=0.02 SYNC_BOOST_TIME=0.03 BOARD_LIMIT_TIME=0.04 RELIABILITY_TIME=0.05 LOW_UTILIZATION_TIME=0.06
      RETIRED_CORRECTABLE=5 RETIRED_UNCORRECTABLE=6 REMAPPED_CORRECTABLE=7 REMAPPED_UNCORRECTABLE=8 REMAP_FAILED=1 PCIE_REPLAYS=9
      PCIE_TX=100 PCIE_RX=200 NVLINK_TX=300 NVLINK_RX=400 ENGINE_ACTIVE=0.21 SM_ACTIVE=0.12 SM_OCCUPANCY=0.13
      TENSOR_ACTIVE=0.14 DRAM_ACTIVE=0.15 FP64_ACTIVE=0.016 FP32_ACTIVE=0.17 FP16_ACTIVE=0.18
      """;

  void load() {
    wholeGpus();
    mig();
    new FleetNode("lazy", "c")
        .gpu("GPU-lazy", 0.9, 8, 30, 50)
        .pod("notebook", Device.whole("GPU-lazy"), 1, null, 8, 0)
        .process(new Owner.Host("eve", null, null), Device.whole("GPU-lazy"), 1, 0.9)
        .write(prometheus, "", ago(180), ago(120));
    timeSlicing();
    new FleetNode("amd", "b")
        .gpu("AMD-1", 0.4, 20, 50, 500)
        .check(HealthSpec.Check.Xid, CheckOutcome.unknown("", "no log"))
        .pod("rocm", Device.whole("AMD-1"), 1, null, 20, Double.NaN)
        .write(prometheus, "", ago(30), end);
    new FleetNode("bare", "b")
        .gpu("GPU-bare", 0.2, 8, 40, 100)
        .telemetry(ofCard(HOPPER))
        .check(HealthSpec.Check.Xid, CheckOutcome.pass("", "none"))
        .write(prometheus, "", ago(30), end);
    new FleetNode("gone", "b")
        .gpu("GPU-gone", 0.9, 8, 40, 100)
        .write(prometheus, "", ago(30), ago(20));
    Map.of("full", 5.0, "partial", 0.0, "none", 1.0)
        .forEach(
            (coverage, count) -> {
              prometheus.write(
                  "gpumon_nodes",
                  Map.of("coverage", coverage, "instance", "old-leader"),
                  ago(30),
                  ago(2),
                  second -> Math.max(0, count - 1));
              prometheus.write(
                  "gpumon_nodes",
                  Map.of("coverage", coverage, "instance", "leader"),
                  ago(1),
                  end,
                  second -> count);
            });
    capacity();
    cadvisor();
    hosts();
    slurm();
    prometheus.flush();
  }

  /** The old and the new operator are both there. */
  private void capacity() {
    for (String operator : List.of("instance=old ", "instance=new ")) {
      Map.of("working", 5, "idle", 4, "free", 3, "stranded", 2, "unavailable", 1)
          .forEach(
              (state, gpus) ->
                  write(
                      "gpumon_",
                      operator + "model=A100 state=" + state,
                      "capacity_gpus=" + gpus,
                      ago(30),
                      end));
      write(
          "gpumon_",
          operator + "model=A100",
          "waiting_pods=6 waiting_gpus=48 longest_wait_seconds=90",
          ago(30),
          end);
      write(
          "gpumon_",
          operator + "model=any",
          "waiting_pods=1 waiting_gpus=2 longest_wait_seconds=30",
          ago(30),
          end);
      write("gpumon_", operator + "state=cordoned", "cordons=2", ago(30), end);
      write("gpumon_", operator, "recent_incidents=3", ago(30), end);
    }
  }

  /** As if the rules had been loaded all along. */
  void record() {
    prometheus.record(Rules.of(Settings.of(null)).at("/groups/0"), ago(180), end);
  }

  /**
   * The collector was replaced a minute ago. A job completes every minute, and one fails every two.
   */
  private void slurm() {
    write(
        "slurm_",
        "instance=old",
        "jobs_running=2 jobs_pending=6 jobs_cpus_alloc=40 nodes=10",
        ago(30),
        ago(1.5));
    Map.of(
            "",
            "slurm_jobs_running=3 slurm_jobs_pending=7 slurm_jobs_cpus_alloc=48"
                + " slurm_jobs_gpus_alloc=5 slurm_nodes=10 gpumon_slurm_cpus_up=256"
                + " gpumon_slurm_gpus_up=16 gpumon_beegfs_quota_stale=1",
            "state=up",
            "gpumon_slurm_nodes=8",
            "state=down",
            "gpumon_slurm_nodes=2",
            "kind=cpu",
            "gpumon_slurm_free_nodes=4",
            "kind=gpu",
            "gpumon_slurm_free_nodes=1",
            "partition=main",
            "slurm_partition_jobs_cpus_alloc=40 slurm_partition_jobs_gpus_alloc=4",
            "account=physics",
            "slurm_account_jobs_gpus_alloc=4 slurm_account_jobs_cpus_alloc=32"
                + " gpumon_slurm_account_cpu_share_ratio=0.6"
                + " gpumon_slurm_account_gpu_share_ratio=0.25",
            "slurm_job=42 account=physics node=hpc1",
            "gpumon_slurm_job_node_gpus=4",
            "group=physics pool=fast",
            "gpumon_beegfs_quota_used_bytes=750 gpumon_beegfs_quota_limit_bytes=1000"
                + " gpumon_beegfs_quota_used_ratio=0.75",
            "group=biology pool=fast",
            "gpumon_beegfs_quota_used_bytes=5")
        .forEach((labels, values) -> write("", "instance=new " + labels, values, ago(1), end));
    Map.of("completed", 60, "failed", 120)
        .forEach(
            (state, every) ->
                prometheus.write(
                    "gpumon_slurm_jobs_ended_total",
                    Map.of("state", state, "instance", "old"),
                    ago(30),
                    ago(1.5),
                    second ->
                        (double) (Math.min(1200, second - ago(30).getEpochSecond()) / every)));
  }

  /**
   * GPU 0 passes from one pod to another, then the agent and exporter restart. GPU 1 is idle and
   * has an XID. No honor_labels.
   */
  private void wholeGpus() {
    whole("old", 0.6).write(prometheus, "-1", ago(30), ago(3));
    whole("train", 0.6).write(prometheus, "-2", ago(2.5), ago(1.5));
    whole("train", 0.64).write(prometheus, "-3", ago(1), end);
    // What exporters have been seen to give now and then: spikes, and DCGM's blanks.
    exporter(
        "UUID=GPU-w0 instance=spiky",
        "MEMORY_TEMP=9223372036854775794 SM_CLOCK=2147483632 FB_FREE=140737488355328"
            + " /SM_ACTIVE=2600 RETIRED_DBE=2147483634 PSTATE=-1"
            + " CLOCKS_EVENT_REASONS=9223372036854775792 POWER_VIOLATION=9223372036854775792"
            + " TOTAL_ENERGY_CONSUMPTION=9223372036854775792",
        end,
        end);
    exporter(
        "UUID=GPU-w0 Hostname=whole pod=dcgm-1 exported_pod=old instance=w1",
        VALUES,
        ago(30),
        ago(3));
    exporter(
        "UUID=GPU-w0 Hostname=whole pod=dcgm-1 exported_pod=train instance=w1",
        VALUES,
        ago(2.5),
        ago(1.5));
    exporter(
        "UUID=GPU-w0 hostname=whole pod=dcgm-2 exported_pod=train instance=w2",
        VALUES,
        ago(1),
        end);
    exporter(
        "UUID=GPU-w1 hostname=whole pod=dcgm-2 instance=w2",
        "GPU_UTIL=0 MEM_COPY_UTIL=0 FB_USED=0 POWER_USAGE=60 GPU_TEMP=30 MEMORY_TEMP=0"
            + " CLOCKS_EVENT_REASONS=1",
        ago(30),
        end);
  }

  private FleetNode whole(String pod, double utilization) {
    return new FleetNode("whole", "a")
        .gpu("GPU-w0", 0.8, 40, 70, 300)
        .gpu("GPU-w1", 0, 0, 30, 60)
        .xid(1, 79, ago(10), "/")
        .fault(1, "RepeatOffender", Xid.Action.INSPECT, "GPU 1 has failed 3 times.")
        .pod(pod, Device.whole("GPU-w0"), 1, null, 40, utilization);
  }

  /** An old exporter under honor_labels, which repeats the GPU's figures for each instance. */
  private void mig() {
    new FleetNode("mig", "a")
        .gpu("GPU-m0", Double.NaN, 16, 60, 200)
        .telemetry(
            new Telemetry(
                figures(
                    "MEMORY_TEMPERATURE=62 CLOCK_REASONS=4 POWER_CAP_TIME=0.1 PCIE_TX_SNAPSHOT=11"
                        + " PCIE_RX_SNAPSHOT=12"),
                Map.of(
                    1, figures("INSTANCE_MEMORY_USED=15e9 INSTANCE_MEMORY_FREE=5e9"),
                    2, figures("INSTANCE_MEMORY_USED=1e9 INSTANCE_MEMORY_FREE=19e9"))))
        .pod("slice", new Device("GPU-m0", 1, 0), 0.25, null, 15, Double.NaN)
        .write(prometheus, "", ago(30), end);
    String repeated =
        "POWER_USAGE=200 GPU_TEMP=60 MEMORY_TEMP=62 CLOCK_THROTTLE_REASONS=4 XID_ERRORS=0"
            + " POWER_VIOLATION=9e8/s /PCIE_TX_BYTES=13 ";
    exporter(
        "UUID=GPU-m0 GPU_I_ID=1 Hostname=mig pod=slice namespace=ml",
        repeated + "FB_USED=15360 FB_FREE=5120 /GR_ENGINE_ACTIVE=0.9 /DRAM_ACTIVE=0.5",
        ago(30),
        end);
    exporter(
        "UUID=GPU-m0 GPU_I_ID=2 Hostname=mig pod=dcgm-3 namespace=gpu-operator",
        repeated + "FB_USED=1024 FB_FREE=19456 /GR_ENGINE_ACTIVE=0.1 /DRAM_ACTIVE=0.1",
        ago(30),
        end);
  }

  /** The exporter gives each pod's part beside the total, and the agent is scraped twice. */
  private void timeSlicing() {
    Device gpu = Device.whole("GPU-s0");
    var node =
        new FleetNode("shared", "a")
            .gpu("GPU-s0", 0.64, 16, 65, 250)
            .telemetry(ofCard(HOPPER))
            .pod("a", gpu, 0.25, 0.3, 10, 0.4)
            .pod("b", gpu, 0.25, null, 5, 0.16)
            .process(new Owner.Host("bob", null, null), gpu, 1, 0.08);
    node.xid(0, 31, ago(6), "ml/a")
        .check(HealthSpec.Check.Ecc, CheckOutcome.fail("GPU 0", "errors"))
        .check(HealthSpec.Check.NvLink, CheckOutcome.unknown("GPU 0", "not supported"))
        .check(HealthSpec.Check.PcieLink, CheckOutcome.fail("GPU 0", "narrow"))
        .check(
            HealthSpec.Check.Smart,
            new CheckOutcome("/dev/sda", CheckResult.Result.PASS, "fine", 33, false))
        .check(
            HealthSpec.Check.KernelErrors,
            new CheckOutcome("", CheckResult.Result.FAIL, "errors", 2, false))
        .check(
            HealthSpec.Check.LoggedInUsers,
            new CheckOutcome("", CheckResult.Result.PASS, "fine", 4, false));
    Stream.of("agent", "again").forEach(job -> node.write(prometheus, job, "", ago(30), end));
    exporter(
        "UUID=GPU-s0 hostname=shared",
        "GPU_UTIL=64 MEM_COPY_UTIL=32 FB_USED=16384 POWER_USAGE=250 GPU_TEMP=65 /SM_ACTIVE=0.99"
            + " /PCIE_TX_BYTES=999 /NVLINK_TX_BYTES=999",
        ago(30),
        end);
    exporter(
        "UUID=GPU-s0 hostname=shared pod=a vgpu=0",
        "GPU_UTIL=40 FB_USED=10240 POWER_USAGE=250",
        ago(30),
        end);
    exporter(
        "UUID=GPU-s0 hostname=shared pod=b vgpu=1",
        "GPU_UTIL=16 FB_USED=5120 POWER_USAGE=250",
        ago(30),
        end);
  }

  /** The pod's own cgroup repeats its containers' sum. Pod web has no GPU. */
  private void cadvisor() {
    for (String pod : List.of("train", "web")) {
      for (String container : List.of("main", "side", "")) {
        write(
            "container_",
            "namespace=ml pod=" + pod + " container=" + container,
            "memory_working_set_bytes=1000 spec_memory_limit_bytes=4000"
                + " cpu_usage_seconds_total=0.5/s spec_cpu_quota=200000 spec_cpu_period=100000"
                + " sockets=7 processes=3 fs_usage_bytes=50",
            ago(30),
            end);
      }
      write(
          "container_",
          "namespace=ml interface=eth0 pod=" + pod,
          "network_receive_bytes_total=100/s network_transmit_bytes_total=200/s",
          ago(30),
          end);
    }
  }

  /** node_exporter knows the node by its long name. The node other has no GPU. */
  private void hosts() {
    write("gpumon_", "check=PodsRunning result=fail", "cluster_check=1", ago(30), end);
    for (String host : List.of("whole.example.com", "other")) {
      String instance = "instance=" + host + ":9100";
      write("node_", instance + " nodename=" + host, "uname_info=1", ago(30), end);
      write("node_", instance, "procs_blocked=3", ago(30), end);
      write(
          "node_memory_",
          instance,
          "MemTotal_bytes=1000 MemFree_bytes=100 MemAvailable_bytes=400 Buffers_bytes=10"
              + " Cached_bytes=200 SReclaimable_bytes=50 Shmem_bytes=20 Active_bytes=500"
              + " Inactive_bytes=300 HardwareCorrupted_bytes=4",
          ago(30),
          end);
      Map.of("idle", 0.5, "system", 0.2, "iowait", 0.1)
          .forEach(
              (mode, share) ->
                  Stream.of(0, 1)
                      .forEach(
                          cpu ->
                              write(
                                  "node_",
                                  instance + " cpu=" + cpu + " mode=" + mode,
                                  "cpu_seconds_total=" + share + "/s",
                                  ago(30),
                                  end)));
      Stream.of("eth0", "veth1")
          .forEach(
              device ->
                  write(
                      "node_network_",
                      instance + " device=" + device,
                      "receive_bytes_total=10/s transmit_bytes_total=20/s receive_errs_total=1/s"
                          + " transmit_errs_total=2/s",
                      ago(30),
                      end));
      write(
          "node_infiniband_port_",
          instance + " device=mlx5_0 port=1",
          "data_received_bytes_total=30/s data_transmitted_bytes_total=40/s"
              + " errors_received_total=3/s discards_transmitted_total=4/s",
          ago(30),
          end);
    }
  }

  private static Telemetry ofCard(String values) {
    return new Telemetry(figures(values), Map.of());
  }

  private static Map<Figure, Double> figures(String values) {
    return pairs(values).entrySet().stream()
        .collect(
            toMap(pair -> Figure.valueOf(pair.getKey()), pair -> Double.valueOf(pair.getValue())));
  }

  private void exporter(String labels, String values, Instant from, Instant to) {
    write("DCGM_FI_DEV_", labels, values, from, to);
  }

  /**
   * Labels and values are name=value pairs. A value that ends in /s rises; a name that starts with
   * / is a profiling field.
   */
  void write(String prefix, String labels, String values, Instant from, Instant to) {
    pairs(values)
        .forEach(
            (name, value) -> {
              double number = Double.parseDouble(value.replace("/s", ""));
              prometheus.write(
                  (prefix + name).replace("DEV_/", "PROF_"),
                  pairs(labels),
                  from,
                  to,
                  second ->
                      value.endsWith("/s") ? number * (second - ago(60).getEpochSecond()) : number);
            });
  }

  Instant ago(double minutes) {
    return end.minusSeconds((long) (minutes * 60));
  }

  private static Map<String, String> pairs(String text) {
    return Stream.of(text.strip().split("\\s+", -1))
        .map(pair -> pair.split("=", 2))
        .collect(toMap(pair -> pair[0], pair -> pair[1]));
  }
}
