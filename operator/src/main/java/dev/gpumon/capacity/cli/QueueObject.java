package dev.gpumon.capacity.cli;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.gpumon.api.GpuResources;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.Metadata;
import dev.gpumon.base.kube.Quantities;
import dev.gpumon.base.kube.StatusCondition;
import dev.gpumon.capacity.PodRequest;
import dev.gpumon.capacity.PodTotals;
import dev.gpumon.capacity.WaitReason;
import dev.gpumon.fleet.ListedPod;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The fields that we read of any {@link QueueKind}. Each kind fills only some. */
record QueueObject(Metadata metadata, Spec spec, Status status) {
  private static final int MAX_QUOTE = 600;

  record Spec(
      String queueName,
      String queue,
      @Nullable Boolean active,
      List<PodSet> podSets,
      Map<String, String> minResources) {}

  record PodSet(int count, ListedPod template) {}

  record Status(
      String phase,
      List<StatusCondition> conditions,
      List<SchedulingCondition> schedulingConditions) {}

  record SchedulingCondition(String reason, String message, List<Reason> reasons) {}

  record Reason(String reason, String message) {}

  /** Null unless it waits. */
  @Nullable HeldBack heldBack(QueueKind kind, Set<String> extraResources) {
    if (!waits(kind)) {
      return null;
    }
    String queue = spec.queueName() + spec.queue();
    String quote = Text.printable(reason(kind), MAX_QUOTE);
    List<String> links =
        Stream.concat(
                Stream.of(metadata.name()),
                metadata.ownerReferences().stream().map(Metadata.Owner::uid))
            .toList();
    return new HeldBack(
        metadata.namespace(),
        workload(),
        requireNonNullElse(metadata.creationTimestamp(), Instant.EPOCH),
        links,
        gpus(extraResources),
        WaitReason.Queued,
        "It has no pod yet, since "
            + kind.product()
            + " holds it"
            + (queue.isEmpty() ? "" : " in the queue " + queue)
            + ".",
        Optional.of(
            kind.product() + (quote.isEmpty() ? " gives no reason yet." : " says: " + quote)));
  }

  private boolean waits(QueueKind kind) {
    return switch (kind) {
      case KUEUE ->
          !StatusCondition.isTrue(status.conditions(), "Admitted")
              && !StatusCondition.isTrue(status.conditions(), "Finished");
      case VOLCANO -> Set.of("", "Pending", "Inqueue", "Unknown").contains(status.phase());
      case KAI -> !status.schedulingConditions().isEmpty();
    };
  }

  private String reason(QueueKind kind) {
    return switch (kind) {
      case KUEUE ->
          Stream.of("QuotaReserved", "Admitted")
              .flatMap(type -> StatusCondition.find(status.conditions(), type).stream())
              .filter(condition -> condition.status().equals("False"))
              .map(condition -> join(condition.reason(), condition.message()))
              .findFirst()
              .orElseGet(this::kueueStage);
      case VOLCANO ->
          StatusCondition.find(status.conditions(), "Unschedulable")
              .map(condition -> join(condition.reason(), condition.message()))
              .orElse("");
      case KAI -> {
        SchedulingCondition last =
            status.schedulingConditions().get(status.schedulingConditions().size() - 1);
        yield last.reasons().isEmpty()
            ? join(last.reason(), last.message())
            : last.reasons().stream()
                .map(each -> join(each.reason(), each.message()))
                .collect(joining("; "));
      }
    };
  }

  private String kueueStage() {
    if (Boolean.FALSE.equals(spec.active())) {
      return "its Workload is not active";
    }
    return StatusCondition.isTrue(status.conditions(), "QuotaReserved")
        ? "its quota is reserved, and its admission checks have not passed"
        : "";
  }

  private static String join(String reason, String message) {
    return reason.isEmpty() || message.isEmpty() ? reason + message : reason + ": " + message;
  }

  private String workload() {
    return metadata.ownerReferences().stream()
        .findFirst()
        .map(
            owner ->
                (owner.apiVersion().startsWith("batch.volcano.sh/") ? "Volcano" : "")
                    + owner.kind()
                    + "/"
                    + owner.name())
        .orElse("PodGroup/" + metadata.name());
  }

  private long gpus(Set<String> extraResources) {
    if (spec.podSets().stream()
        .anyMatch(set -> gpusOf(1, set.template(), extraResources) == HeldBack.SOME)) {
      return HeldBack.SOME;
    }
    long inTemplates =
        spec.podSets().stream()
            .mapToLong(set -> gpusOf(set.count(), set.template(), extraResources))
            .sum();
    return inTemplates
        + spec.minResources().entrySet().stream()
            .filter(each -> GpuResources.grants(each.getKey(), extraResources))
            .mapToLong(each -> Quantities.scheduled(each.getKey(), each.getValue()))
            .min()
            .orElse(0);
  }

  /** As {@link HeldBack#gpus}, for so many pods. */
  static long gpusOf(int pods, ListedPod template, Set<String> extraResources) {
    PodRequest request = PodRequest.of(template);
    return request
        .gpuResource(extraResources)
        .map(resource -> pods * request.amount(resource))
        .orElse(PodTotals.asksInAnotherWay(template) ? HeldBack.SOME : 0L);
  }
}
