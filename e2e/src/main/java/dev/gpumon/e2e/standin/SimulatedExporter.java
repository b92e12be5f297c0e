package dev.gpumon.e2e.standin;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.gpumon.e2e.harness.Disk;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.NoSuchFileException;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * The exporter stand-in as a pod. It cannot start while its ConfigMap is missing, and crashes on a
 * bad CSV.
 */
public final class SimulatedExporter implements SimulatedPod {
  private final KubernetesClient client;
  private final Pod pod;
  private volatile @Nullable ExporterStandIn exporter;

  private final SimulatedNode node;
  private final String ip =
      ThreadLocalRandom.current()
          .ints(3, 2, 255)
          .mapToObj(part -> "." + part)
          .collect(joining("", "127", ""));
  private int restarts;
  private String csv = "";

  SimulatedExporter(KubernetesClient client, Pod pod, SimulatedNode node) {
    this.node = node;
    this.client = client;
    this.pod = pod;
  }

  @Override
  public State check() {
    try {
      if (exporter == null) {
        csv = csv();
        String image = pod.getSpec().getContainers().get(0).getImage();
        exporter =
            new ExporterStandIn(
                new InetSocketAddress(ip, 9400),
                image.substring(image.indexOf(':') + 1),
                csv,
                Disk.reference("data/gpu-operator/dcgm-fields.tsv"));
        exporter.broken = () -> node.scrapeFault.test(pod.getSpec().getNodeName(), csv);
      }
      if (!node.exporterFault.test(pod.getSpec().getNodeName(), csv)) {
        return State.READY;
      }
    } catch (IOException e) {
      node.missingMounts.add(String.valueOf(e.getMessage()));
      return State.STARTING;
    } catch (IllegalArgumentException e) {
      // The real one exits on this CSV.
    }
    stop();
    exporter = null;
    restarts = Math.min(3, restarts + 1);
    return State.CRASHING;
  }

  @Override
  public int restarts() {
    return restarts;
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
    return ip + ":" + exporter().port();
  }

  @Override
  public String ip() {
    return ip;
  }

  @Override
  public void stop() {
    Optional.ofNullable(exporter).ifPresent(ExporterStandIn::close);
  }
}
