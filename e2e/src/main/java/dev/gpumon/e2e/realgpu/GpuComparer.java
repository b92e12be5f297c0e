package dev.gpumon.e2e.realgpu;

import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Scrape;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;

/** Holds all that gpumon said of one GPU under one load against what nvidia-smi said. */
public final class GpuComparer {
  private static final double MIB = 1 << 20;

  /** A label of the agent's, and where nvidia-smi has its value. */
  private record Name(String metric, String label, String xpath) {}

  private static final List<Name> NAMES =
      List.of(
          new Name("gpumon_gpu_info", "model", "product_name"),
          new Name("gpumon_gpu_board_info", "serial", "serial"),
          new Name("gpumon_gpu_board_info", "part_number", "board_part_number"),
          new Name("gpumon_gpu_board_info", "vbios", "vbios_version"));

  /** What a load must look like in one of the agent's figures, if the card gives it. */
  private record Look(String load, String figure, double least, double most) {}

  private static final List<Look> LOOKS =
      List.of(
          new Look("memory", "utilization_ratio", 0, 0.05),
          new Look("spin", "utilization_ratio", 0.8, 1),
          new Look("spin", "sm_active_ratio", 0, 0.1),
          new Look("compute", "sm_active_ratio", 0.5, 1),
          new Look("compute", "tensor_active_ratio", 0.2, 1));

  private final Phase phase;
  private final int index;
  private final SmiElement last;
  private final List<SmiElement> readings;
  private final String uuid;
  private final String where;

  private GpuComparer(Phase phase, int index) {
    this.phase = phase;
    this.index = index;
    last = phase.gpus().get(index);
    uuid = last.text("uuid");
    readings =
        phase.readings().stream()
            .flatMap(each -> each.all("gpu[uuid='" + uuid + "']").stream())
            .toList();
    where = "GPU " + index + ", " + phase.load();
  }

  public static List<Comparison> compareAll(Phase phase) {
    List<Comparison> all = new ArrayList<>();
    for (int index = 0; index < phase.gpus().size(); index++) {
      var gpu = new GpuComparer(phase, index);
      all.addAll(gpu.names());
      all.addAll(gpu.figures());
      all.add(gpu.energy());
      all.addAll(gpu.processes());
      all.addAll(new CheckComparer(phase, index, gpu.readings, gpu.where).compare());
      if (index == 0) {
        all.addAll(gpu.looks());
      }
    }
    return all;
  }

  private List<Comparison> names() {
    List<Comparison> names = new ArrayList<>();
    names.add(
        Comparison.ofText("index", label("gpumon_gpu_info", "gpu"), String.valueOf(index), where));
    String driver = phase.readings().get(0).text("driver_version");
    names.add(
        Comparison.ofText(
            "driver_version", label("gpumon_gpu_info", "driver_version"), driver, where));
    for (Name name : NAMES) {
      names.add(
          Comparison.ofText(
              name.label(), label(name.metric(), name.label()), last.text(name.xpath()), where));
    }
    return names;
  }

  private List<Comparison> figures() {
    Map<String, Comparison> bySeries = new LinkedHashMap<>();
    for (FigureRow row : FigureRow.ALL) {
      if (row.isOfInstance()) {
        for (SmiElement instance : last.all("mig_devices/mig_device")) {
          String id = instance.text("gpu_instance_id");
          String path = "mig_devices/mig_device[gpu_instance_id=" + id + "][1]/" + row.source();
          bySeries.put(row.series() + id, figure(row, List.of("GPU_I_ID=" + id), numbers(path)));
        }
      } else {
        // Under MIG the agent gives the activity of each instance, and dmon that of the card.
        List<String> labels =
            row.isGpm() && row.metric().endsWith("_ratio") ? List.of("GPU_I_ID=") : row.labels();
        bySeries.merge(
            row.series(),
            figure(row, labels, row.isGpm() ? fromDmon(row) : numbers(row.source())),
            (first, second) -> second.result() == Comparison.Result.NOT_ANSWERED ? first : second);
      }
    }
    return List.copyOf(bySeries.values());
  }

  private Comparison figure(FigureRow row, List<String> labels, DoubleStream expected) {
    return Comparison.ofNumber(
        row.series(),
        values(phase.agent(), row.metric(), labels),
        expected.map(value -> value * row.scale()),
        row.slack() * row.scale(),
        where);
  }

  private DoubleStream fromDmon(FigureRow row) {
    if (row.metric().endsWith("_ratio") && !last.all("mig_devices/mig_device").isEmpty()) {
      return DoubleStream.empty();
    }
    int fromEnd = FigureRow.GPM_IDS.size() - FigureRow.GPM_IDS.indexOf(row.gpmId());
    return Phase.rows(phase.dmon()).stream()
        .filter(
            line ->
                line.get(0).equals(String.valueOf(index)) && line.size() > FigureRow.GPM_IDS.size())
        .mapToDouble(line -> parse(line.get(line.size() - fromEnd), Double.NaN));
  }

