package dev.gpumon.e2e.standin;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.Resources;
import dev.gpumon.base.Text;
import dev.gpumon.base.Threads;
import dev.gpumon.base.kube.ApiWrites;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Wait;
import dev.gpumon.reconcile.install.ForeignKind;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpecBuilder;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import io.fabric8.kubernetes.api.model.apps.DaemonSetBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;

/**
 * Stands in for the GPU Operator's controller. Like the real one, it replaces the exporter's
 * DaemonSet only when the hash of what it wants changes, and mounts the CSV by subPath: editing a
 * ConfigMap restarts nothing, and naming a missing one stops the pods.
 */
public final class GpuOperatorStandIn implements AutoCloseable {
  public static final String NAMESPACE = "nvidia-stack";
  public static final String POLICY = "site-policy";
  public static final String CSV_PATH = "/etc/dcgm-exporter/dcgm-metrics.csv";

  public static final String NODE_LABEL = "nvidia.com/gpu.deploy.dcgm-exporter";
  private static final String NAME = "nvidia-dcgm-exporter";
  private static final String HASH = "nvidia.com/last-applied-hash";

  private final KubernetesClient client;
  private final ScheduledExecutorService loop;
  private final List<SharedIndexInformer<?>> watches;
  private final AtomicBoolean changed = new AtomicBoolean(true);
  private volatile boolean paused;

  /** Installs the CRD and a ClusterPolicy, as NVIDIA's chart does. */
  public GpuOperatorStandIn(ControlPlane cluster) {
    client = cluster.client;
    cluster.crds.install(ForeignKind.CLUSTER_POLICY, ForeignKind.GPU_CLUSTER);
    cluster.apply("helm", "{apiVersion: v1, kind: Namespace, metadata: {name: " + NAMESPACE + "}}");
    cluster.apply("helm", policyYaml());
    Runnable onChange = () -> changed.set(true);
    watches =
        List.of(
            Informers.start(
                client.genericKubernetesResources(ForeignKind.CLUSTER_POLICY.context()), onChange),
            Informers.start(
                client.genericKubernetesResources(ForeignKind.GPU_CLUSTER.context()), onChange),
            Informers.start(client.apps().daemonSets().inNamespace(NAMESPACE), onChange));
    loop = Threads.repeat("gpu-operator", Duration.ofMillis(200), this::reconcileIfChanged);
  }

  public static String policyYaml() {
    return Resources.text(GpuOperatorStandIn.class, "/dev/gpumon/e2e/clusterpolicy.yaml");
  }

  public JsonNode policy() {
    return json(find().orElseThrow());
  }

  private Optional<GenericKubernetesResource> find() {
    return Stream.of(ForeignKind.CLUSTER_POLICY, ForeignKind.GPU_CLUSTER)
        .flatMap(
            kind -> client.genericKubernetesResources(kind.context()).list().getItems().stream())
        .findFirst();
  }

  public List<Pod> exporterPods() {
    return client.pods().inNamespace(NAMESPACE).list().getItems();
  }

  /** While it is paused the DaemonSet stays as it is, as during a rollout that takes hours. */
  public void pause(boolean value) {
    paused = value;
  }

  private void reconcileIfChanged() {
    if (!paused && changed.getAndSet(false)) {
      try {
        reconcile();
      } catch (KubernetesClientException e) {
        changed.set(true);
        throw e;
      }
    }
  }

  private void reconcile() {
    GenericKubernetesResource policy = find().orElse(null);
    if (policy == null) {
      return;
    }
    if (!json(policy).has("status")) {
      client
          .genericKubernetesResources(ForeignKind.of(policy).context())
          .resource(policy)
          .subresource("status")
          .patch(
              PatchContext.of(PatchType.JSON_MERGE),
              "{\"status\":{\"state\":\"ready\",\"namespace\":\"" + NAMESPACE + "\"}}");
    }
    DaemonSet wanted =
        daemonSet(
            ForeignKind.of(policy) == ForeignKind.GPU_CLUSTER ? NAME + "-dra" : NAME,
            json(policy).path("spec"));
    wanted.getMetadata().setOwnerReferences(List.of(ApiWrites.ownerReference(policy)));
    String hash = Text.hash(Kube.SERIALIZATION.asJson(wanted));
    wanted.getMetadata().getAnnotations().put(HASH, hash);
    DaemonSet live = client.resource(wanted).get();
    if (live == null) {
      client.resource(wanted).create();
    } else if (!hash.equals(live.getMetadata().getAnnotations().get(HASH))) {
      client.resource(wanted).update();
    }
  }

