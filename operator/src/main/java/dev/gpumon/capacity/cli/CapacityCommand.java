package dev.gpumon.capacity.cli;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.namespacereport.GpuWait;
import dev.gpumon.api.settings.Prices;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.kube.Quantities;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.ExitCodes;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.capacity.Capacity;
import dev.gpumon.capacity.ClusterRoom;
import dev.gpumon.capacity.GpuModels;
import dev.gpumon.capacity.PodRequest;
import dev.gpumon.capacity.WaitReason;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.fleet.cli.ClusterView;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * {@code gpumon capacity}: counts the GPUs by what can be done with them, and the pods that would
 * fit.
 */
@Command(
    name = "capacity",
    description = {
      "Shows which GPUs are held, idle, free, stranded or unavailable, and how many pods fit now.",
      "A stranded GPU is free on a node that lacks the CPU or memory to go with it. FIT-8 is how"
          + " many pods of 8 GPUs fit."
    },
    footerHeading = "%nExample:%n",
    footer = "  gpumon capacity --gpus 8 --cpu 64 --memory 512Gi --model H100")
public final class CapacityCommand implements Callable<Integer> {
  private static final List<Integer> USUAL_SIZES = List.of(1, 2, 4, 8);

  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Option(
      names = "--gpus",
      paramLabel = "N",
      description = "Counts how many pods fit that each have this many GPUs.")
  @Nullable Integer gpus;

  @Option(names = "--cpu", paramLabel = "C", description = "The cores of each, such as 64 or 500m.")
  @Nullable String cpu;

  @Option(names = "--memory", paramLabel = "M", description = "The memory of each, such as 512Gi.")
  @Nullable String memory;

  @Option(
      names = "--model",
      paramLabel = "MODEL",
      description = "Only this model or MIG profile, such as H100 or 1g.10gb.")
  @Nullable String model;

  @Mixin Output output = new Output(Format.TABLE, Format.WIDE, Format.JSON, Format.CSV);

  @Override
  public Integer call() {
    if (gpus == null ? cpu != null || memory != null : gpus < 1) {
      throw new BadInputException("--gpus: give a number from 1, also with --cpu or --memory");
    }
    long milliCores = amount("--cpu", PodRequest.CPU, cpu);
    long bytes = amount("--memory", PodRequest.MEMORY, memory);
    try (KubernetesClient client = cluster.connect()) {
      SchedulingView view = SchedulingView.read(client, /* namespace= */ null);
      ClusterRoom room = view.room();
      if (room == null) {
        return output.fail(
            ExitCodes.FAILED,
            view.view() == null
                ? "you may not read the fleet, which needs the ClusterRole gpumon-view. For your"
                    + " own pods, run gpumon why -n NAMESPACE"
                : "you may not list the pods of all namespaces, so what is free on each node cannot"
                    + " be seen. gpumon nodes shows the free cards");
      }
      Integer size = gpus;
      Function<String, List<PodRequest>> shapes =
          resource ->
              size != null
                  ? List.of(PodRequest.of(resource, size, milliCores, bytes))
                  : USUAL_SIZES.stream()
                      .map(each -> Capacity.typicalPod(room, resource, each))
                      .toList();
      String poolLabel = requireNonNull(view.view()).poolLabel();
      List<Capacity> rows =
          Capacity.of(
              room,
              new Capacity.Question(poolLabel, view.extraResources(), this::isWanted, shapes));
      if (rows.isEmpty() && model != null) {
        throw new BadInputException(
            "--model: no node offers '"
                + Text.printable(model, 80)
                + "'. gpumon capacity lists those that are offered");
      }
      Waits waits = Waits.read(client, view, /* namespace= */ null, Instant.now());
      List<GpuWait> needing =
          waits.all().stream()
              .filter(wait -> !wait.reason().equals(WaitReason.Starting.name()))
              .toList();
      List<String> gaps =
          Stream.concat(gapsOf(view.view()).stream(), waits.gaps().stream()).toList();
      print(
          new CapacityListing(
              rows,
              size != null ? List.of("") : USUAL_SIZES.stream().map(String::valueOf).toList(),
              needing),
          room,
          gaps);
      gaps.forEach(output::warn);
      return ExitCodes.OK;
    }
  }

  private static long amount(String option, String resource, @Nullable String text) {
    if (text != null && !text.matches("[0-9]{1,18}(\\.[0-9]{1,9})?([mkMGTP]|[KMGTP]i)?")) {
      throw new BadInputException(
          option + ": '" + Text.printable(text, 80) + "' is not a quantity like 64, 500m or 512Gi");
    }
    return text == null ? 0 : Quantities.scheduled(resource, text);
  }

  /** A pod of some GPUs means whole ones, unless --model names a MIG profile. */
  private boolean isWanted(String card, String resource) {
    boolean namesProfile = model != null && model.matches("(?i).*[0-9]g\\.[0-9]+gb.*");
    if (gpus != null && !namesProfile && resource.startsWith("nvidia.com/mig-")) {
      return false;
    }
    return model == null
        || Prices.hasPart(card, model)
        || Prices.hasPart(GpuModels.shortName(card, resource), model);
  }

  private static List<String> gapsOf(ClusterView view) {
    List<String> gaps = new ArrayList<>();
    if (!view.fleet().blindSpots().isEmpty()) {
      gaps.add(
          "idle and broken GPUs may be missing, since these nodes are not fully seen: "
              + Text.some(view.fleet().blindSpots()));
    }
    List<String> uncounted =
        view.fleet().nodes().stream()
            .map(Fleet.Member::name)
            .filter(name -> !requireNonNull(view.nodes().get(name)).offersGpus())
            .toList();
    if (!uncounted.isEmpty()) {
      gaps.add(
          "these nodes offer no GPU resource, as under DRA or without a device plugin, and are not"
              + " counted: "
              + Text.some(uncounted));
    }
    return gaps;
  }

  private void print(CapacityListing listing, ClusterRoom room, List<String> gaps) {
    long fit = listing.rows().stream().mapToLong(row -> row.fits().get(0)).sum();
    if (output.format() == Format.JSON) {
      Map<String, Object> document =
          new LinkedHashMap<>(gpus == null ? Map.of() : Map.of("fit", fit));
      document.put("capacity", listing.columns().toJson(listing.rows()));
      document.put("waitingGpus", listing.waitingGpus());
      document.put("blindSpots", gaps);
      output.printJson(document);
    } else if (output.format() == Format.CSV) {
      output.printRows(listing.columns(), listing.rows());
    } else if (listing.rows().isEmpty()) {
      output.println("No node offers GPUs to the scheduler.");
    } else {
      output.printRows(listing.columns(), listing.rows());
      output.println();
      output.printParagraph(
          describeFit(listing, room, fit) + " gpumon assumes that the pods tolerate every taint.");
      output.printParagraph(listing.describeWaits(Instant.now()));
    }
  }

  private String describeFit(CapacityListing listing, ClusterRoom room, long fit) {
    if (gpus != null) {
      return fit + (fit == 1 ? " such pod fits now." : " such pods fit now.");
    }
    String resource =
        Collections.max(listing.rows(), Comparator.comparingLong(Capacity::gpus)).key().resource();
    String each = Capacity.typicalPod(room, resource, 1).describe(/* gpuResource= */ null, "");
    return each.isEmpty()
        ? "FIT counts pods that ask for GPUs alone."
        : "FIT and STRANDED assume " + each + " for each GPU, as is typical here.";
  }
}
