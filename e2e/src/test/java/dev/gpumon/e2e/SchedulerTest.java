package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.kube.ApiJson;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.capacity.Audience;
import dev.gpumon.capacity.ClusterRoom;
import dev.gpumon.capacity.Explanation;
import dev.gpumon.capacity.PodTotals;
import dev.gpumon.capacity.WaitExplainer;
import dev.gpumon.capacity.WaitReason;
import dev.gpumon.capacity.cli.QueueKind;
import dev.gpumon.e2e.harness.Scheduler;
import dev.gpumon.fleet.FleetSnapshot;
import dev.gpumon.fleet.ListedPod;
import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/** The real scheduler judges what gpumon says of waiting pods, on nodes that are only objects. */
class SchedulerTest extends OnControlPlane {
  private static final int CASES = 500;
  private static final String WAITING = SchedulingCase.WAITING;

  @BeforeAll
  void prepare() {
    cluster.crds.installOurs();
    cluster.createNamespaces(WAITING, SchedulingCase.RUNNING, "ml");
    cluster.apply(
        "test",
        "{apiVersion: gpumon.dev/v1alpha1, kind: GpuMonitoring, metadata: {name: cluster}}");
    cluster.apply(
        "test",
        "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: heavy}, handler: heavy,"
            + " overhead: {podFixed: {cpu: 4250m, memory: 16Gi}}}");
  }

  @Test
  @Order(1)
  void itBindsExactlyThePodsThatWeSayFitAndThoseWhoseIdlersGo() {
    IntStream.range(0, CASES)
        .parallel()
        .forEach(number -> new SchedulingCase(number, cluster.api).create());
    List<Explanation> said = explainWithEveryHolderIdle();
    Scheduler.start(cluster);
    Set<String> fitting =
        said.stream()
            .filter(each -> each.reason() == WaitReason.Fits)
            .map(each -> each.pods().identity().pod())
            .collect(toSet());
    assertThat(said).hasSize(CASES);
    assertThat(fitting).hasSizeBetween(CASES / 5, CASES * 4 / 5);
    assertThat(said)
        .extracting(each -> each.reason().name())
        .contains("Selector", "Stranded", "Tainted", "Cordoned", "TooLarge", "NoSuchNode", "Gated")
        .doesNotContain("NotJudged");

    assertThat(Scheduler.awaitVerdicts(cluster, WAITING))
        .containsExactlyInAnyOrderElementsOf(fitting);

    List<Explanation> behindIdlers = said.stream().filter(each -> each.remedy() != null).toList();
    assertThat(behindIdlers).hasSizeGreaterThan(CASES / 20);
    for (Explanation each : behindIdlers) {
      each.remedy()
          .holders()
          .forEach(
              idle ->
                  cluster.api.delete(
                      "/api/v1/namespaces/"
                          + idle.pod().namespace()
                          + "/pods/"
                          + idle.pod().pod()));
      fitting.add(each.pods().identity().pod());
    }
    eventually(
        () ->
            assertThat(Scheduler.bound(cluster, WAITING))
                .containsExactlyInAnyOrderElementsOf(fitting));
  }

  private List<Explanation> explainWithEveryHolderIdle() {
    var pods = new PodTotals(Set.of());
    Map<String, List<Object>> holders = new HashMap<>();
    ListedPod.in(null)
        .forEach(
            cluster.client,
            pods.andThen(
                pod ->
                    holders
                        .computeIfAbsent(pod.spec().nodeName(), node -> new ArrayList<>())
                        .add(
                            Map.of(
                                "podUid",
                                pod.metadata().uid(),
                                "idleSince",
                                "2026-01-01T00:00:00Z"))));
    Map<String, NodeStatus> reports = new HashMap<>();
    holders.forEach(
        (node, own) ->
            reports.put(
                node,
                ApiJson.convert(
                    Map.of("coverage", "Full", "gpuCount", 8, "mode", "Exclusive", "holders", own),
                    NodeStatus.class)));
    var explainer =
        new WaitExplainer(
            new ClusterRoom(FleetSnapshot.NODES.list(cluster.client), pods, reports),
            Audience.ADMINISTRATOR,
            Instant.now());
    return pods.waiting().stream()
        .filter(each -> each.identity().namespace().equals(WAITING))
        .map(explainer::explain)
        .toList();
  }