  /** nvidia-smi shows no energy, so the counter's rise is held against the power. */
  private Comparison energy() {
    Function<Scrape, Double> time = scrape -> scrape.sum("gpumon_last_poll_timestamp_seconds");
    String metric = "gpumon_gpu_board_energy_joules_total";
    List<Double> before = values(phase.agentBefore(), metric, List.of());
    double seconds = time.apply(phase.agent()) - time.apply(phase.agentBefore());
    List<Double> watts =
        values(phase.agent(), metric, List.of()).stream()
            .filter(after -> !before.isEmpty() && seconds > 0)
            .map(after -> (after - before.get(0)) / seconds)
            .toList();
    FigureRow power =
        FigureRow.ALL.stream()
            .filter(row -> row.series().equals("power_watts"))
            .findFirst()
            .orElseThrow();
    // Cards before Volta have a power reading, and no counter.
    DoubleStream expected = watts.isEmpty() ? DoubleStream.empty() : numbers(power.source());
    return Comparison.ofNumber(
        "board_energy_joules_total, per second", watts, expected, power.slack(), where);
  }

  private List<Comparison> processes() {
    List<SmiElement> listed = last.all("processes/process_info");
    List<String> pids = listed.stream().map(process -> process.text("pid")).toList();
    Stream<String> scanned =
        phase
            .scan()
            .path("processes")
            .valueStream()
            .filter(process -> process.path("gpuUuid").asText().equals(uuid))
            .map(process -> process.path("pid").asText());
    List<String> ofAgent = phase.agent().label("pid", "gpumon_process_info", "UUID=" + uuid);
    List<Comparison> all = new ArrayList<>();
    all.add(Comparison.ofText("processes of scan", sorted(scanned), sorted(pids.stream()), where));
    all.add(
        Comparison.ofText(
            "processes of the agent", sorted(ofAgent.stream()), sorted(pids.stream()), where));
    if (index == 0) {
      // In a container the driver may give other PIDs, or none.
      String pid = String.valueOf(phase.loadPid());
      all.add(
          Comparison.ofText(
              "the load's PID",
              ofAgent.contains(pid) ? pid : "",
              pids.contains(pid) ? pid : "",
              where));
    }
    for (String pid : pids) {
      List<String> label = List.of("pid=" + pid);
      DoubleStream memory =
          numbers("processes/process_info[pid=" + pid + "][1]/used_memory").map(mib -> mib * MIB);
      all.add(
          Comparison.ofNumber(
              "a process's memory",
              values(phase.agent(), "gpumon_process_memory_used_bytes", label),
              memory,
              2 * MIB,
              where));
      all.add(
          Comparison.ofNumber(
              "a process's SM utilization",
              values(phase.agent(), "gpumon_process_sm_utilization_ratio", label),
              fromPmon(pid),
              0.15,
              where));
    }
    return all;
  }

  /** pmon shows a dash for a process that did no work, and for all where the card does not say. */
  private DoubleStream fromPmon(String pid) {
    double dash = Double.isNaN(last.number("utilization/gpu_util")) ? Double.NaN : 0;
    return Phase.rows(phase.pmon()).stream()
        .filter(
            line ->
                line.size() > 3
                    && line.get(0).equals(String.valueOf(index))
                    && line.get(1).equals(pid))
        .mapToDouble(line -> parse(line.get(3), dash) / 100);
  }

  private List<Comparison> looks() {
    List<Comparison> all = new ArrayList<>();
    for (Look look : LOOKS) {
      if (look.load().equals(phase.load())) {
        List<Double> ours = values(phase.agent(), "gpumon_gpu_" + look.figure(), List.of());
        DoubleStream expected =
            ours.size() == 1 ? DoubleStream.of(look.least(), look.most()) : DoubleStream.empty();
        all.add(
            Comparison.ofNumber(
                "the load " + look.load() + " in " + look.figure(), ours, expected, 0, where));
      }
    }
    return all;
  }

  private DoubleStream numbers(String expression) {
    return readings.stream().mapToDouble(reading -> reading.number(expression));
  }

  private List<Double> values(Scrape scrape, String metric, List<String> labels) {
    return scrape.values(
        metric, Programs.concat(List.of("UUID=" + uuid), labels).toArray(String[]::new));
  }

  private String label(String metric, String label) {
    return String.join(",", phase.agent().label(label, metric, "UUID=" + uuid));
  }

  private static String sorted(Stream<String> pids) {
    List<String> all = pids.distinct().sorted().toList();
    return all.isEmpty() ? "none" : String.join(" ", all);
  }

  private static double parse(String cell, double otherwise) {
    return cell.matches("[0-9]+(\\.[0-9]+)?") ? Double.parseDouble(cell) : otherwise;
  }
}
