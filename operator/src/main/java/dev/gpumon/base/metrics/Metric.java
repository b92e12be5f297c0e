package dev.gpumon.base.metrics;

import java.util.List;
import java.util.stream.Stream;

/** Every metric family that we export. docs/reference/metrics.md is generated from here. */
public enum Metric {
  SOURCE_UP(
      "gpumon_source_up", Labels.NODE.and("source"), "1 while this input of the agent works."),
  LAST_POLL(
      "gpumon_last_poll_timestamp_seconds",
      Labels.NODE.and("node_pool"),
      "When the agent last looked."),
  POLLS("gpumon_polls_total", Labels.NODE, "How often the agent has looked."),
  ILLEGAL_PROCESSES(
      "gpumon_illegal_processes",
      Labels.NODE.and("reason"),
      "Illegal processes, once for each GPU that they use. Absent while the agent is blind."),
  PROCESSES_OMITTED(
      "gpumon_omitted_processes",
      Labels.NODE,
      "Processes past the node's limit, which have no series of their own."),

  GPU_INFO(
      "gpumon_gpu_info",
      Labels.GPU.and("vendor", "model", "driver_version", "node_pool", "partitioned"),
      "1 for each GPU, also while its driver is released."),
  GPU_UTILIZATION(
      "gpumon_gpu_utilization_ratio", Labels.GPU, "Share of time with a kernel running."),
  GPU_COPY(
      "gpumon_gpu_memory_copy_utilization_ratio",
      Labels.GPU,
      "Share of time spent reading or writing memory."),
  GPU_ENCODER("gpumon_gpu_encoder_utilization_ratio", Labels.GPU, "Encoder utilization."),
  GPU_DECODER("gpumon_gpu_decoder_utilization_ratio", Labels.GPU, "Decoder utilization."),
  GPU_MEMORY_TOTAL("gpumon_gpu_memory_total_bytes", Labels.GPU, "Memory installed."),
  GPU_MEMORY_USED("gpumon_gpu_memory_used_bytes", Labels.GPU, "Memory in use."),
  GPU_MEMORY_UNEXPLAINED(
      "gpumon_gpu_memory_unexplained_bytes",
      Labels.GPU,
      "Memory in use that no listed process accounts for."),
  GPU_TEMPERATURE("gpumon_gpu_temperature_celsius", Labels.GPU, "Temperature."),
  GPU_POWER("gpumon_gpu_power_watts", Labels.GPU, "Power draw."),
  GPU_POWER_LIMIT("gpumon_gpu_power_limit_watts", Labels.GPU, "The power limit in force."),
  GPU_SLOWDOWN(
      "gpumon_gpu_slowdown_temperature_celsius",
      Labels.GPU,
      "The temperature at which it slows down."),
  GPU_BOARD(
      "gpumon_gpu_board_info",
      Labels.GPU.and("serial", "part_number", "vbios"),
      "1 for each GPU whose driver names its board."),
  GPU_MEMORY_FREE(
      "gpumon_gpu_memory_free_bytes", Labels.GPU, "Memory that is neither used nor reserved."),
  GPU_MEMORY_RESERVED(
      "gpumon_gpu_memory_reserved_bytes", Labels.GPU, "Memory that the driver keeps for itself."),
  GPU_BAR1_USED(
      "gpumon_gpu_bar1_used_bytes",
      Labels.GPU,
      "Memory mapped for direct access by the CPU or other devices."),
  GPU_BAR1_TOTAL("gpumon_gpu_bar1_total_bytes", Labels.GPU, "How much memory can be mapped so."),
  GPU_MEMORY_TEMPERATURE(
      "gpumon_gpu_memory_temperature_celsius", Labels.GPU, "The memory's temperature."),
  GPU_FAN(
      "gpumon_gpu_fan_speed_ratio", Labels.GPU, "The fan's speed, as a share of its top speed."),
  GPU_ENERGY(
      "gpumon_gpu_board_energy_joules_total",
      Labels.GPU,
      "The card's energy since the driver was loaded."),
  GPU_SM_CLOCK(
      "gpumon_gpu_sm_clock_hertz", Labels.GPU, "The clock of the SMs, the GPU's processors."),
  GPU_MEMORY_CLOCK("gpumon_gpu_memory_clock_hertz", Labels.GPU, "The memory's clock."),
  GPU_VIDEO_CLOCK(
      "gpumon_gpu_video_clock_hertz", Labels.GPU, "The clock of the video encoder and decoder."),
  GPU_APP_SM_CLOCK(
      "gpumon_gpu_application_sm_clock_hertz",
      Labels.GPU,
      "The SM clock that jobs are meant to run at."),
  GPU_APP_MEMORY_CLOCK(
      "gpumon_gpu_application_memory_clock_hertz",
      Labels.GPU,
      "The memory clock that jobs are meant to run at."),
  GPU_PERFORMANCE_STATE(
      "gpumon_gpu_performance_state", Labels.GPU, "From 0, the fastest, to 15, the slowest."),
  GPU_THROTTLED(
      "gpumon_gpu_throttled",
      Labels.GPU.and("reason"),
      "1 while the clocks are held down for this reason, else 0: power_cap, hw_slowdown,"
          + " sync_boost, sw_thermal, hw_thermal or power_brake."),
  GPU_CLOCK_REASONS(
      "gpumon_gpu_clock_event_reasons",
      Labels.GPU,
      "The driver's bit mask of the reasons for its clocks. It has harmless ones too, such as 1 for"
          + " idle."),
  GPU_THROTTLED_SECONDS(
      "gpumon_gpu_throttled_seconds_total",
      Labels.GPU.and("reason"),
      "Time for which the clocks were held down: power_cap, thermal, sync_boost, board_limit,"
          + " low_utilization or reliability, and on newer drivers also sw_thermal, hw_thermal and"
          + " power_brake. The reasons overlap."),
  GPU_ECC_ERRORS(
      "gpumon_gpu_ecc_errors_total",
      Labels.GPU.and("kind"),
      "Memory errors since the driver was loaded: correctable or uncorrectable."),
  GPU_RETIRED_PAGES(
      "gpumon_gpu_retired_pages",
      Labels.GPU.and("kind"),
      "Memory pages given up after correctable or uncorrectable errors, before Ampere."),
  GPU_REMAPPED_ROWS(
      "gpumon_gpu_remapped_rows",
      Labels.GPU.and("kind"),
      "Memory rows replaced by spares after correctable or uncorrectable errors."),
  GPU_REMAP_FAILED(
      "gpumon_gpu_row_remap_failed", Labels.GPU, "1 if a bad row could not be remapped, else 0."),
  GPU_PCIE_REPLAYS(
      "gpumon_gpu_pcie_replays_total", Labels.GPU, "PCIe packets that were sent again."),
  GPU_PCIE_TX(
      "gpumon_gpu_pcie_transmit_bytes_per_second",
      Labels.GPU.and("method"),
      "PCIe traffic from the GPU. The method is mean with GPM, and else snapshot, which covers only"
          + " 20 ms."),
  GPU_PCIE_RX(
      "gpumon_gpu_pcie_receive_bytes_per_second",
      Labels.GPU.and("method"),
      "PCIe traffic to the GPU, by the same methods."),
  GPU_NVLINK_TX(
      "gpumon_gpu_nvlink_transmit_bytes_per_second", Labels.GPU, "Traffic sent over all NVLinks."),
  GPU_NVLINK_RX(
      "gpumon_gpu_nvlink_receive_bytes_per_second",
      Labels.GPU,
      "Traffic received over all NVLinks."),
  GPU_ENGINE_ACTIVE(
      "gpumon_gpu_engine_active_ratio",
      Labels.DEVICE,
      "Share of time with the graphics or compute engine at work. This and the next seven need GPM,"
          + " and are of each instance under MIG."),
  GPU_SM_ACTIVE(
      "gpumon_gpu_sm_active_ratio",
      Labels.DEVICE,
      "Share of time that an SM has work, averaged over the SMs."),
  GPU_SM_OCCUPANCY(
      "gpumon_gpu_sm_occupancy_ratio",
      Labels.DEVICE,
      "Warps on an SM, as a share of the most that it can hold."),
  GPU_TENSOR_ACTIVE(
      "gpumon_gpu_tensor_active_ratio",
      Labels.DEVICE,
      "Share of cycles with the tensor cores at work."),
  GPU_DRAM_ACTIVE(
      "gpumon_gpu_dram_active_ratio", Labels.DEVICE, "Share of the memory's bandwidth in use."),
  GPU_FP64_ACTIVE(
      "gpumon_gpu_fp64_active_ratio",
      Labels.DEVICE,
      "Share of cycles with the double-precision pipes at work."),
  GPU_FP32_ACTIVE(
      "gpumon_gpu_fp32_active_ratio",
      Labels.DEVICE,
      "Share of cycles with the single-precision pipes at work."),
  GPU_FP16_ACTIVE(
      "gpumon_gpu_fp16_active_ratio",
      Labels.DEVICE,
      "Share of cycles with the half-precision pipes at work."),
  INSTANCE_MEMORY_USED(
      "gpumon_gpu_instance_memory_used_bytes", Labels.DEVICE, "Memory in use on a MIG instance."),
  INSTANCE_MEMORY_FREE(
      "gpumon_gpu_instance_memory_free_bytes",
      Labels.DEVICE,
      "Memory that is free on a MIG instance."),
  GPU_MODE(
      "gpumon_gpu_mode",
      Labels.GPU.and("mode"),
      "1 for the way that the GPU is handed out: Exclusive, Share or None."),
  GPU_ALLOCATED(
      "gpumon_gpu_allocated_ratio",
      Labels.GPU,
      "How much of the GPU is granted. The sum over GPUs is the number allocated."),
  GPU_MEMORY_ALLOCATED("gpumon_gpu_memory_allocated_bytes", Labels.GPU, "Memory granted."),
  GPU_COMPUTE_ALLOCATED(
      "gpumon_gpu_compute_allocated_ratio",
      Labels.GPU,
      "Compute granted. Present only where a container asked for a share of it."),

