package dev.gpumon.capacity;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.base.Text;
import dev.gpumon.fleet.ListedPod;
import dev.gpumon.verdict.PodOwner;
import java.time.Instant;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.Strings;
import org.jspecify.annotations.Nullable;

/**
 * The pods of one workload that wait alike. All but their number is that of the one that has waited
 * longest.
 *
 * @param gpuResource null if it asks for its GPUs in another way, such as a claim
 * @param links the UIDs of the pod and its owner, and its group's name, by which a queue knows it
 * @param unjudged what else the scheduler checks for it, and we do not
 */
public record WaitingPods(
    Identity identity,
    int count,
    Progress progress,
    PodRequest request,
    @Nullable String gpuResource,
    Placement placement,
    int priority,
    Map<String, String> labels,
    List<String> links,
    List<String> unjudged) {

  private static final int MAX_QUOTE = 600;

  public record Identity(
      String namespace, String workload, String pod, String uid, Instant since) {}

  /**
   * How far the pod has got.
   *
   * @param node the one that it is bound to, or else nominated for; empty for none
   * @param quote what its scheduler or its kubelet says; empty for nothing
   */
  record Progress(boolean bound, String node, List<String> gates, String scheduler, String quote) {
    static Progress of(ListedPod pod) {
      ListedPod.Spec spec = pod.spec();
      boolean bound = !spec.nodeName().isEmpty();
      String quote =
          bound
              ? Stream.concat(
                      pod.status().initContainerStatuses().stream(),
                      pod.status().containerStatuses().stream())
                  .flatMap(each -> Stream.ofNullable(each.state().waiting()))
                  .map(
                      waiting ->
                          Strings.CS.removeEnd(waiting.reason() + ": " + waiting.message(), ": "))
                  .findFirst()
                  .orElse("")
              : pod.status().condition("PodScheduled").map(ListedPod.Condition::message).orElse("");
      return new Progress(
          bound,
          bound ? spec.nodeName() : pod.status().nominatedNodeName(),
          spec.schedulingGates().stream().map(ListedPod.Named::name).limit(5).toList(),
          spec.hasOtherScheduler() ? spec.schedulerName() : "",
          Text.printable(quote, MAX_QUOTE));
    }
  }

  static WaitingPods of(
      ListedPod pod, String workload, PodRequest request, @Nullable String gpuResource) {
    ListedPod.PodMetadata metadata = pod.metadata();
    List<String> links =
        Stream.of(
                metadata.uid(),
                PodOwner.of(metadata.withoutAnnotations()).uid(),
                metadata.annotations().volcanoGroup(),
                metadata.annotations().kaiGroup(),
                metadata.labels().getOrDefault("kueue.x-k8s.io/pod-group-name", ""))
            .filter(link -> !link.isEmpty())
            .map(link -> Text.printable(link, 253))
            .toList();
    return new WaitingPods(
        new Identity(
            metadata.namespace(),
            workload,
            metadata.name(),
            metadata.uid(),
            requireNonNullElse(metadata.creationTimestamp(), Instant.EPOCH)),
        1,
        Progress.of(pod),
        request.withoutHami(),
        gpuResource,
        Placement.of(pod.spec()),
        pod.spec().priority(),
        metadata.labels(),
        links,
        unjudged(pod.spec(), request));
  }

  private static List<String> unjudged(ListedPod.Spec spec, PodRequest request) {
    Map<String, Boolean> has = new LinkedHashMap<>();
    has.put("its resource claims", !spec.resourceClaims().isEmpty());
    has.put(
        "its affinity to other pods",
        !spec.affinity().podAffinity().required().isEmpty()
            || !spec.affinity().podAntiAffinity().required().isEmpty());
    has.put(
        "its spread",
        spec.topologySpreadConstraints().stream()
            .anyMatch(spread -> spread.whenUnsatisfiable().equals("DoNotSchedule")));
    has.put("its volumes", spec.volumes().stream().anyMatch(ListedPod.Volume::isStorage));
    has.put(
        "its host ports",
        spec.allContainers()
            .flatMap(container -> container.ports().stream())
            .anyMatch(port -> port.hostPort() > 0));
    has.put("its share of a card", !request.equals(request.withoutHami()));
    has.put("the rules of " + Text.printable(spec.schedulerName(), 80), spec.hasOtherScheduler());
    return has.keySet().stream().filter(has::get).toList();
  }

  /** Is the same for pods that one explanation serves, and for anyone who works it out. */
  public String id() {
    String stage =
        progress.bound()
            ? "bound " + StringUtils.substringBefore(progress.quote(), ":")
            : progress.gates() + progress.node();
    return Text.hash(
        String.join(
            "\n",
            identity.namespace(),
            identity.workload(),
            stage,
            request.toString(),
            placement.toString(),
            priority + unjudged.toString()));
  }

  WaitingPods plus(WaitingPods other) {
    Comparator<Identity> order = Comparator.comparing(Identity::since).thenComparing(Identity::pod);
    WaitingPods first = order.compare(identity, other.identity) <= 0 ? this : other;
    return new WaitingPods(
        first.identity,
        count + other.count,
        first.progress,
        request,
        gpuResource,
        placement,
        priority,
        first.labels,
        first.links,
        unjudged);
  }

  /** The GPUs that all these pods ask for; 0 if that is not known. */
  public long gpus() {
    return gpuResource == null ? 0 : count * request.amount(gpuResource);
  }
}
