package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Http;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Scrape;
import dev.gpumon.e2e.harness.Slurm;
import dev.gpumon.e2e.harness.TlsServer;
import dev.gpumon.e2e.standin.GpumonPod;
import dev.gpumon.e2e.standin.Hardware;
import dev.gpumon.e2e.standin.SimulatedNode;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/** The collector, deployed from spec.slurm, against a real Slurm behind a TLS gateway. */
class SlurmTest extends InSandbox {
  private ControlPlane cluster;
  private SimulatedNode node;
  private Probe probe;
  private Slurm slurm;
  private TlsServer gateway;
  private GpumonPod collector;

  @BeforeAll
  void start() throws Exception {
    cluster = ControlPlane.onLoopback();
    node = cluster.own(new SimulatedNode(cluster));
    cluster.kubectl("label", "node", Hardware.NODE, "nvidia.com/gpu.present-");
    probe = new Probe(cluster);
    slurm = new Slurm(cluster.programs);
    gateway =
        cluster.own(
            new TlsServer(
                cluster.programs,
                "127.0.0.1",
                exchange -> Http.pass(exchange, Slurm.REST_ADDRESS)));
    new Chart(cluster, 4).install();
    token(slurm.token(3600));
    probe.spec(
        "{slurm: {url: '"
            + gateway.url
            + "', user: root, interval: 1s, tokenSecretRef: {name: slurm}, caSecretRef: {name:"
            + " slurm}}}");
    collector = node.pod("gpumon-slurm", GpumonPod.class);
  }

  @AfterAll
  void stop() {
    if (cluster != null) {
      cluster.keepLogs("SlurmTest");
      cluster.close();
    }
  }

  @Test
  @Order(1)
  void onAClusterWithNoGpusOurCountsEqualThoseOfSqueueAndSinfo() {
    probe.awaitCondition("SlurmPolled", "True Polled");
    probe.awaitCondition("GpuNodesFound", "False NoGpuNodes");
    assertThat(collector.scrape().values("gpumon_slurm_free_nodes", "kind=gpu"))
        .containsExactly(1.0);
    slurm.submit("true");
    slurm.submit("true");
    slurm.submit("false");
    slurm.submit("sleep 600", "--account=physics", "--gres=gpu:1", "--cpus-per-task=2");
    slurm.submit("sleep 600", "--account=biology", "--array=1-10");

    eventually(
        () -> {
          Scrape ours = collector.scrape();
          Map.of("running", 3, "pending", 8, "completed", 2, "failed", 1)
              .forEach(
                  (state, count) -> {
                    assertThat(
                            slurm
                                .run("squeue", "--noheader", "--array", "--states=" + state)
                                .lines())
                        .hasSize(count);
                    assertThat(ours.values("slurm_jobs_" + state)).containsExactly((double) count);
                  });
          assertThat("%.0f/0/8/12%n".formatted(ours.sum("slurm_jobs_cpus_alloc")))
              .isEqualTo(slurm.run("sinfo", "--noheader", "--format=%C"));
          assertThat(
                  "%.0f/0/%.0f/%.0f%n"
                      .formatted(
                          ours.sum("gpumon_slurm_nodes", "state=up"),
                          ours.sum("gpumon_slurm_nodes", "state=down"),
                          ours.sum("slurm_nodes")))
              .isEqualTo(slurm.run("sinfo", "--noheader", "--format=%F"));
          assertThat(ours.values("gpumon_slurm_jobs_ended_total")).containsExactly(2.0, 1.0);
          assertThat(ours.values("slurm_account_jobs_cpus_alloc", "account=biology"))
              .containsExactly(2.0);
          assertThat(ours.values("slurm_partition_jobs_gpus_alloc", "partition=main"))
              .containsExactly(1.0);
          assertThat(
                  ours.values(
                      "gpumon_slurm_job_gpu_info", "slurm_job=4", "node=" + Hardware.NODE, "gpu=0"))
              .containsExactly(1.0);
          assertThat(ours.values("gpumon_slurm_free_nodes")).containsExactly(0.0, 0.0);
        });
    slurm.run("scontrol", "update", "nodename=" + Hardware.NODE, "state=drain", "reason=test");
    eventually(
        () ->
            assertThat(collector.scrape().values("gpumon_slurm_nodes", "state=down"))
                .containsExactly(3.0));
  }

  @Test
  @Order(2)
  void anExpiredTokenIsAFailedPollUntilTheSecretIsRenewed() {
    token(slurm.token(1));
    probe.awaitCondition("SlurmPolled", "False PollFailed");
    assertThat(collector.scrape().values("gpumon_slurm_source_up")).containsExactly(0.0);
    assertThat(collector.scrape().values("slurm_jobs_pending")).isEmpty();

    token(slurm.token(3600));
    probe.awaitCondition("SlurmPolled", "True Polled");
    assertThat(collector.scrape().values("slurm_jobs_pending")).containsExactly(8.0);
  }

  @Test
  @Order(3)
  void withoutTheCaTheServerIsNotTrusted() {
    Programs.Result result =
        cluster.programs.attempt(
            Programs.gpumon(
                List.of(
                    "slurm",
                    "--once",
                    "--url=" + gateway.url,
                    "--user=root",
                    "--token-file=" + Disk.write(cluster.dir.resolve("token"), slurm.token(60)))),
            "");
    assertThat(result.code()).isEqualTo(4);
    assertThat(result.err()).contains("certification path");
  }

  @Test
  @Order(4)
  void removingSlurmRemovesTheCollector() {
    probe.spec("{}");
    eventually(
        () ->
            assertThat(new Chart(cluster, 4).leftovers())
                .noneMatch(name -> name.contains("slurm")));
    assertThat(probe.refusals()).isEmpty();
  }

  private void token(String token) {
    probe.secret("slurm", Map.of("token", token, "ca.crt", gateway.certificate));
  }
}
