package dev.gpumon.capacity;

import static java.util.stream.Collectors.toCollection;

import dev.gpumon.api.GpuResources;
import dev.gpumon.base.Text;
import dev.gpumon.base.terminal.Cells;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.text.similarity.LevenshteinDistance;

/**
 * Finds a request that no node could meet even if it were empty, and the nearest that one could.
 * Pure.
 */
record ImpossibleRequest(WaitReason reason, String summary) {
  private static final Pattern MIG =
      Pattern.compile("nvidia\\.com/mig-([0-9])g\\.([0-9]{1,3})gb.*");
  private static final int MAX_NAME = 100;

  /** It comes before any trial, which would work out what is free of each made-up resource. */
  static Optional<ImpossibleRequest> ofResources(ClusterRoom room, PodRequest request) {
    return request.amounts().keySet().stream()
        .filter(resource -> resource.contains("/") && !room.devices().contains(resource))
        .findFirst()
        .map(
            resource ->
                new ImpossibleRequest(
                    WaitReason.NotOffered,
                    "No node offers "
                        + resource
                        + "."
                        + nearest(resource, room)
                            .map(other -> " The nearest that is offered is " + other + ".")
                            .orElse("")));
  }

  /**
   * For a MIG profile that is the smallest with as much memory, and else the most alike in
   * spelling.
   */
  private static Optional<String> nearest(String wanted, ClusterRoom room) {
    SortedSet<String> offered = room.devices();
    int size = migSize(wanted);
    return offered.stream()
        .filter(resource -> size > 0 && migSize(resource) >= size)
        .min(Comparator.comparingInt(ImpossibleRequest::migSize))
        .or(
            () ->
                Optional.of(GpuResources.NVIDIA)
                    .filter(whole -> size > 0 && offered.contains(whole)))
        .or(() -> mostAlike(wanted, offered).findFirst());
  }

  private static int migSize(String resource) {
    Matcher profile = MIG.matcher(resource);
    return profile.matches()
        ? 10 * Integer.parseInt(profile.group(2)) + Integer.parseInt(profile.group(1))
        : 0;
  }

  private static Stream<String> mostAlike(String wanted, SortedSet<String> names) {
    String start = StringUtils.left(wanted, MAX_NAME);
    return names.stream()
        .sorted(
            Comparator.comparing(
                name -> LevenshteinDistance.getDefaultInstance().apply(start, name)));
  }

  static Optional<ImpossibleRequest> ofNodes(NodeTrial trial, Audience audience) {
    if (trial.selectedNodes().findAny().isEmpty()) {
      return Optional.of(new ImpossibleRequest(WaitReason.NoSuchNode, noSuchNode(trial, audience)));
    }
    Map<String, Long> amounts = trial.pods.request().amounts();
    if (trial
        .selectedNodes()
        .anyMatch(
            node ->
                amounts.entrySet().stream()
                    .allMatch(need -> installed(trial, node, need.getKey()) >= need.getValue()))) {
      return Optional.empty();
    }
    // Among the nodes with enough GPUs if there are any, since the others are of no use.
    long gpus = trial.pods.request().amount(trial.gpuResource);
    int[] enough =
        trial
            .selectedNodes()
            .filter(node -> installed(trial, node, trial.gpuResource) >= gpus)
            .toArray();
    if (enough.length == 0) {
      long most =
          trial
              .selectedNodes()
              .mapToLong(node -> installed(trial, node, trial.gpuResource))
              .max()
              .orElse(0);
      return tooLarge(
          "the largest node that it may use has "
              + Cells.count(most, "GPU")
              + ". Spread the work over more pods");
    }
    for (Map.Entry<String, Long> need : amounts.entrySet()) {
      long most =
          IntStream.of(enough)
              .mapToLong(node -> installed(trial, node, need.getKey()))
              .max()
              .orElse(0);
      if (most < need.getValue()) {
        return tooLarge(
            "the most that a node with those GPUs can give is "
                + PodRequest.words(need.getKey(), most));
      }
    }
    return tooLarge("some nodes have enough of each thing, but none has enough of all");
  }

  private static Optional<ImpossibleRequest> tooLarge(String why) {
    return Optional.of(
        new ImpossibleRequest(
            WaitReason.TooLarge, "No node could run it even if it were empty: " + why + "."));
  }

  private static long installed(NodeTrial trial, int node, String resource) {
    return trial.room.nodes.get(node).offer().installed(resource);
  }

  /** A label's values may be other teams' names, so a tenant is told only the models. */
  private static String noSuchNode(NodeTrial trial, Audience audience) {
    int[] nodes = trial.room.offering(trial.gpuResource);
    List<String> labels =
        IntStream.of(nodes)
            .mapToObj(node -> String.valueOf(trial.unmetLabel(node)))
            .distinct()
            .sorted()
            .toList();
    String text =
        "No node with "
            + trial.gpuResource
            + " meets its node selector and affinity, which ask about "
            + Text.some(labels)
            + ".";
    String label = labels.get(0);
    SortedSet<String> values =
        IntStream.of(nodes)
            .boxed()
            .flatMap(node -> Stream.ofNullable(trial.room.nodes.get(node).labels().get(label)))
            .collect(toCollection(TreeSet::new));
    if (labels.size() > 1
        || values.isEmpty()
        || (audience == Audience.TENANT && !GpuModels.LABELS.contains(label))) {
      return text;
    }
    return text
        + " The nodes have "
        + Text.some(
            mostAlike(trial.pods.placement().selector().getOrDefault(label, ""), values).toList())
        + ".";
  }
}
