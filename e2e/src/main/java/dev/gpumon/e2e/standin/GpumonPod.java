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
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.KeyToPath;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretProjection;
import io.fabric8.kubernetes.api.model.Volume;
import io.fabric8.kubernetes.api.model.VolumeMount;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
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

  /** Starts it with the real timings. */
  public GpumonPod(ControlPlane cluster, Pod pod, FakeHost host) {
    this(cluster, pod, host, Map.of());
  }

  GpumonPod(ControlPlane cluster, Pod pod, FakeHost host, Map<String, Duration> timings) {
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
    timings.forEach(
        (name, value) ->
            env.merge(
                "JAVA_TOOL_OPTIONS", " -Dgpumon.timings." + name + "=" + value, String::concat));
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
    for (Volume volume : pod.getSpec().getVolumes()) {
      if (volume.getConfigMap() != null) {
        configMap(volume.getConfigMap().getName())
            .forEach((key, text) -> keep(volume, key, requireNonNullElse(tampered, text)));
      } else if (volume.getSecret() != null) {
        secret(volume.getSecret().getSecretName()).forEach((key, text) -> keep(volume, key, text));
      } else if (volume.getProjected() != null) {
        volume.getProjected().getSources().stream()
            .flatMap(source -> Stream.ofNullable(source.getSecret()))
            .forEach(source -> project(volume, source));
      }
    }
  }

  private void project(Volume volume, SecretProjection source) {
    Map<String, String> data = secret(source.getName());
    for (KeyToPath item : source.getItems()) {
      Optional.ofNullable(data.get(item.getKey()))
          .ifPresent(text -> keep(volume, item.getPath(), text));
    }
  }

  private Map<String, String> configMap(String name) {
    ConfigMap map =
        cluster
            .client
            .configMaps()
            .inNamespace(pod.getMetadata().getNamespace())
            .withName(name)
            .get();
    return map == null ? Map.of() : map.getData();
  }

  private Map<String, String> secret(String name) {
    Secret secret =
        cluster.client.secrets().inNamespace(pod.getMetadata().getNamespace()).withName(name).get();
    Map<String, String> data = new HashMap<>();
    if (secret != null) {
      secret
          .getData()
          .forEach(
              (key, value) -> data.put(key, new String(Base64.getDecoder().decode(value), UTF_8)));
    }
    return data;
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
    if (Instant.now().isAfter(nextProbe)) {
      probeReadiness();
    }
    return ready ? State.READY : State.STARTING;
  }

  private void probeReadiness() {
    // The operator, which has a startup probe, may fail twice, as under a kubelet. An agent is
    // NotReady at once, so that tests need not wait.
    boolean tolerant = container.getStartupProbe() != null;
    failedProbes = Http.get(address, "/readyz").isPresent() ? 0 : failedProbes + 1;
    ready = failedProbes == 0 || (ready && tolerant && failedProbes < 3);
    nextProbe = Instant.now().plusMillis(ready && tolerant ? 3000 : 400);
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

  @Override
  public void kill() {
    process.destroyForcibly().onExit().join();
  }
}