  CONTAINER_ALLOCATED(
      "gpumon_container_gpu_allocated_ratio",
      Labels.CONTAINER.and("mode"),
      "How much of the GPU the container holds."),
  CONTAINER_MEMORY_ALLOCATED(
      "gpumon_container_memory_allocated_bytes",
      Labels.CONTAINER,
      "GPU memory that it asked for, else its share of the GPU's."),
  CONTAINER_COMPUTE_ALLOCATED(
      "gpumon_container_compute_allocated_ratio",
      Labels.CONTAINER,
      "The share of compute that it asked for, if any."),
  CONTAINER_MEMORY_USED(
      "gpumon_container_memory_used_bytes", Labels.CONTAINER, "GPU memory that its processes use."),
  CONTAINER_SM(
      "gpumon_container_sm_utilization_ratio",
      Labels.CONTAINER,
      "SM utilization by its processes."),
  CONTAINER_COPY(
      "gpumon_container_memory_copy_utilization_ratio",
      Labels.CONTAINER,
      "Memory copy utilization by its processes."),
  CONTAINER_ENCODER(
      "gpumon_container_encoder_utilization_ratio",
      Labels.CONTAINER,
      "Encoder utilization by its processes."),
  CONTAINER_DECODER(
      "gpumon_container_decoder_utilization_ratio",
      Labels.CONTAINER,
      "Decoder utilization by its processes."),

