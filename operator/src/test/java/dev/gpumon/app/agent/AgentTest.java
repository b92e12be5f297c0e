package dev.gpumon.app.agent;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.Threads;
import dev.gpumon.base.Timings;
import dev.gpumon.exporter.agent.ExporterWatch;
import dev.gpumon.fleet.StoredNodeReport;
import dev.gpumon.health.agent.Health;
import dev.gpumon.holders.agent.Holders;
import dev.gpumon.illegal.agent.Findings;
import dev.gpumon.jobs.agent.JobRecorder;
import dev.gpumon.node.DriverMaintenance;
import dev.gpumon.node.Inspector;
import dev.gpumon.node.StubApiServer;
import dev.gpumon.node.gpu.GpuSample;
import dev.gpumon.node.gpu.GpuSource;
import dev.gpumon.node.gpu.GuardedSource;
import dev.gpumon.node.pods.PodWatch;
import dev.gpumon.node.proc.HostUsers;
import dev.gpumon.node.proc.ProcFs;
import dev.gpumon.node.proc.ProcessTable;
import dev.gpumon.node.smi.SmiXml;
import dev.gpumon.node.workloads.OwnNode;
import dev.gpumon.node.workloads.SavedWorkloads;
import dev.gpumon.prevention.agent.ExposureReader;
import dev.gpumon.testing.Scene;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** One whole poll, from a saved node to its report and its metrics. */
class AgentTest {
  private final Clock clock = Clock.systemUTC();
  private final AgentMetrics metrics = new AgentMetrics("node");
  private final CompletableFuture<JsonNode> written = new CompletableFuture<>();

  /** Gives one sample, and then ends the agent's loop. */
  private static final class OnePoll implements GpuSource {
    private final GpuSample sample;
    private volatile boolean done;

    OnePoll(GpuSample sample) {
      this.sample = sample;
    }

    @Override
    public String name() {
      return "nvml";
    }

    @Override
    public GpuSample sample() {
      done = true;
      return sample;
    }

    @Override
    public boolean needsRestart() {
      return done;
    }
  }

  @Test
  void aHostProcessReachesTheReportAndTheMetrics(@TempDir Path dir) throws Exception {
    Map<String, Object> files =
        new Scene(dir)
            .spec("{illegalProcesses: {gracePeriod: 0s}}")
            .process(0, Scene.SESSION)
            .files();
    var config =
        new ConfigFile(
            (Path) files.get("--config"), settings -> settings.withInterval(Duration.ofMillis(10)));
    var proc = new ProcFs(dir.resolve("proc"));
    var source = new OnePoll(SmiXml.read((Path) files.get("--nvidia-smi-xml")).sample());
    try (var server = new StubApiServer(this::answer);
        var node = new OwnNode(server.client, "node");
        var pods = new PodWatch(server.client, "node", clock);
        var exporter = new ExporterWatch(pods, clock, Timings.fromSystemProperties());
        var report =
            new ReportWriter(server.client, node, "node", "agent", Duration.ofSeconds(10), clock);
        var inspector =
            new Inspector(
                List.of(new GuardedSource(source, Duration.ofMinutes(1))),
                new ProcessTable(proc, new HostUsers(dir.resolve("etc/passwd"))),
                SavedWorkloads.NONE,
                /* live= */ false,
                process -> true)) {
      assertThat(
              Threads.await(
                  Duration.ofSeconds(30), () -> report.hasSynced() && node.uid().isPresent()))
          .isTrue();
      var agent =
          new Agent(
              new Agent.Features(
                  inspector,
                  new DriverMaintenance(dir),
                  new Findings(inspector::exists),
                  new Holders(false),
                  Health.of(dir, dir.resolve("proc"), null, false)),
              new Agent.ClusterFeatures(
                  node,
                  pods,
                  exporter,
                  new ExposureReader(dir, proc, false),
                  report,
                  new JobRecorder("node", pods::lifeOf, (namespace, name) -> false)),
              config,
              metrics,
              clock,
              Duration.ofSeconds(5));
      assertThat(agent.ready()).isFalse();

      agent.run();

      assertThat(agent.ready()).isTrue();
      NodeStatus status = StoredNodeReport.of("node", written.get(30, TimeUnit.SECONDS)).status();
      assertThat(status.gpus())
          .extracting(NodeStatus.GpuSummary::uuid)
          .containsExactly(Scene.GPU0, Scene.GPU1);
      assertThat(status.illegalProcesses())
          .extracting(IllegalProcess::owner)
          .containsExactly("user ubuntu in session-3.scope");
      assertThat(metrics.collect().stream().flatMap(family -> family.samples.stream()))
          .filteredOn(
              sample ->
                  sample.name.equals("gpumon_illegal_processes")
                      && sample.labelValues.contains("HostProcess"))
          .extracting(sample -> sample.value)
          .containsExactly(1.0);
    }
  }

  private JsonNode answer(StubApiServer.Request request) {
    if (request.method().equals("GET")) {
      return request.path().endsWith("/nodes")
          ? StubApiServer.list("{metadata: {name: node, uid: node-uid}}")
          : StubApiServer.list();
    }
    if (request.path().endsWith("/status")) {
      written.complete(request.body().get("status"));
    }
    ObjectNode answer = request.body().deepCopy();
    answer.withObject("/metadata").put("resourceVersion", "2");
    return answer;
  }
}
