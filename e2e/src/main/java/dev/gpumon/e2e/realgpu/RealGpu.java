package dev.gpumon.e2e.realgpu;

import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Durations;
import dev.gpumon.base.terminal.ExitCodes;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The program in the archive that e2e/real-gpu packs. */
@Command(
    name = "run",
    mixinStandardHelpOptions = true,
    description =
        "Holds gpumon's view of this machine's GPUs against nvidia-smi's, under three loads on the"
            + " first GPU.",
    exitCodeListHeading = "Exit codes:%n",
    exitCodeList = {
      "0:nothing differed",
      "1:something differed",
      "2:bad input",
      "4:it could not be run"
    })
public final class RealGpu implements Callable<Integer> {
  @Mixin Output output = new Output();

  @Option(
      names = "--out",
      paramLabel = "DIR",
      description = "Where to make the folder of raw readings (default: here).")
  Path parent = Path.of("");

  @Option(
      names = "--python",
      paramLabel = "FILE",
      description = "A Python that has PyTorch (default: python3).")
  String python = "python3";

  @Option(
      names = "--interval",
      paramLabel = "D",
      description = "The agent's time between polls. Each load runs for eight (default: 5s).")
  String interval = "5s";

  public static void main(String[] arguments) {
    System.exit(
        new CommandLine(new RealGpu())
            .setExecutionExceptionHandler(
                (failure, command, parsed) -> {
                  Output.warn(
                      command.getErr(),
                      Objects.toString(failure.getMessage(), Text.cause(failure)));
                  return failure instanceof BadInputException
                      ? ExitCodes.BAD_INPUT
                      : ExitCodes.FAILED;
                })
            .execute(arguments));
  }

  @Override
  public Integer call() {
    Duration poll = Durations.parse("--interval", interval, "100ms", "5s");
    Path readings =
        Disk.get(
            () ->
                Files.createTempDirectory(
                    Files.createDirectories(parent.toAbsolutePath()), "gpumon-readings-"));
    output.println("The raw readings go to " + readings + ".");
    List<Comparison> comparisons = new ArrayList<>();
    String cost;
    try (var machine = new Machine(Path.of(System.getProperty("kit")), readings, poll)) {
      // A load must not outlive a run that is interrupted.
      Runtime.getRuntime().addShutdownHook(new Thread(machine::close));
      String gpu = machine.firstGpu();
      Process memory = machine.startLoad(python, "memory", gpu);
      Process agent = machine.startAgent();
      comparisons.addAll(watch(machine, "memory", memory));
      // The agent's start is over by now, and does not count.
      Instant start = Instant.now();
      Duration cpuBefore = cpuTime(agent);
      for (String load : List.of("spin", "compute")) {
        Process process = machine.startLoad(python, load, gpu);
        comparisons.addAll(watch(machine, load, process));
        process.destroyForcibly().onExit().join();
      }
      cost = cost(agent, cpuTime(agent).minus(cpuBefore), Duration.between(start, Instant.now()));
    }
    Disk.write(
        readings.resolve("comparisons.txt"),
        comparisons.stream().map(each -> each + "\n").collect(Collectors.joining()) + cost + "\n");
    Summary summary = Summary.of(comparisons);
    output.println();
    summary.print(output);
    output.println(cost);
    return summary.count(Comparison.Result.DIFFERED) > 0 ? ExitCodes.NEGATIVE : ExitCodes.OK;
  }

  private List<Comparison> watch(Machine machine, String load, Process process) {
    output.println("Watching the load " + load + ".");
    return GpuComparer.compareAll(machine.watch(load, process));
  }

  private String cost(Process agent, Duration cpu, Duration time) {
    return String.format(
        Locale.ROOT,
        "Polling every %s, the agent took %.2f%% of a core, and at most %.0f MiB.",
        interval,
        100.0 * (double) cpu.toMillis() / (double) time.toMillis(),
        Programs.mebibytes(agent, "VmHWM"));
  }

  private static Duration cpuTime(Process process) {
    return process
        .info()
        .totalCpuDuration()
        .orElseThrow(() -> new IllegalStateException("the agent has ended"));
  }
}