  PROCESS_INFO(
      "gpumon_process_info",
      Labels.PROCESS.and("name", "type", "owner", "slurm_job", "mode", "verdict", "reason"),
      "1 for each process on each GPU."),
  PROCESS_MEMORY_USED(
      "gpumon_process_memory_used_bytes", Labels.PROCESS, "GPU memory that it uses."),
  PROCESS_SM("gpumon_process_sm_utilization_ratio", Labels.PROCESS, "Its SM utilization."),
  PROCESS_COPY(
      "gpumon_process_memory_copy_utilization_ratio",
      Labels.PROCESS,
      "Its memory copy utilization."),
  PROCESS_ENCODER(
      "gpumon_process_encoder_utilization_ratio", Labels.PROCESS, "Its encoder utilization."),
  PROCESS_DECODER(
      "gpumon_process_decoder_utilization_ratio", Labels.PROCESS, "Its decoder utilization."),

  HOLDER_ALLOCATED(
      "gpumon_holder_allocated_ratio",
      Labels.HOLDER,
      "How much of the card a pod or a Slurm job holds. A card's shares never add up to more than"
          + " 1."),
  HOLDER_UTILIZATION(
      "gpumon_holder_utilization_ratio",
      Labels.HOLDER,
      "How much of its share the holder's own processes use."),
  GPU_SECONDS(
      "gpumon_gpu_seconds_total",
      Labels.USAGE.and("state"),
      "GPU time that was used, underused, idle, unmeasured, unallocated or unavailable. A share"
          + " counts as its part of a card. A pause is counted when it ends or turns idle."),
  ILLEGAL_SECONDS(
      "gpumon_illegal_gpu_seconds_total",
      Labels.USAGE.and("reason"),
      "Time for which an owner had an illegal process on a GPU, once for each GPU."),
  ENERGY(
      "gpumon_gpu_energy_joules_total",
      Labels.USAGE,
      "The cards' energy, split by the shares held. What was unallocated has no namespace."),
  EXPORTER_STATE(
      "gpumon_exporter_state",
      Labels.NODE.and("state"),
      "1 for what the agent gets from the node's dcgm-exporter: serving, starting, failing, down or"
          + " not_verified."),
  VISIBLE_DEVICES_EXPOSURE(
      "gpumon_visible_devices_grants",
      Labels.NODE.and("to", "file"),
      "1 for whom NVIDIA_VISIBLE_DEVICES alone gets a GPU: AnyPod, RuntimeClass, Privileged, Never"
          + " or Unknown."),
  BUILD(
      "gpumon_build_info",
      Labels.NONE.and("component", "version"),
      "1 for the release of each operator, agent and Slurm collector."),
  MAINTENANCE(
      "gpumon_maintenance", Labels.NODE, "1 while the node is under driver or MIG maintenance."),
  HEALTH_CHECK(
      "gpumon_health_check",
      Labels.NODE.and("check", "target", "result", "reason"),
      "1 for each check's result: pass, fail or unknown."),
  XIDS("gpumon_xid_errors_total", Labels.XID, "XIDs and SXids in the kernel log."),
  LAST_XID(
      "gpumon_xid_last_timestamp_seconds",
      Labels.XID.and("gpu", "meaning", "pod_namespace", "pod_name"),
      "When the last one was, for each pod that was on the GPU then."),
  GPU_FAULT(
      "gpumon_gpu_fault",
      Labels.XID.and("gpu", "meaning"),
      "1 for each fault that needs a reset, a reboot or a new card, for as long as it stands. Its"
          + " kind is the cause."),
  KERNEL_ERRORS(
      "gpumon_kernel_errors",
      Labels.NODE,
      "Errors in the kernel log within the window, up to 1,000."),
  DISK_TEMPERATURE("gpumon_disk_temperature_celsius", Labels.NODE.and("disk"), "From SMART."),
  LOGGED_IN_USERS("gpumon_logged_in_users", Labels.NODE, "Distinct users with a session."),
  CLUSTER_CHECK(
      "gpumon_cluster_check",
      Labels.NONE.and("check", "result"),
      "1 for each cluster check's result."),
  PART_UP(
      "gpumon_part_up",
      Labels.NONE.and("part"),
      "1 while a part of the operator works, such as exporter, ledger, jobs or status. At 0, what"
          + " it would say has no series."),
  // Users may add labels named team and currency when they forward, so these have other names.
  CAPACITY(
      "gpumon_capacity_gpus",
      Labels.NONE.and("model", "state"),
      "GPUs as the scheduler counts them, by whether they are working, idle, free, stranded or"
          + " unavailable."),
  WAITING(
      "gpumon_waiting_gpus",
      Labels.NONE.and("model"),
      "GPUs that pods wait for. The model is any where several would do."),
  WAITING_PODS("gpumon_waiting_pods", Labels.NONE.and("model"), "Pods that wait for GPUs."),
  WAITING_BEHIND_IDLE(
      "gpumon_waiting_behind_idle_pods",
      Labels.NONE.and("model"),
      "Waiting pods that would fit if idle pods released their GPUs."),
  LONGEST_WAIT(
      "gpumon_longest_wait_seconds",
      Labels.NONE.and("model"),
      "The longest wait when the pods were last listed; 0 if none waits."),
  NAMESPACE_TEAM(
      "gpumon_namespace_team_info",
      Labels.NONE.and("pod_namespace", "billing_team"),
      "1 for each namespace that holds or misuses a GPU. Alerts get their label team from it."),
  TEAM_HOURS(
      "gpumon_team_month_gpu_hours",
      Labels.NONE.and("billing_team"),
      "The team's allocated GPU hours in this month so far, from the ledger."),
  TEAM_COST(
      "gpumon_team_month_cost",
      Labels.NONE.and("billing_team", "billing_currency"),
      "The team's cost in this month so far. Absent if no hour has a price."),
  TEAM_UNPRICED_HOURS(
      "gpumon_team_month_unpriced_gpu_hours",
      Labels.NONE.and("billing_team"),
      "The team's hours in this month that have no price."),
  RECENT_INCIDENTS(
      "gpumon_recent_incidents",
      Labels.NONE,
      "Incidents of all cards and nodes in the last 30 days."),
  REPEAT_OFFENDER(
      "gpumon_repeat_offender_incidents",
      Labels.NODE.and("UUID"),
      "The incidents in the last 30 days of each repeat offender, up to 500, with the node of its"
          + " last one. A node's own have no UUID."),
  STALLED("gpumon_stalled", Labels.NONE.and("reason"), "1 while the resource is Stalled."),
  CORDONS(
      "gpumon_cordons",
      Labels.NONE.and("state"),
      "Nodes that we have cordoned, and those that maxCordoned has held_back."),
  SILENT_NODES(
      "gpumon_silent_nodes",
      Labels.NONE,
      "GPU nodes with no Ready agent, except those under maintenance."),
  NODES(
      "gpumon_nodes",
      Labels.NONE.and("coverage"),
      "GPU nodes by how much of them is seen: full, partial or none."),
  EXPORTER_PODS(
      "gpumon_exporter_pods",
      Labels.NONE.and("state"),
      "dcgm-exporter pods: desired, and updated (Ready on the current metrics)."),
  RECONCILES(
      "gpumon_reconciles_total", Labels.NONE.and("result"), "Reconciles, by success or error."),
  RECONCILE_SECONDS(
      "gpumon_reconcile_duration_seconds",
      Labels.NONE,
      "Histogram of the time that a reconcile takes."),
  WRITES(
      "gpumon_api_writes_total",
      Labels.NONE,
      "Objects that the operator wrote or deleted, its status and Events included."),
  SLURM_SOURCE_UP(
      "gpumon_slurm_source_up",
      Labels.NONE.and("source"),
      "1 if the last poll of slurmrestd, or of beegfs, succeeded."),
  SLURM_RUNNING("slurm_jobs_running", Labels.NONE, "Running jobs."),
  SLURM_PENDING(
      "slurm_jobs_pending", Labels.NONE, "Pending jobs, with each task of an array counted."),
  SLURM_COMPLETED("slurm_jobs_completed", Labels.NONE, "Completed jobs that Slurm still lists."),
  SLURM_FAILED("slurm_jobs_failed", Labels.NONE, "Failed jobs that Slurm still lists."),
  SLURM_ENDED(
      "gpumon_slurm_jobs_ended_total",
      Labels.NONE.and("state"),
      "Jobs that have ended since the collector started."),
  SLURM_CPUS("slurm_jobs_cpus_alloc", Labels.NONE, "CPUs of running jobs."),
  SLURM_GPUS("slurm_jobs_gpus_alloc", Labels.NONE, "GPUs of running jobs."),
  SLURM_PARTITION_CPUS(
      "slurm_partition_jobs_cpus_alloc", Labels.NONE.and("partition"), "CPUs of running jobs."),
  SLURM_PARTITION_GPUS(
      "slurm_partition_jobs_gpus_alloc", Labels.NONE.and("partition"), "GPUs of running jobs."),
  SLURM_ACCOUNT_CPUS(
      "slurm_account_jobs_cpus_alloc", Labels.NONE.and("account"), "CPUs of running jobs."),
  SLURM_ACCOUNT_GPUS(
      "slurm_account_jobs_gpus_alloc", Labels.NONE.and("account"), "GPUs of running jobs."),
  SLURM_NODES("slurm_nodes", Labels.NONE, "Slurm nodes."),
  SLURM_NODE_STATES("gpumon_slurm_nodes", Labels.NONE.and("state"), "Nodes that are up, and down."),
  SLURM_FREE_NODES(
      "gpumon_slurm_free_nodes",
      Labels.NONE.and("kind"),
      "Idle nodes without GPUs (cpu) and with them (gpu)."),
  SLURM_CPUS_UP("gpumon_slurm_cpus_up", Labels.NONE, "CPUs of the nodes that are up."),
  SLURM_GPUS_UP("gpumon_slurm_gpus_up", Labels.NONE, "GPUs of the nodes that are up."),
  SLURM_NODE_GPUS(
      "slurm_node_gpus_alloc",
      Labels.NONE.and("node"),
      "Allocated GPUs of each node that has GPUs."),
  SLURM_CPU_SHARE(
      "gpumon_slurm_account_cpu_share_ratio",
      Labels.NONE.and("account"),
      "Slurm's effective usage."),
  SLURM_GPU_SHARE(
      "gpumon_slurm_account_gpu_share_ratio",
      Labels.NONE.and("account"),
      "Its part of all recorded GPU use."),
  SLURM_JOB_NODE(
      "gpumon_slurm_job_node_gpus",
      Labels.NONE.and("slurm_job", "account", "node"),
      "A running job's GPUs on each of its nodes."),
  SLURM_JOB_GPU(
      "gpumon_slurm_job_gpu_info",
      Labels.NONE.and("slurm_job", "node", "gpu"),
      "1 for each GPU of a running job, by Slurm's index."),
  SLURM_OMITTED(
      "gpumon_slurm_omitted_job_nodes",
      Labels.NONE,
      "Pairs of job and node past the limit, which have no series."),
  QUOTA_USED(
      "gpumon_beegfs_quota_used_bytes",
      Labels.NONE.and("group", "pool"),
      "Space that the group uses."),
  QUOTA_LIMIT(
      "gpumon_beegfs_quota_limit_bytes",
      Labels.NONE.and("group", "pool"),
      "Its limit. Absent where it has none."),
  QUOTA_RATIO(
      "gpumon_beegfs_quota_used_ratio",
      Labels.NONE.and("group", "pool"),
      "Its use against its limit."),
  QUOTA_TIME(
      "gpumon_beegfs_quota_timestamp_seconds",
      Labels.NONE,
      "When the quotas were read from BeeGFS."),
  QUOTA_STALE(
      "gpumon_beegfs_quota_stale", Labels.NONE, "1 if that is longer ago than --beegfs-max-age.");

