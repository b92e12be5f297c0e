package dev.gpumon.e2e.standin;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.controller.observe.ClusterPolicy;
import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.support.Kube;
import dev.gpumon.support.Resources;
import dev.gpumon.support.Text;
import dev.gpumon.support.Threads;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpecBuilder;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import io.fabric8.kubernetes.api.model.apps.DaemonSetBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ScheduledExecutorService;

/**
 * Stands in for the GPU Operator's controller. Like the real one, it replaces the exporter's
 * DaemonSet only when the hash of what it wants changes, and mounts the CSV by subPath: editing a
 * ConfigMap restarts nothing, and naming a missing one stops the pods.
 */
public final class GpuOperatorStandIn implements AutoCloseable {
  public static final String NAMESPACE = "nvidia-stack";
  public static final String POLICY = "site-policy";
  public static final String CSV_PATH = "/etc/dcgm-exporter/dcgm-metrics.csv";

  private static final String NAME = "nvidia-dcgm-exporter";
  private static final String HASH = "nvidia.com/last-applied-hash";

  private final KubernetesClient client;
  private final ScheduledExecutorService loop;
  private volatile boolean paused;

  /** Installs the CRD and a ClusterPolicy, as NVIDIA's chart does. */
  public GpuOperatorStandIn(ControlPlane cluster) {
    client = cluster.client;
    cluster.installCrd("data/gpu-operator/clusterpolicies-crd.yaml", "clusterpolicy-crd.yaml");
    cluster.kubectl("create", "namespace", NAMESPACE);
    cluster.apply("helm", policyYaml());
    loop = Threads.repeat("gpu-operator", Duration.ofMillis(300), this::reconcile);
  }

  public static String policyYaml() {
    return Resources.text(GpuOperatorStandIn.class, "/dev/gpumon/e2e/clusterpolicy.yaml");
  }

  public JsonNode policy() {
    return json(client.genericKubernetesResources(ClusterPolicy.KIND).withName(POLICY).require());
  }

  public List<Pod> exporterPods() {
    return client.pods().inNamespace(NAMESPACE).withLabel("app", NAME).list().getItems();
  }

  /** A paused one is like a rollout that takes hours. */
  public void pause(boolean value) {
    paused = value;
  }

  private void reconcile() {
    var resource = client.genericKubernetesResources(ClusterPolicy.KIND).withName(POLICY);
    GenericKubernetesResource policy = paused ? null : resource.get();
    if (policy == null) {
      return;
    }
    if (!json(policy).has("status")) {
      resource
          .subresource("status")
          .patch(
              PatchContext.of(PatchType.JSON_MERGE),
              "{\"status\":{\"state\":\"ready\",\"namespace\":\"" + NAMESPACE + "\"}}");
    }
    DaemonSet wanted = daemonSet(json(policy).at("/spec/dcgmExporter"));
    wanted.getMetadata().setOwnerReferences(List.of(Kube.ownerReference(policy)));
    String hash = Text.hash(Kube.SERIALIZATION.asJson(wanted));
    wanted.getMetadata().getAnnotations().put(HASH, hash);
    DaemonSet live = client.resource(wanted).get();
    if (live == null) {
      client.resource(wanted).create();
    } else if (!hash.equals(live.getMetadata().getAnnotations().get(HASH))) {
      client.resource(wanted).update();
    }
  }

  private static DaemonSet daemonSet(JsonNode exporter) {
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
            .withName(NAME)
            .withImage(
                exporter.path("repository").asText()
                    + "/"
                    + exporter.path("image").asText()
                    + ":"
                    + exporter.path("version").asText())
            .withEnv(
                env.entrySet().stream()
                    .map(variable -> new EnvVar(variable.getKey(), variable.getValue(), null))
                    .toList())
            .withNewReadinessProbe()
            .withPeriodSeconds(1)
            .withNewHttpGet()
            .withPath("/health")
            .withNewPort(9400)
            .endHttpGet()
            .endReadinessProbe();
    var pod =
        new PodSpecBuilder()
            .addToNodeSelector("nvidia.com/gpu.present", "true")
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
        .withName(NAME)
        .endMetadata()
        .withNewSpec()
        .withNewSelector()
        .addToMatchLabels("app", NAME)
        .endSelector()
        .withNewTemplate()
        .withNewMetadata()
        .addToLabels("app", NAME)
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
    loop.shutdownNow();
  }
}