  private static DaemonSet daemonSet(String name, JsonNode spec) {
    JsonNode exporter = spec.path("dcgmExporter");
    String config = exporter.at("/config/name").asText();
    Map<String, String> env =
        new TreeMap<>(
            Map.of(
                "DCGM_EXPORTER_LISTEN",
                ":9400",
                "DCGM_EXPORTER_KUBERNETES",
                "true",
                "DCGM_EXPORTER_COLLECTORS",
                config.isEmpty() ? "/etc/dcgm-exporter/dcp-metrics-included.csv" : CSV_PATH));
    exporter
        .path("env")
        .forEach(
            variable -> env.put(variable.path("name").asText(), variable.path("value").asText()));
    var container =
        new ContainerBuilder()
            .withName(name)
            .withImage(
                exporter.path("repository").asText("local.test")
                    + "/"
                    + exporter.path("image").asText("dcgm-exporter")
                    + ":"
                    + exporter.path("version").asText("4.6.0-4.8.3"))
            .withEnv(
                env.entrySet().stream()
                    .map(variable -> new EnvVar(variable.getKey(), variable.getValue(), null))
                    .toList())
            .withArgs(exporter.path("args").valueStream().map(JsonNode::asText).toList())
            .addNewPort()
            .withName("metrics")
            .withContainerPort(9400)
            .endPort()
            .withNewReadinessProbe()
            .withPeriodSeconds(1)
            .withNewHttpGet()
            .withPath("/health")
            .withNewPort(9400)
            .endHttpGet()
            .endReadinessProbe();
    var pod =
        new PodSpecBuilder()
            .addToNodeSelector(NODE_LABEL, "true")
            .withTerminationGracePeriodSeconds(2L);
    if (!config.isEmpty()) {
      container
          .addNewVolumeMount()
          .withName("metrics-config")
          .withMountPath(CSV_PATH)
          .withSubPath("dcgm-metrics.csv")
          .endVolumeMount();
      pod.addNewVolume()
          .withName("metrics-config")
          .withNewConfigMap()
          .withName(config)
          .endConfigMap()
          .endVolume();
    }
    return new DaemonSetBuilder()
        .withNewMetadata()
        .withNamespace(NAMESPACE)
        .withName(name)
        .endMetadata()
        .withNewSpec()
        .withNewUpdateStrategy()
        .withType(spec.at("/daemonsets/updateStrategy").asText("RollingUpdate"))
        .endUpdateStrategy()
        .withNewSelector()
        .addToMatchLabels("app", name)
        .endSelector()
        .withNewTemplate()
        .withNewMetadata()
        .addToLabels("app", name)
        .endMetadata()
        .withSpec(pod.withContainers(container.build()).build())
        .endTemplate()
        .endSpec()
        .build();
  }

  private static JsonNode json(Object object) {
    return Kube.SERIALIZATION.convertValue(object, JsonNode.class);
  }

  @Override
  public void close() {
    loop.shutdown();
    watches.forEach(SharedIndexInformer::close);
    Wait.until("the GPU Operator to stop", loop::isTerminated);
  }

  /** What the ClusterPolicy names; empty for nothing. */
  public String configName() {
    return policy().at("/spec/dcgmExporter/config/name").asText();
  }

  /** The stock ClusterPolicy with more fields, in YAML, in its dcgmExporter. */
  public static String policyWith(String fields) {
    return policyYaml().replace("    enabled: true\n", "    enabled: true\n    " + fields + "\n");
  }
}
