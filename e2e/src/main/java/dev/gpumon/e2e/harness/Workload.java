package dev.gpumon.e2e.harness;

import dev.gpumon.e2e.standin.Hardware;
import io.fabric8.kubernetes.api.model.AffinityBuilder;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.NamespaceBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.Quantity;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Pods that use a GPU, on a real node or the simulated one. */
public final class Workload {
  public static final String NAMESPACE = "research";

  /** An image that sets NVIDIA_VISIBLE_DEVICES=all, as CUDA's do. */
  public static final String CUDA_IMAGE = "local.test/cuda:1";

  public static final String PLAIN_IMAGE = "local.test/plain:1";

  /**
   * Names the GPU that a container takes. Without it, the container takes the one that it was
   * given.
   */
  public static final String TARGET = "USES_GPU";

  /**
   * On a real node, a file for each GPU. Holding one open is using that GPU, to the fake driver.
   */
  public static final Path DEVICES = Path.of("/run/fake-gpus");

  public static final String SCRIPT =
      "exec 3<" + DEVICES + "/${" + TARGET + ":-$NVIDIA_VISIBLE_DEVICES}; exec sleep 86400";

  private Workload() {}

  /** A pod that asks for its GPU, and one for each way that a pod can take one without asking. */
  public static List<Pod> cast() {
    return List.of(
        pod(
            "proper",
            asking("main", "nvidia.com/gpu")
                .editResources()
                .addToLimits(Map.of("cpu", new Quantity("100m"), "memory", new Quantity("64Mi")))
                .endResources()
                .build()),
        pod(
            "env-all",
            taking(0, PLAIN_IMAGE)
                .addToEnv(new EnvVar("NVIDIA_VISIBLE_DEVICES", "all", null))
                .build()),
        pod(
            "env-one",
            taking(1, PLAIN_IMAGE)
                .addToEnv(new EnvVar("NVIDIA_VISIBLE_DEVICES", Hardware.uuid(1), null))
                .build()),
        pod(
            "privileged",
            taking(1, PLAIN_IMAGE)
                .withNewSecurityContext()
                .withPrivileged(true)
                .endSecurityContext()
                .build()),
        pod("cuda-image", taking(1, CUDA_IMAGE).build()));
  }

  public static ContainerBuilder container(String name, String image) {
    return new ContainerBuilder()
        .withName(name)
        .withImage(image)
        .withCommand("sh", "-c", SCRIPT)
        .addNewVolumeMount()
        .withName("gpus")
        .withMountPath(DEVICES.toString())
        .endVolumeMount();
  }

  /** It asks for one of this resource, and uses the GPU that it is given. */
  public static ContainerBuilder asking(String name, String resource) {
    return container(name, CUDA_IMAGE)
        .withNewResources()
        .addToLimits(resource, new Quantity("1"))
        .endResources();
  }

  public static ContainerBuilder taking(int gpu, String image) {
    return container("main", image).addToEnv(new EnvVar(TARGET, Hardware.uuid(gpu), null));
  }

  public static Pod pod(String name, Container... containers) {
    return new PodBuilder()
        .withNewMetadata()
        .withNamespace(NAMESPACE)
        .withName(name)
        .endMetadata()
        .withNewSpec()
        .withTerminationGracePeriodSeconds(1L)
        .withContainers(containers)
        .addNewVolume()
        .withName("gpus")
        .withNewHostPath(DEVICES.toString(), null)
        .endVolume()
        .endSpec()
        .build();
  }

  /**
   * The simulated node leaves it waiting, as it does any pod whose affinity does not name the node.
   */
  public static Pod waiting(String name, int gpus) {
    Pod pod =
        pod(
            name,
            container("main", CUDA_IMAGE)
                .withNewResources()
                .addToLimits("nvidia.com/gpu", new Quantity(String.valueOf(gpus)))
                .endResources()
                .build());
    pod.getSpec()
        .setAffinity(new AffinityBuilder().withNewNodeAffinity().endNodeAffinity().build());
    return pod;
  }

  public static void start(ControlPlane cluster, List<Pod> pods) {
    cluster
        .client
        .resource(
            new NamespaceBuilder().withNewMetadata().withName(NAMESPACE).endMetadata().build())
        .serverSideApply();
    Wait.until(
        "a service account",
        () ->
            cluster.client.serviceAccounts().inNamespace(NAMESPACE).withName("default").get()
                != null);
    pods.forEach(pod -> cluster.client.resource(pod).create());
  }
}