  @Test
  @Order(2)
  void capacityCountsThePodsThatItThenBindsAndANominatedPodKeepsItsRoom() {
    cluster.api.create(
        "",
        "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value:"
            + " 10}");
    String amounts = "{nvidia.com/gpu: 8, cpu: 20, memory: 64Gi, pods: 110}";
    cluster.api.create(
        "",
        "{apiVersion: v1, kind: Node, metadata: {name: big, labels: {nvidia.com/gpu.product: NVIDIA-B200}}, status: {capacity: %s, allocatable: %1$s}}"
            .formatted(amounts));
    assertThat(
            json("capacity", "--gpus=1", "--cpu=6", "--memory=1Gi", "--model=B200", "-o=json")
                .get("fit")
                .asInt())
        .isEqualTo(3);
    assertThat(probe.gpumon("capacity").out())
        .containsPattern("B200 +8 +0 +0 +\\d")
        .contains("FIT-8", "workloads wait for");
    assertThat(probe.gpumon("capacity", "--model=B20").err()).contains("no node offers 'B20'");
    assertThat(probe.gpumon("capacity", "--gpus=1", "--memory=lots").err())
        .contains("--memory: 'lots'");

    IntStream.range(0, 4).forEach(each -> pod("small-" + each, 1, 6, ""));
    assertThat(Scheduler.awaitVerdicts(cluster, "ml")).hasSize(3);
    assertThat(why("small-3")).contains("has only 2 cores free");

    // With no kubelet, the pod that it preempts never ends.
    pod("urgent", 6, 1, ", priorityClassName: high");
    eventually(() -> assertThat(why("urgent")).contains("The scheduler has chosen big for it"));
    pod("late", 1, 0, "");
    assertThat(Scheduler.awaitVerdicts(cluster, "ml")).doesNotContain("late");
    assertThat(why("late")).doesNotContain("It fits");
    cluster.api.delete("/api/v1/namespaces/ml/pods");
  }

