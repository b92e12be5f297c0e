package dev.gpumon.e2e.standin;

import static java.util.Objects.requireNonNull;

import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Http;
import dev.gpumon.e2e.harness.Programs;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Volume;
import io.fabric8.kubernetes.api.model.VolumeMount;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * A pod of our image, as a local process of the real jar: with the pod's arguments, environment and
 * service account, its volumes as folders, and its port on loopback.
 */
public final class GpumonPod implements SimulatedPod {
  private static final Pattern VARIABLE = Pattern.compile("\\$\\((\\w+)\\)");

  private final ControlPlane cluster;
  private final Pod pod;
  private final Container container;
  private final Path dir;
  private final String address = "127.0.0.1:" + Programs.freePort();
  private final List<String> command;
  private final Map<String, String> env = new HashMap<>();
  private volatile Process process;
  private boolean ready;

  GpumonPod(ControlPlane cluster, Pod pod, FakeHost host) {
    this.cluster = cluster;
    this.pod = pod;
    this.container = pod.getSpec().getContainers().get(0);
    this.dir = cluster.dir.resolve(pod.getMetadata().getName());
    Map<String, String> fields =
        Map.of(
            "metadata.name",
            pod.getMetadata().getName(),
            "metadata.namespace",
            pod.getMetadata().getNamespace(),
            "spec.nodeName",
            Hardware.NODE);
    container
        .getEnv()
        .forEach(
            variable ->
                env.put(
                    variable.getName(),
                    variable.getValueFrom() == null
                        ? variable.getValue()
                        : requireNonNull(
                            fields.get(variable.getValueFrom().getFieldRef().getFieldPath()))));
    env.put(
        "KUBECONFIG",
        cluster
            .kubeconfigOf(pod.getMetadata().getNamespace(), pod.getSpec().getServiceAccountName())
            .toString());
    command =
        Programs.gpumon(
            container.getArgs().stream().map(argument -> localize(argument, host)).toList());
    syncConfigMaps();
    process = launch();
  }

  private Process launch() {
    return cluster.programs.start(pod.getMetadata().getName(), command, env);
  }

  private String localize(String argument, FakeHost host) {
    if (argument.startsWith("--listen=")) {
      return "--listen=" + address;
    }
    for (VolumeMount mount : container.getVolumeMounts()) {
      Volume volume =
          pod.getSpec().getVolumes().stream()
              .filter(each -> each.getName().equals(mount.getName()))
              .findFirst()
              .orElseThrow();
      if (argument.contains("=" + mount.getMountPath())) {
        return argument.replace(
            "=" + mount.getMountPath(),
            "="
                + (volume.getHostPath() != null
                    ? host.root + volume.getHostPath().getPath()
                    : dir.resolve(volume.getName())));
      }
    }
    return VARIABLE.matcher(argument).replaceAll(match -> requireNonNull(env.get(match.group(1))));
  }

  private void syncConfigMaps() {
    for (Volume volume : pod.getSpec().getVolumes()) {
      ConfigMap map =
          volume.getConfigMap() == null
              ? null
              : cluster
                  .client
                  .configMaps()
                  .inNamespace(pod.getMetadata().getNamespace())
                  .withName(volume.getConfigMap().getName())
                  .get();
      Optional.ofNullable(map)
          .map(ConfigMap::getData)
          .orElse(Map.of())
          .forEach(
              (key, text) -> {
                Path file = dir.resolve(volume.getName()).resolve(key);
                if (!Files.exists(file) || !Disk.read(file).equals(text)) {
                  Disk.write(file, text);
                }
              });
    }
  }

  @Override
  public State check() {
    if (!process.isAlive()) {
      if (pod.getSpec().getRestartPolicy().equals("Never")) {
        return process.exitValue() == 0 ? State.SUCCEEDED : State.FAILED;
      }
      ready = false;
      process = launch();
    }
    syncConfigMaps();
    ready = ready || Http.get(address, "/readyz").isPresent();
    return ready ? State.READY : State.STARTING;
  }

  @Override
  public String address() {
    return address;
  }

  public Process process() {
    return process;
  }

  public String log() {
    return Disk.read(cluster.programs.log(pod.getMetadata().getName()));
  }

  @Override
  public void stop() {
    process.destroy();
    process.onExit().join();
  }
}
