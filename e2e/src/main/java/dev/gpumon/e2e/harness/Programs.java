package dev.gpumon.e2e.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * Runs programs for a test or the demo, and ends those that it started. Their logs go in its
 * folder.
 */
public final class Programs implements AutoCloseable {
  public static final Path JAR = Path.of("operator/target/gpumon.jar");
  private static final Map<String, String> TOOLS = new ConcurrentHashMap<>();

  public record Result(int code, String out, String err) {
    public String text() {
      return out + err;
    }
  }

  private final Path dir;
  private final List<Process> started = new CopyOnWriteArrayList<>();
  private final Map<String, String> environment = new ConcurrentHashMap<>();
  private volatile boolean closed;

  public Programs(Path dir) {
    this.dir = dir;
  }

  /** The path of a program that e2e/tools knows. */
  public static String tool(String name) {
    return pathFrom("e2e/tools", name);
  }

  private static String pathFrom(String... script) {
    return TOOLS.computeIfAbsent(
        String.join(" ", script),
        key ->
            Disk.get(
                () -> {
                  Process process =
                      new ProcessBuilder(script)
                          .redirectError(ProcessBuilder.Redirect.INHERIT)
                          .start();
                  String path = new String(process.getInputStream().readAllBytes(), UTF_8).strip();
                  if (process.onExit().join().exitValue() != 0) {
                    throw new IllegalStateException(key + " failed");
                  }
                  return path;
                }));
  }

  /** The command line of the built jar. */
  public static List<String> gpumon(List<String> arguments) {
    return gpumon(JAR, arguments);
  }

  public static List<String> gpumon(Path jar, List<String> arguments) {
    // Only for tests: a benchmark measures the jar as users start it.
    List<String> quick =
        jar.equals(JAR) && Boolean.getBoolean("quickStarts")
            ? List.of(
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-XX:SharedArchiveFile=" + pathFrom("e2e/classes"))
            : List.of();
    return Stream.of(
            List.of(Path.of(System.getProperty("java.home"), "bin/java").toString()),
            quick,
            List.of("-jar", jar.toAbsolutePath().toString()),
            arguments)
        .flatMap(List::stream)
        .toList();
  }

  public static List<String> concat(List<String> first, List<String> second) {
    return Stream.concat(first.stream(), second.stream()).toList();
  }

  public static int freePort() {
    return Disk.get(
        () -> {
          try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
          }
        });
  }

  /** A line of /proc/PID/status, such as VmHWM, the peak of resident memory. */
  public static double mebibytes(Process process, String field) {
    return Disk.read(Path.of("/proc/" + process.pid() + "/status"))
        .lines()
        .filter(line -> line.startsWith(field))
        .mapToDouble(line -> Double.parseDouble(line.replaceAll("[^0-9]", "")) / 1024)
        .sum();
  }

  public Path dir() {
    return dir;
  }

  /** For every program from now on. */
  public void export(String variable, String value) {
    environment.put(variable, value);
  }

  public Process start(String name, List<String> command) {
    return start(name, command, Map.of());
  }

  public Process start(String name, List<String> command, Map<String, String> env) {
    return launch(
        builder(command, env)
            .redirectErrorStream(true)
            .redirectOutput(ProcessBuilder.Redirect.appendTo(log(name).toFile())));
  }

  public Path log(String name) {
    return dir.resolve(name + ".log");
  }

  public Result attempt(List<String> command, String input) {
    return Disk.get(
        () -> {
          Path in = Files.writeString(Files.createTempFile(dir, "in", ""), input);
          Path out = Files.createTempFile(dir, "out", "");
          Path err = Files.createTempFile(dir, "err", "");
          Process process =
              launch(
                  builder(command, Map.of())
                      .redirectInput(in.toFile())
                      .redirectOutput(out.toFile())
                      .redirectError(err.toFile()));
          int code = process.onExit().orTimeout(6, TimeUnit.MINUTES).join().exitValue();
          started.remove(process);
          var result = new Result(code, Files.readString(out), Files.readString(err));
          Stream.of(in, out, err).forEach(Disk::delete);
          return result;
        });
  }

  /** Returns its output, and throws if it fails. */
  public String run(List<String> command, String input) {
    Result result = attempt(command, input);
    if (result.code() != 0) {
      throw new IllegalStateException(
          String.join(" ", command) + " exited with " + result.code() + ":\n" + result.text());
    }
    return result.out();
  }

  public String run(String... command) {
    return run(List.of(command), "");
  }

  private synchronized Process launch(ProcessBuilder builder) {
    if (closed) {
      throw new IllegalStateException("shutting down");
    }
    Process process = Disk.get(builder::start);
    started.add(process);
    return process;
  }

  private ProcessBuilder builder(List<String> command, Map<String, String> env) {
    var builder = new ProcessBuilder(command);
    // Nothing of the caller's own cluster or proxy may leak in.
    builder
        .environment()
        .keySet()
        .removeIf(name -> name.matches("(?i)KUBE.*|HELM_.*|DOCKER_.*|.*_proxy"));
    builder.environment().putAll(environment);
    builder.environment().putAll(env);
    return builder;
  }

  /** Kills every program that is still running. More can be started afterwards. */
  public synchronized void endAll() {
    started.forEach(Process::destroyForcibly);
    started.forEach(process -> process.onExit().join());
    started.clear();
  }

  @Override
  public synchronized void close() {
    closed = true;
    endAll();
  }
}