  @Test
  @Order(3)
  void aSuspendedJobAndAQuotaAreFoundThoughTheyHaveNoPod() {
    cluster.api.create(
        "ml",
        "{apiVersion: v1, kind: ResourceQuota, metadata: {name: gpus}, spec: {hard:"
            + " {requests.nvidia.com/gpu: 1}}}");
    eventually(() -> assertThat(cluster.kubectl("get", "quota", "-n", "ml")).contains("0/1"));
    job("paused", true);
    job("greedy", false);
    cluster.api.create(
        "ml",
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: serve}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [%s]}}}}"
            .formatted(container(2, 1)));

    assertThat(why("paused"))
        .contains("Job/paused in ml has waited", "for 4 GPUs", "the Job is suspended");
    eventually(
        () ->
            assertThat(why("Job/greedy"))
                .contains("A ResourceQuota refused", "exceeded quota: gpus"));
    eventually(() -> assertThat(why("serve")).contains("Deployment/serve", "exceeded quota: gpus"));
    cluster.api.mergePatch(
        "/api/v1/namespaces/ml/resourcequotas/gpus",
        "spec: {hard: {requests.nvidia.com/gpu: null, requests.cpu: 500m}}");
    cluster.kubectl("rollout", "restart", "deployment/serve", "-n", "ml");
    eventually(() -> assertThat(why("serve")).contains("for 2 GPUs", "requested: requests.cpu=1"));
    cluster.api.create(
        "ml",
        "{apiVersion: batch/v1, kind: Job, metadata: {name: claims}, spec: {suspend: true,"
            + " template: {spec: {restartPolicy: Never, containers: [{name: a, image: none}],"
            + " resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]}}}}");
    assertThat(why("claims")).contains("for GPUs", "the Job is suspended");
    cluster.kubectl("delete", "quota/gpus", "job/greedy", "deployment/serve", "-n", "ml");
    assertThat(why("greedy")).startsWith("No pod or workload named greedy waits");
    assertThat(probe.gpumon("why", "a b;c").code()).isEqualTo(2);
  }

  /**
   * With their published CRDs in the reference data, the server refuses any field that they lack.
   */
  @Test
  @Order(4)
  void theQueuesOwnReasonsAreQuoted() {
    cluster.crds.install(
        Stream.of(QueueKind.values()).map(kind -> kind.versions().get(0)).toList());
    String uid =
        cluster
            .api
            .get("/apis/batch/v1/namespaces/ml/jobs/paused")
            .json()
            .at("/metadata/uid")
            .asText();
    queue(
        QueueKind.KUEUE,
        "job-paused-1a2b3",
        "ownerReferences: [{apiVersion: batch/v1, kind: Job, name: paused, uid: " + uid + "}]",
        "{queueName: team-a, podSets: [{name: main, count: 2, template: {spec: {containers: [%s]}}}]}"
            .formatted(container(2, 1)),
        "{conditions: [{type: QuotaReserved, status: 'False', reason: WaitingForQuota, message: 4"
            + " more needed, lastTransitionTime: '2026-01-01T00:00:00Z'}]}");
    queue(
        QueueKind.VOLCANO,
        "gang",
        "",
        "{queue: default, minMember: 2, minResources: {nvidia.com/gpu: 16, requests.nvidia.com/gpu:"
            + " 16}}",
        "{phase: Pending, conditions: [{type: Unschedulable, status: 'True', reason:"
            + " NotEnoughResources, message: 2/0 tasks in gang unschedulable}]}");
    queue(
        QueueKind.KAI,
        "pg-half",
        "",
        "{queue: vision, minMember: 1}",
        "{schedulingConditions: [{type: UnschedulableOnNodePool, status: 'True', nodePool: default,"
            + " reasons: [{reason: OverLimit, message: vision is over its limit}]}]}");
    cluster.api.create(
        "ml",
        "{apiVersion: v1, kind: Pod, metadata: {name: half, annotations: {pod-group-name: pg-half,"
            + " gpu-fraction: '0.5'}}, spec: {schedulerName: kai-scheduler, containers: [{name: a,"
            + " image: none}]}}");

    assertThat(why("paused"))
        .contains(
            "for 4 GPUs",
            "Kueue holds it in the queue team-a",
            "Kueue says: WaitingForQuota: 4 more needed")
        .doesNotContain("suspended");
    assertThat(why("gang")).contains("for 16 GPUs", "Volcano says: NotEnoughResources: 2/0 tasks");
    assertThat(why("half")).contains("KAI says: OverLimit: vision is over its limit");

    cluster.kubectl(
        "create", "rolebinding", "view", "-n", "ml", "--clusterrole=view", "--user=ann");
    cluster.kubectl(
        "create", "role", "report", "-n", "ml", "--verb=list", "--resource=gpunamespacereports");
    cluster.kubectl("create", "rolebinding", "report", "-n", "ml", "--role=report", "--user=ann");
    eventually(
        () ->
            assertThat(probe.gpumon("why", "-n", "ml", "--as=ann").text())
                .contains("ml/Job/paused", "Suspended", "you may not list Kueue's Workloads"));
    assertThat(probe.gpumon("capacity", "--as=ann").err()).contains("ClusterRole gpumon-view");
  }

  private void queue(QueueKind kind, String name, String metadata, String spec, String status) {
    ResourceDefinitionContext names = kind.versions().get(0);
    String version = names.getGroup() + "/" + names.getVersion();
    cluster.api.create(
        "ml",
        "{apiVersion: %s, kind: %s, metadata: {name: %s, %s}, spec: %s}"
            .formatted(version, names.getKind(), name, metadata, spec));
    // Volcano's kind has no subresource for its status.
    String path = "/apis/%s/namespaces/ml/%s/%s".formatted(version, names.getPlural(), name);
    cluster.api.mergePatch(
        cluster.api.get(path + "/status").ok() ? path + "/status" : path, "status: " + status);
  }

  private void job(String name, boolean suspend) {
    cluster.api.create(
        "ml",
        "{apiVersion: batch/v1, kind: Job, metadata: {name: %s}, spec: {suspend: %s, parallelism: 2, template: {spec: {restartPolicy: Never, containers: [%s]}}}}"
            .formatted(name, suspend, container(2, 1)));
  }

  private void pod(String name, int gpus, int cores, String more) {
    cluster.api.create(
        "ml",
        "{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {nodeSelector: {nvidia.com/gpu.product: NVIDIA-B200}, containers: [%s]%s}}"
            .formatted(name, container(gpus, cores), more));
  }

  private static String container(int gpus, int cores) {
    return "{name: main, image: none, resources: {limits: {nvidia.com/gpu: %d, cpu: %d}}}"
        .formatted(gpus, cores);
  }

  private String why(String name) {
    return probe.gpumon("why", name, "-n", "ml").text();
  }

  private JsonNode json(String... command) {
    return Kube.SERIALIZATION.unmarshal(probe.gpumon(command).out(), JsonNode.class);
  }
}
