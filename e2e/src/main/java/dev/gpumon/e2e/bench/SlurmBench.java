package dev.gpumon.e2e.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.sun.net.httpserver.HttpServer;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Http;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Scrape;
import dev.gpumon.e2e.harness.Wait;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;

/**
 * The collector, with a heap of 128 MiB, against a made-up queue of 50,000 jobs of 15 KB each, and
 * as many shares of 5 KB.
 */
public final class SlurmBench {
  private static final int JOBS = 50_000;

  private SlurmBench() {}

  public static void main(String[] arguments) throws IOException {
    var results = new Results();
    var sent = new AtomicLong();
    HttpServer server =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext(
        "/slurm/v0.0.45/",
        exchange -> {
          exchange.sendResponseHeaders(200, 0);
          try (var out = new BufferedOutputStream(exchange.getResponseBody(), 1 << 16)) {
            out.write("{\"nodes\": [], \"jobs\": [".getBytes(UTF_8));
            for (int id = 0;
                id < JOBS && exchange.getRequestURI().getPath().endsWith("jobs");
                id++) {
              byte[] job = ((id == 0 ? "" : ",") + job(id)).getBytes(UTF_8);
              out.write(job);
              sent.addAndGet(job.length);
            }
            out.write("]}".getBytes(UTF_8));
          }
        });
    server.createContext(
        "/slurm/v0.0.45/shares",
        exchange -> {
          exchange.sendResponseHeaders(200, 0);
          try (var out = new BufferedOutputStream(exchange.getResponseBody(), 1 << 16)) {
            out.write("{\"shares\": {\"shares\": [".getBytes(UTF_8));
            for (int id = 0; id < JOBS; id++) {
              byte[] share = ((id == 0 ? "" : ",") + share(id)).getBytes(UTF_8);
              out.write(share);
              sent.addAndGet(share.length);
            }
            out.write("]}}".getBytes(UTF_8));
          }
        });
    server.start();
    Path dir = Files.createTempDirectory("gpumon");
    try (var programs = new Programs(dir)) {
      String address = "127.0.0.1:" + Programs.freePort();
      Process collector =
          programs.start(
              "collector",
              Programs.gpumon(
                  List.of(
                      "slurm",
                      "--listen=" + address,
                      "--url=http://127.0.0.1:" + server.getAddress().getPort(),
                      "--user=monitor",
                      "--token-file=" + Disk.write(dir.resolve("token"), "t"))),
              Map.of(
                  "JAVA_TOOL_OPTIONS",
                  "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Xms8m -Xmx128m"
                      + " -XX:+ExitOnOutOfMemoryError"));
      results.say(
          "from start to the end of the first poll",
          Results.seconds(
              () -> Wait.until("a poll", () -> Http.get(address, "/readyz").isPresent())),
          "s");
      results.say("size of the replies", sent.get() / 1e6, "MB");
      Scrape scrape = Scrape.of(address);
      results.atMost(
          0,
          "jobs miscounted",
          Math.abs(JOBS - scrape.sum("slurm_jobs_running") - scrape.sum("slurm_jobs_pending")),
          "");
      results.atMost(
          0,
          "accounts with no share",
          JOBS / 10.0 - scrape.sum("gpumon_slurm_account_cpu_share_ratio"),
          "");
      results.say("peak resident memory", Programs.mebibytes(collector, "VmHWM"), "MiB");
    } finally {
      Disk.delete(dir);
    }
    results.exit();
  }

  private static final String DETAILS =
      IntStream.range(0, 150)
          .mapToObj(
              field ->
                  "\"detail_%d\": {\n        \"set\": true,\n        \"infinite\": false,\n        \"number\": %<d\n      }"
                      .formatted(field))
          .collect(joining(",\n      "));

  private static String job(int id) {
    return "{\"job_id\": %d, \"job_state\": [\"%s\"], \"account\": \"account%d\", \"partition\": \"main\", \"nodes\": \"gpu%d\", \"tres_alloc_str\": \"cpu=8\", \"gres_detail\": [\"gpu:1(IDX:%d)\"], "
            .formatted(id, id % 2 == 0 ? "RUNNING" : "PENDING", id % 200, id / 16, id / 2 % 8)
        + DETAILS
        + "}";
  }

  /** One in ten is an account. */
  private static String share(int id) {
    return "{\"name\": \"name%d\", \"parent\": \"root\", \"type\": [\"%s\"], \"effective_usage\": 1, \"fairshare\": {\"level\": inf}, "
            .formatted(id, id % 10 == 0 ? "ASSOCIATION" : "USER")
        + DETAILS.substring(0, DETAILS.indexOf('}', 5000) + 1)
        + "}";
  }
}
