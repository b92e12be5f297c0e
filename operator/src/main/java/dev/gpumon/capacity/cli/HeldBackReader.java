package dev.gpumon.capacity.cli;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.GpuResources;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.base.kube.ApiStream;
import dev.gpumon.base.kube.Metadata;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.StatusCondition;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.capacity.PodTotals;
import dev.gpumon.capacity.WaitReason;
import dev.gpumon.fleet.ListedPod;
import io.fabric8.kubernetes.api.model.batch.v1.Job;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BinaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * Reads the waits that pods do not show: suspended Jobs, pods that a ResourceQuota refuses, and the
 * batch schedulers' queues. What the user may not read goes into {@code gaps}.
 */
record HeldBackReader(
    KubernetesClient client,
    @Nullable String namespace,
    Set<String> extraResources,
    List<String> gaps) {
  /** A controller tries again at least this often, so an older refusal is over. */
  private static final Duration REFUSAL_AGE = Duration.ofMinutes(20);

  private static final Pattern REQUESTED =
      Pattern.compile("requested: (?:\\S*,)?(?:requests|limits)\\.([^=, ]+/[^=, ]+)=([0-9]{1,9})");

  private record JobJson(Metadata metadata, Spec spec, Status status) {
    record Spec(
        boolean suspend,
        @Nullable Integer parallelism,
        @Nullable Integer completions,
        ListedPod template) {}

    record Status(int active, int succeeded, List<StatusCondition> conditions) {}

    /** How many more pods it should have now. */
    int missingPods() {
      if (StatusCondition.isTrue(status.conditions(), "Complete")
          || StatusCondition.isTrue(status.conditions(), "Failed")) {
        return 0;
      }
      int left =
          spec.completions() == null ? Integer.MAX_VALUE : spec.completions() - status.succeeded();
      return Math.min(left, requireNonNullElse(spec.parallelism(), 1)) - status.active();
    }
  }

  private record WithTemplate(TemplateSpec spec) {
    record TemplateSpec(ListedPod template) {}
  }

  private record EventJson(
      Metadata.Basic metadata,
      Subject involvedObject,
      String message,
      @Nullable Instant lastTimestamp) {
    record Subject(String kind, String name, String uid) {}
  }

  /** A queue's own word comes before that of a Job which it has suspended. */
  List<HeldBack> read(PodTotals pods, Instant now) {
    List<HeldBack> all = new ArrayList<>();
    for (QueueKind kind : QueueKind.values()) {
      all.addAll(readQueue(kind));
    }
    Set<String> queued = all.stream().flatMap(each -> each.links().stream()).collect(toSet());
    Map<String, HeldBack> jobs = new HashMap<>();
    list(ResourceQuery.of(
            "the Jobs", ApiPaths.of(Job.class, namespace), JobJson.class, this::ofJob))
        .ifPresent(found -> found.forEach(job -> jobs.put(job.links().get(0), job)));
    jobs.values().stream()
        .filter(
            job ->
                job.reason() == WaitReason.Suspended && Collections.disjoint(queued, job.links()))
        .forEach(all::add);
    all.addAll(readRefusals(jobs, pods, now));
    return all;
  }

  private List<HeldBack> readQueue(QueueKind kind) {
    for (ResourceDefinitionContext version : kind.versions()) {
      String path = "/apis/" + version.getGroup() + "/" + version.getVersion();
      // RBAC refuses a list of a kind that does not exist, so discovery is asked first.
      if (ApiStream.get(client, path, ListedPod.Named.class).isPresent()) {
        String plural =
            (namespace == null ? "" : "/namespaces/" + namespace) + "/" + version.getPlural();
        return list(ResourceQuery.of(
                kind.product() + "'s " + version.getKind() + "s",
                path + plural,
                QueueObject.class,
                object -> object.heldBack(kind, extraResources)))
            .orElse(List.of());
      }
    }
    return List.of();
  }

  /** A Job that lacks pods and is not suspended counts only with a refusal. */
  private @Nullable HeldBack ofJob(JobJson job) {
    long gpus = QueueObject.gpusOf(job.missingPods(), job.spec().template(), extraResources);
    if (gpus == 0 || job.missingPods() <= 0) {
      return null;
    }
    Metadata metadata = job.metadata();
    return new HeldBack(
        metadata.namespace(),
        job.metadata()
            .controller()
            .filter(owner -> owner.kind().equals("JobSet"))
            .map(owner -> "JobSet/" + owner.name())
            .orElse("Job/" + metadata.name()),
        requireNonNullElse(metadata.creationTimestamp(), Instant.EPOCH),
        Stream.concat(
                Stream.of(metadata.uid()),
                metadata.ownerReferences().stream().map(Metadata.Owner::uid))
            .toList(),
        gpus,
        job.spec().suspend() ? WaitReason.Suspended : WaitReason.OverQuota,
        "It has no pod, since the Job is suspended. It starts when spec.suspend is set to false.",
        Optional.ofNullable(metadata.labels().get("kueue.x-k8s.io/queue-name"))
            .map(queue -> "Kueue does that when it admits the Job from the queue " + queue + "."));
  }

  /** Only an Event says that a quota has refused a pod. */
  private List<HeldBack> readRefusals(Map<String, HeldBack> jobs, PodTotals pods, Instant now) {
    Map<String, EventJson> latest = new HashMap<>();
    for (String reason : List.of("FailedCreate", "FailedCreatePod")) {
      ResourceQuery<EventJson> query =
          ResourceQuery.of(
              "the Events",
              ApiPaths.core(namespace, "events"),
              EventJson.class,
              event -> isRecentRefusal(event, now) ? event : null);
      list(query.where("reason=" + reason))
          .orElse(List.of())
          .forEach(
              event ->
                  latest.merge(
                      event.involvedObject().uid(),
                      event,
                      BinaryOperator.maxBy(
                          Comparator.comparing(each -> requireNonNull(each.lastTimestamp())))));
    }
    return latest.values().stream()
        .flatMap(
            event -> ofRefusal(event, jobs.get(event.involvedObject().uid()), pods, now).stream())
        .toList();
  }

  private static boolean isRecentRefusal(EventJson event, Instant now) {
    return event.lastTimestamp() != null
        && event.lastTimestamp().isAfter(now.minus(REFUSAL_AGE))
        && event.message().matches("(?s).*(exceeded|failed) quota.*");
  }

  /**
   * A Job says whether it still lacks pods. Any other workload does not if it has made one since.
   */
  private Optional<HeldBack> ofRefusal(
      EventJson event, @Nullable HeldBack job, PodTotals pods, Instant now) {
    EventJson.Subject subject = event.involvedObject();
    Instant time = requireNonNull(event.lastTimestamp());
    String summary = "A ResourceQuota refused a pod of it " + Cells.age(time, now) + " ago.";
    Optional<String> quote =
        Optional.of(
            "The API server says: "
                + Text.printable(StringUtils.substringAfter(event.message(), "forbidden: "), 600));
    if (job != null) {
      return Optional.of(
              new HeldBack(
                  job.namespace(),
                  job.workload(),
                  job.since(),
                  List.of(),
                  job.gpus(),
                  WaitReason.OverQuota,
                  summary,
                  quote))
          .filter(any -> job.reason() == WaitReason.OverQuota);
    }
    String workload =
        subject.kind().equals("ReplicaSet")
            ? "Deployment/" + StringUtils.substringBeforeLast(subject.name(), "-")
            : subject.kind() + "/" + subject.name();
    String in = event.metadata().namespace();
    if (subject.kind().equals("Job")
        || pods.lastCreated(in, workload).filter(time::isBefore).isPresent()) {
      return Optional.empty();
    }
    return Optional.of(
        new HeldBack(
            in,
            workload,
            requireNonNullElse(event.metadata().creationTimestamp(), time),
            List.of(),
            gpusOfRefused(event),
            WaitReason.OverQuota,
            summary,
            quote));
  }

  /** The refusal names only what passed the quota, which may be the pod's cores. */
  private long gpusOfRefused(EventJson event) {
    Matcher requested = REQUESTED.matcher(event.message());
    if (requested.find() && GpuResources.grants(requested.group(1), extraResources)) {
      return Long.parseLong(requested.group(2));
    }
    EventJson.Subject owner = event.involvedObject();
    if (!Set.of("ReplicaSet", "StatefulSet").contains(owner.kind())
        || !Arguments.isNodeName(owner.name())) {
      return 0;
    }
    String path =
        "/apis/apps/v1/namespaces/%s/%ss"
            .formatted(event.metadata().namespace(), owner.kind().toLowerCase(Locale.ROOT));
    return list(
            ResourceQuery.of("the " + owner.kind() + "s", path, WithTemplate.class)
                .where("metadata.name=" + owner.name()))
        .orElse(List.of())
        .stream()
        .mapToLong(found -> QueueObject.gpusOf(1, found.spec().template(), extraResources))
        .sum();
  }

  private <T> Optional<List<T>> list(ResourceQuery<T> query) {
    try {
      return Optional.of(query.listIfServed(client));
    } catch (KubernetesClientException e) {
      if (e.getCode() != 403) {
        throw e;
      }
      String gap =
          "you may not list " + query.what() + ", so some waiting workloads may be missing";
      if (!gaps.contains(gap)) {
        gaps.add(gap);
      }
      return Optional.empty();
    }
  }
}
