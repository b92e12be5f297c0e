package dev.gpumon.e2e.standin;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.gpumon.base.http.MetricsToken;
import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Http;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Release;
import dev.gpumon.e2e.harness.Scrape;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Volume;
import io.fabric8.kubernetes.api.model.VolumeMount;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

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
  private final int port = Programs.freePort();
  private final String address = "127.0.0.1:" + port;
  private final String ip;
  private final List<String> command;
  private final Map<String, String> env = new HashMap<>();
  private volatile Process process;
  private boolean ready;
  private volatile @Nullable String tampered;
  private int failedProbes;
  private Instant nextProbe = Instant.MIN;
  private Instant nextSync = Instant.MIN;

  public GpumonPod(ControlPlane cluster, Pod pod, FakeHost host) {
    this.cluster = cluster;
    this.pod = pod;
    this.ip = cluster.podNetwork.addressFor(port);
    this.container = pod.getSpec().getContainers().get(0);
    this.dir = cluster.dir.resolve(pod.getMetadata().getName());
    Map<String, String> fields =
        Map.of(
            "metadata.name",
            pod.getMetadata().getName(),
            "metadata.namespace",
            pod.getMetadata().getNamespace(),
            "spec.nodeName",
            requireNonNullElse(pod.getSpec().getNodeName(), Hardware.NODE));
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
    env.putAll(cluster.credentialsOf(pod));
    // A JVM in a container takes its limit for the machine's memory.
    Optional.ofNullable(container.getResources().getLimits().get("memory"))
        .ifPresent(
            limit ->
                env.merge(
                    "JAVA_TOOL_OPTIONS",
                    " -XX:MaxRAM=" + limit.getNumericalAmount().longValue(),
                    String::concat));
    command =
        Programs.gpumon(
            container.getImage().endsWith(":" + Release.COMMIT)
                ? Release.jar(Release.COMMIT)
                : Programs.JAR,
            container.getArgs().stream().map(argument -> localize(argument, host)).toList());
    syncVolumes();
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

  private void syncVolumes() {
    String namespace = pod.getMetadata().getNamespace();
    for (Volume volume : pod.getSpec().getVolumes()) {
      if (volume.getConfigMap() != null) {
        Optional.ofNullable(
                cluster
                    .client
                    .configMaps()
                    .inNamespace(namespace)
                    .withName(volume.getConfigMap().getName())
                    .get())
            .ifPresent(
                map ->
                    map.getData()
                        .forEach(
                            (key, text) -> keep(volume, key, requireNonNullElse(tampered, text))));
      } else if (volume.getSecret() != null) {
        Optional.ofNullable(
                cluster
                    .client
                    .secrets()
                    .inNamespace(namespace)
                    .withName(volume.getSecret().getSecretName())
                    .get())
            .ifPresent(
                secret ->
                    secret
                        .getData()
                        .forEach(
                            (key, value) ->
                                keep(
                                    volume,
                                    key,
                                    new String(Base64.getDecoder().decode(value), UTF_8))));
      } else if (volume.getProjected() != null) {
        volume.getProjected().getSources().stream()
            .flatMap(source -> Stream.ofNullable(source.getSecret()))
            .forEach(
                source ->
                    Optional.ofNullable(
                            cluster
                                .client
                                .secrets()
                                .inNamespace(namespace)
                                .withName(source.getName())
                                .get())
                        .ifPresent(
                            secret ->
                                source
                                    .getItems()
                                    .forEach(
                                        item ->
                                            keep(
                                                volume,
                                                item.getPath(),
                                                new String(
                                                    Base64.getDecoder()
                                                        .decode(
                                                            secret.getData().get(item.getKey())),
                                                    UTF_8)))));
      }
    }
  }

  private void keep(Volume volume, String name, String text) {
    Path file = dir.resolve(volume.getName()).resolve(name);
    if (!Files.exists(file) || !Disk.read(file).equals(text)) {
      Disk.write(file, text);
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
    if (Instant.now().isAfter(nextSync)) {
      nextSync = Instant.now().plusSeconds(1);
      syncVolumes();
    }
    if (!ready || container.getStartupProbe() == null || Instant.now().isAfter(nextProbe)) {
      nextProbe = Instant.now().plusSeconds(3);
      failedProbes = Http.get(address, "/readyz").isPresent() ? 0 : failedProbes + 1;
      ready =
          failedProbes == 0 || (ready && container.getStartupProbe() != null && failedProbes < 3);
    }
    return ready ? State.READY : State.STARTING;
  }

  @Override
  public String address() {
    return address;
  }

  @Override
  public String ip() {
    return ip;
  }

  /** Changes a file of a mounted ConfigMap behind the operator's back; null ends that. */
  public void tamper(@Nullable String text) {
    tampered = text;
  }

  /** With the token that it has mounted, if any. */
  public Scrape scrape() {
    return Scrape.of(
        address,
        new MetricsToken(dir.resolve("metrics-token/" + MetricsToken.KEY))
            .value()
            .map(token -> "Bearer " + token)
            .orElse(null));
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
