package dev.gpumon.slurm.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.gpumon.testing.CommandRun;
import dev.gpumon.testing.Reference;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The collector against a scripted slurmrestd. The replies for shares are made up: no capture of
 * one was found.
 */
class SlurmCommandTest {
  private record Reply(int code, String body) {}

  private final Map<String, Reply> replies = new ConcurrentHashMap<>();
  private final List<String> tokens = new CopyOnWriteArrayList<>();
  private volatile String version = "v0.0.44";
  private HttpServer server;
  @TempDir Path dir;

  @BeforeEach
  void start() throws IOException {
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext(
        "/",
        exchange -> {
          tokens.add(exchange.getRequestHeaders().getFirst("X-SLURM-USER-TOKEN"));
          Reply reply =
              replies.getOrDefault(
                  exchange.getRequestURI().getPath().replace("/slurm/" + version + "/", ""),
                  new Reply(404, "Unable find requested URL"));
          if (reply.code() > 0) {
            exchange.sendResponseHeaders(reply.code(), 0);
            exchange.getResponseBody().write(reply.body().getBytes(UTF_8));
            exchange.close();
          }
        });
    server.start();
    serve("ping", "{}");
    serve("jobs", "{'jobs': []}");
    serve("nodes", "{'nodes': []}");
    Files.writeString(dir.resolve("token"), "a.b.c");
  }

  @AfterEach
  void stop() {
    server.stop(0);
  }

  /** The figures are running, pending, completed and failed jobs, and then CPUs and GPUs. */
  @ParameterizedTest
  @CsvSource({
    "v0.0.38-22.05/jobs, 2 0 1 0 4 0",
    "v0.0.41-24.05/jobs, 3 1 8 1 193 0",
    "v0.0.42-24.11/jobs, 7 2 3 1 236 0",
    "v0.0.44-25.11/jobs, 4 1 7 1 7 0",
    "v0.0.44-25.11/job-completed, 0 0 1 0 0 0",
    "v0.0.44-25.11/job-failed, 0 0 0 1 0 0",
    "v0.0.44-25.11/job-gpus-multi-nodes, 1 0 0 0 2 8",
    "v0.0.44-25.11/job-gpus-multi-types, 1 0 0 0 1 1",
    "v0.0.44-25.11/job-gpus-pending, 0 1 0 0 0 0",
    "v0.0.44-25.11/job-gpus-running, 1 0 0 0 1 4"
  })
  void realJobsAreCounted(String file, String expected) throws IOException {
    capture("jobs", file, 200);
    assertThat(
            values(
                "slurm_jobs_",
                "running",
                "pending",
                "completed",
                "failed",
                "cpus_alloc",
                "gpus_alloc"))
        .isEqualTo(expected);
  }

  /** The figures are nodes up, nodes down, free CPU nodes, free GPU nodes, and GPUs. */
  @ParameterizedTest
  @CsvSource({
    "v0.0.38-22.05/nodes, 1 2 0 0 0", "v0.0.41-24.05/nodes, 100 0 100 0 0",
        "v0.0.42-24.11/nodes, 4 2 2 1 12", "v0.0.44-25.11/nodes, 6 2 0 4 16",
    "v0.0.44-25.11/node-down, 0 1 0 0 0", "v0.0.44-25.11/node-drain, 0 1 0 0 0",
        "v0.0.44-25.11/node-draining, 0 1 0 0 0", "v0.0.44-25.11/node-planned, 1 0 0 0 4",
    "v0.0.44-25.11/node-with-gpus-mixed, 1 0 0 0 4",
        "v0.0.44-25.11/node-with-gpus-model-allocated, 1 0 0 0 4"
  })
  void realNodesAreCounted(String file, String expected) throws IOException {
    capture("nodes", file, 200);
    assertThat(
            values(
                "gpumon_slurm_",
                "nodes{state=\"up\",}",
                "nodes{state=\"down\",}",
                "free_nodes{kind=\"cpu\",}",
                "free_nodes{kind=\"gpu\",}",
                "gpus_up"))
        .isEqualTo(expected);
  }