  @SuppressWarnings("Immutable") // Its list is made unmodifiable.
  private final Labels labels;

  private final String id;
  private final String help;

  Metric(String id, Labels labels, String help) {
    this.id = id;
    this.labels = labels;
    this.help = help;
  }

  public String id() {
    return id;
  }

  public List<String> labels() {
    return labels.names();
  }

  public String help() {
    return help;
  }

  /**
   * The names of a metric's labels. They avoid pod, namespace and container, which a scrape
   * configuration would rename.
   */
  private record Labels(List<String> names) {
    static final Labels NONE = new Labels(List.of());
    static final Labels NODE = NONE.and("node");
    static final Labels GPU = NODE.and("UUID", "gpu");
    static final Labels DEVICE = GPU.and("GPU_I_ID");
    static final Labels USAGE = NODE.and("model", "pod_namespace");
    static final Labels XID = NODE.and("UUID", "pci_address", "kind", "xid", "action");
    static final Labels IN_POD = DEVICE.and("pod_namespace", "pod_name", "container_name");
    static final Labels HOLDER = DEVICE.and("pod_namespace", "pod_name", "workload");
    static final Labels CONTAINER = IN_POD.and("workload_kind", "workload_name");
    static final Labels PROCESS = IN_POD.and("pid");

    Labels and(String... more) {
      return new Labels(Stream.concat(names.stream(), Stream.of(more)).toList());
    }
  }
}
