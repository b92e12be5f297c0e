package dev.gpumon.e2e.standin;

import static java.util.Objects.requireNonNull;

import dev.gpumon.e2e.harness.Disk;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.NoSuchFileException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The exporter stand-in as a pod. It is not Ready while its ConfigMap is missing or its CSV is bad.
 */
public final class ExporterPod implements SimulatedPod {
  private final KubernetesClient client;
  private final Pod pod;
  private volatile @Nullable ExporterStandIn exporter;

  ExporterPod(KubernetesClient client, Pod pod) {
    this.client = client;
    this.pod = pod;
  }

  @Override
  public State check() {
    if (exporter == null) {
      String image = pod.getSpec().getContainers().get(0).getImage();
      try {
        exporter =
            new ExporterStandIn(
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
                image.substring(image.indexOf(':') + 1),
                csv(),
                Disk.reference("data/gpu-operator/dcgm-fields.tsv"));
      } catch (IOException | IllegalArgumentException e) {
        return State.STARTING;
      }
    }
    return State.READY;
  }

  private String csv() throws IOException {
    Container container = pod.getSpec().getContainers().get(0);
    if (container.getEnv().stream()
        .noneMatch(variable -> GpuOperatorStandIn.CSV_PATH.equals(variable.getValue()))) {
      return ExporterStandIn.BUNDLED;
    }
    String name =
        pod.getSpec().getVolumes().stream()
            .filter(volume -> volume.getName().equals("metrics-config"))
            .findFirst()
            .orElseThrow()
            .getConfigMap()
            .getName();
    return Optional.ofNullable(
            client.configMaps().inNamespace(pod.getMetadata().getNamespace()).withName(name).get())
        .map(map -> map.getData().get("dcgm-metrics.csv"))
        .orElseThrow(() -> new NoSuchFileException(name));
  }

  public ExporterStandIn exporter() {
    return requireNonNull(exporter);
  }

  @Override
  public String address() {
    return "127.0.0.1:" + exporter().port();
  }

  @Override
  public void stop() {
    Optional.ofNullable(exporter).ifPresent(ExporterStandIn::close);
  }
}