  @Test
  void aRealReplyOfAnyOtherKindIsNoEmptyQueue() throws IOException {
    try (Stream<Path> files = Files.walk(Reference.file("data/slurm"))) {
      assertThat(
              files.filter(
                  file ->
                      file.getFileName().toString().matches("(ping|diag|partitions|error).*json")))
          .hasSize(9)
          .allSatisfy(
              file -> {
                replies.put("jobs", new Reply(200, Files.readString(file)));
                assertFailed("jobs");
              });
    }
    capture("jobs", "v0.0.44-25.11/error-expired-token-http511", 511);
    assertFailed("is the token expired?");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          401 | Authentication failure                        | HTTP 401
          302 | {}                                            | HTTP 302
          200 | {"jobs": [], "errors": [{"error": "No way"}]} | No way
          200 | {"jobs": [{"job_state": "RUNNING"},           | cut short
          200 | {"jobs": [{"account": {"name": "a"}}]}        | account has an unexpected value
          200 | <html>                                        | not JSON
          0   | silence                                       | within 0.5 s
          """)
  void aBadReplyIsAFailedPoll(int code, String body, String error) {
    replies.put("jobs", new Reply(code, body));
    assertFailed(error, "--timeout=" + (code == 0 ? "500ms" : "1m"));
  }

  @ParameterizedTest
  @CsvSource({"v0.0.37, 4", "v0.0.38, 0", "v0.0.39, 0", "v0.0.45, 0"})
  void theVersionIsFoundByProbing(String served, int code) {
    version = served;
    assertThat(poll().code()).isEqualTo(code);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "'DOWN'",
        "'drained'",
        "'draining'",
        "'fail'",
        "'failing'",
        "'future'",
        "'inval'",
        "'maint'",
        "'unknown'",
        "'idle*'",
        "['IDLE', 'POWERED_DOWN']",
        "['IDLE', 'POWERING_DOWN']",
        "['MIXED', 'NOT_RESPONDING']",
        "['IDLE', 'MAINTENANCE']",
        "['IDLE', 'INVALID_REG']"
      })
  void theseNodesAreDown(String state) {
    serve("nodes", "{'nodes': [{'state': " + state + "}]}");
    assertThat(values("gpumon_slurm_", "nodes{state=\"down\",}", "free_nodes{kind=\"cpu\",}"))
        .isEqualTo("1 0");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {"412-9999|9588", "1-9:2,20%3|6", "7|1", "0x0F1|5"})
  void theTasksOfAPendingArrayAreCounted(String tasks, String expected) {
    serve("jobs", "{'jobs': [{'job_state': ['PENDING'], 'array_task_string': '" + tasks + "'}]}");
    assertThat(values("slurm_jobs_", "pending")).isEqualTo(expected);
  }

  @Test
  void jobsArePlacedOnTheirNodesWithGpuJobsFirstUpToTheLimit() {
    serve(
        "jobs",
        "{'jobs': [{'job_id': 1, 'job_state': 'RUNNING', 'account': 'a', 'nodes': 'c[0001-2000]'},"
            + " {'job_id': 2, 'job_state': 'RUNNING', 'account': 'b\\\"\\n"
            + "', 'nodes': 'g[09-10]', 'gres_detail': ['gpu:1g.10gb:3(IDX:0-1,5)',"
            + " 'gpu:1(IDX:7)']}]}");
    String out = poll().out();
    assertThat(out.lines().filter(line -> line.startsWith("gpumon_slurm_job_node_gpus")))
        .hasSize(2000)
        .anyMatch(line -> line.endsWith("node=\"g09\",} 3.0"));
    assertThat(out)
        .contains(
            "gpumon_slurm_omitted_job_nodes 2.0",
            "node=\"g09\",gpu=\"5\",} 1.0",
            "node=\"g10\",gpu=\"7\",} 1.0",
            "slurm_jobs_gpus_alloc 4.0");
    assertThat(out.lines()).allMatch(line -> line.matches("#.*|\\w+(\\{.*})? \\S+"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"%s", "{'set': true, 'infinite': false, 'number': %s}"})
  void sharesAreReadBareOrWrappedAndDespiteInf(String number) {
    String share =
        "{'name': '%s', 'parent': '%s', 'type': ['%s'], 'effective_usage': "
            + number
            + ", 'fairshare': {'level': %s}, 'tres': {'usage': [{'name': 'gres/gpu', 'value':"
            + " %s}]}}";
    serve(
        "shares",
        "{'shares': {'shares': ["
            + String.join(
                ",",
                share.formatted("root", "", "ASSOCIATION", 1, 1, 40),
                share.formatted("a", "root", "ASSOCIATION", 0.6, "inf", 10),
                share.formatted("b", "root", "ASSOCIATION", 0.4, "Infinity", 30),
                share.formatted("user1", "b", "USER", 0.4, 1, 30))
            + "]}}");
    assertThat(poll().out().lines().filter(line -> line.startsWith("gpumon_slurm_account")))
        .containsExactlyInAnyOrder(
            "gpumon_slurm_account_cpu_share_ratio{account=\"a\",} 0.6",
                "gpumon_slurm_account_cpu_share_ratio{account=\"b\",} 0.4",
            "gpumon_slurm_account_gpu_share_ratio{account=\"a\",} 0.25",
                "gpumon_slurm_account_gpu_share_ratio{account=\"b\",} 0.75");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          500 | {"errors": [{"error": "slurmdbd is away"}]}                                | slurmdbd is away
          200 | {"shares": {"shares": [{"name": "a", "effective_usage": 1}, {"na            | cut short
          """)
  void aFailureOfSharesIsNamedAndTheJobsAreStillServed(int code, String body, String cause) {
    replies.put("shares", new Reply(code, body));
    CommandRun run = poll();
    assertThat(run.err()).hasLineCount(1).contains("shares", cause);
    assertThat(run.out()).contains("slurm_jobs_running 0.0").doesNotContain("share_ratio");
  }

  @Test
  void noAccountingIsNoErrorAndANameMayLookLikeABareWord() {
    serve("shares", "{'shares': {'shares': []}, 'warnings': [{'description': 'no accounting'}]}");
    assertThat(poll().err()).isEmpty();
    serve(
        "shares",
        "{'shares': {'shares': [{'name': 'a\\': inf,', 'level': -nan, 'effective_usage': 5e-1}]}}");
    assertThat(poll().out()).contains("{account=\"a\\\": inf,\",} 0.5");
  }

  @Test
  void aCutListOfTasksIsCountedBySlurmItself() {
    serve(
        "jobs",
        "{'jobs': [{'job_state': ['PENDING'], 'array_task_string':"
            + " '1000-1008,1010-1018,10...%5'}]}");
    CommandRun withoutDiag = poll();
    assertThat(withoutDiag.out()).doesNotContain("slurm_jobs_pending");
    assertThat(withoutDiag.err()).contains("pending jobs are not counted", "HTTP 404 for diag");
    serve("diag", "{'statistics': {'jobs_pending': 1800}}");
    assertThat(values("slurm_jobs_", "pending")).isEqualTo("1800");
  }

  @Test
  void gresThatDoesNotParseHasNoSeriesAndIsNamed() {
    serve(
        "nodes",
        "{'nodes': [{'name': 'used', 'state': 'MIXED', 'gres': 'gpu:4', 'gres_used': 'gpu:a10:x'},"
            + " {'name': 'idle', 'state': 'IDLE', 'gres': 'gpu:a10:x'}, {'name': 'fine', 'state':"
            + " 'MIXED', 'gres': 'gpu:2,shard:8,tmpdisk:1T', 'gres_used':"
            + " 'gpu:(null):0(IDX:N/A)'}]}");
    serve(
        "jobs",
        "{'jobs': [{'job_id': 1, 'job_state': 'RUNNING', 'nodes': 'used', 'gres_detail':"
            + " ['gpu:a10:x']}, {'job_id': 2, 'job_state': 'RUNNING', 'nodes': 'fine',"
            + " 'gres_detail': ['shard:2(IDX:1)']}]}");
    CommandRun run = poll();
    assertThat(run.err())
        .hasLineCount(3)
        .contains("node used", "node idle", "job 1", "'gpu:a10:x'");
    assertThat(run.out())
        .contains(
            "slurm_node_gpus_alloc{node=\"fine\",} 0.0",
            "slurm_job=\"2\",account=\"\",node=\"fine\",} 0.5",
            "slurm_jobs_running 2.0",
            "source=\"slurmrestd\",} 1.0")
        .doesNotContain(
            "node=\"used\"",
            "gpumon_slurm_free_nodes",
            "gpumon_slurm_gpus_up",
            "\nslurm_jobs_gpus_alloc");
  }

  @Test
  void theTokenMayBeSavedAsScontrolPrintsItAndIsNeverShown() throws IOException {
    Files.writeString(dir.resolve("token"), "\uFEFFSLURM_JWT=x.y.z\r\n\r\n");
    assertThat(poll().code()).isZero();
    assertThat(tokens).containsOnly("x.y.z");
    Files.writeString(dir.resolve("token"), "x.y.z\nmore");
    poll().assertRefused("expected one token");
    assertThat(poll().err()).doesNotContain("x.y.z");
  }

  private void assertFailed(String error, String... options) {
    CommandRun run = poll(options);
    assertThat(run.code()).isEqualTo(4);
    assertThat(run.err()).hasLineCount(1).contains(error);
    assertThat(run.out().lines().filter(line -> !line.startsWith("#")))
        .containsExactly("gpumon_slurm_source_up{source=\"slurmrestd\",} 0.0");
  }

  private String values(String prefix, String... names) {
    CommandRun run = poll();
    assertThat(run.code()).as(run.err()).isZero();
    return Stream.of(names)
        .map(name -> prefix + name + " ")
        .flatMap(
            start ->
                run.out()
                    .lines()
                    .filter(line -> line.startsWith(start))
                    .map(line -> line.substring(start.length()).replaceFirst("\\.0$", "")))
        .collect(joining(" "));
  }

  private void capture(String path, String file, int code) throws IOException {
    version = file.substring(0, file.indexOf('-'));
    replies.put(
        path, new Reply(code, Files.readString(Reference.file("data/slurm/" + file + ".json"))));
  }

  private void serve(String path, String json) {
    replies.put(path, new Reply(200, json.replace('\'', '"')));
  }

  private CommandRun poll(String... options) {
    return CommandRun.gpumon(
        Stream.concat(
                Stream.of(
                    "slurm",
                    "--once",
                    "--url=http://127.0.0.1:" + server.getAddress().getPort() + "/",
                    "--user=monitor",
                    "--token-file=" + dir.resolve("token")),
                Stream.of(options))
            .toArray());
  }
}
