package dev.gpumon.e2e.realgpu;

import dev.gpumon.base.Threads;
import dev.gpumon.base.input.Documents;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Http;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Scrape;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Runs the agent, the loads and nvidia-smi on this machine, and saves all that they print. Every
 * command here only reads from the GPU, or works on it as any job does.
 */
final class Machine implements AutoCloseable {
  /** The agent's slowest figures are means over three polls, and can be four polls old. */
  private static final int POLLS_PER_LOAD = 8;

  private static final int POLLS_TO_SETTLE = 3;
  private static final Duration START_TIMEOUT = Duration.ofSeconds(90);

  private final Path kit;
  private final Programs programs;
  private final Duration interval;
  private final String address = "127.0.0.1:" + Programs.freePort();

  Machine(Path kit, Path readings, Duration interval) {
    this.kit = kit;
    this.programs = new Programs(readings);
    this.interval = interval;
  }

  Process startAgent() {
    Process agent =
        programs.start(
            "agent",
            gpumon(
                "agent",
                "--standalone",
                "--listen=" + address,
                "--interval=" + interval.toMillis() + "ms"));
    boolean ended =
        !Threads.await(
                START_TIMEOUT, () -> !agent.isAlive() || Http.get(address, "/readyz").isPresent())
            || !agent.isAlive();
    if (ended) {
      throw new IllegalStateException("the agent did not start: " + lastLine("agent"));
    }
    return agent;
  }

  String firstGpu() {
    String uuid = query("idle").text("gpu/uuid");
    if (uuid.isEmpty()) {
      throw new IllegalStateException("nvidia-smi shows no GPU");
    }
    return uuid;
  }

  Process startLoad(String python, String load, String gpu) {
    String name = load + "-load";
    Process process =
        programs.start(
            name,
            List.of(python, kit.resolve("loads.py").toString(), load),
            Map.of("CUDA_VISIBLE_DEVICES", gpu));
    boolean late =
        !Threads.await(
            START_TIMEOUT,
            () ->
                !process.isAlive()
                    || Disk.read(programs.log(name)).lines().anyMatch("ready"::equals));
    if (late || !process.isAlive()) {
      throw new IllegalStateException(
          "the load "
              + load
              + " did not start under "
              + python
              + ", which needs PyTorch with CUDA: "
              + lastLine(name));
    }
    return process;
  }

  /** Reads both sides for as long as the agent needs to see only this load. */
  Phase watch(String load, Process process) {
    Instant end = Instant.now().plus(interval.multipliedBy(POLLS_PER_LOAD));
    pause(interval.multipliedBy(POLLS_TO_SETTLE));
    // Each takes a sample every second, and dmon has no figure of GPM in its first two.
    String samples = String.valueOf(Math.max(1, 2 * interval.toSeconds()));
    Process dmon =
        programs.start(
            load + "-dmon",
            smi(
                "dmon",
                "-i",
                "0",
                "-c",
                samples,
                "--gpm-metrics",
                String.join(",", FigureRow.GPM_IDS)));
    Process pmon = programs.start(load + "-pmon", smi("pmon", "-c", samples));
    Scrape before = scrape(load + "-agent-before");
    List<SmiElement> readings = new ArrayList<>();
    do {
      readings.add(query(load + "-" + readings.size()));
      pause(interval.dividedBy(2));
    } while (Instant.now().isBefore(end));
    Scrape after = scrape(load + "-agent");
    String scan = save(load + "-scan.json", programs.attempt(gpumon("scan", "-o", "json"), ""));
    readings.add(query(load + "-" + readings.size()));
    String links = save(load + "-nvlink.txt", programs.attempt(smi("nvlink", "-s"), ""));
    var unused = Threads.await(Duration.ofSeconds(5), () -> !dmon.isAlive() && !pmon.isAlive());
    if (!process.isAlive()) {
      throw new IllegalStateException("the load " + load + " ended: " + lastLine(load + "-load"));
    }
    return new Phase(
        load,
        process.pid(),
        readings,
        Disk.read(programs.log(load + "-dmon")),
        Disk.read(programs.log(load + "-pmon")),
        links,
        before,
        after,
        Disk.get(() -> Documents.JSON.readTree(scan)));
  }

  private SmiElement query(String name) {
    return SmiElement.parse(save(name + ".xml", programs.attempt(smi("-q", "-x"), "")));
  }

  private Scrape scrape(String name) {
    String text =
        Http.get(address, "/metrics")
            .orElseThrow(
                () -> new IllegalStateException("the agent does not answer: " + lastLine("agent")));
    Disk.write(programs.dir().resolve(name + ".prom"), text);
    return new Scrape(text);
  }

  private String save(String file, Programs.Result result) {
    Disk.write(programs.dir().resolve(file), result.out());
    if (!result.err().isEmpty()) {
      Disk.write(programs.dir().resolve(file + ".err"), result.err());
    }
    return result.out();
  }

  private String lastLine(String program) {
    return Disk.read(programs.log(program))
        .strip()
        .lines()
        .reduce("it said nothing", (first, second) -> second);
  }

  private List<String> gpumon(String... arguments) {
    return Programs.concat(
        List.of(
            kit.resolve("java/bin/java").toString(),
            "-XX:+UseSerialGC",
            "-XX:TieredStopAtLevel=1",
            "-Xms8m",
            "-Xmx64m",
            "-XX:-UsePerfData",
            "--module=gpumon/dev.gpumon.app.cli.Main"),
        List.of(arguments));
  }

  private static List<String> smi(String... arguments) {
    return Programs.concat(List.of("nvidia-smi"), List.of(arguments));
  }

  private static void pause(Duration time) {
    var unused = Threads.await(time, () -> false);
  }

  /** Ends every program that it started. */
  @Override
  public void close() {
    programs.close();
  }
}
