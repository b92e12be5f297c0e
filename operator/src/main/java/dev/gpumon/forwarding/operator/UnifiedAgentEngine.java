package dev.gpumon.forwarding.operator;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.settings.ForwardingSettings;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.ClusterPolicy;
import dev.gpumon.reconcile.install.InstallState;
import dev.gpumon.reconcile.install.PodTemplates;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * The Nebius and Yandex Unified Agent. It polls only fixed addresses, so a relay beside it follows
 * the pods.
 */
record UnifiedAgentEngine(
    ForwardingSettings forwarding, ForwardingSettings.UnifiedAgent cloud, ChartSettings install) {
  private static final String RELAY = "127.0.0.1:9403";
  private static final int STATUS_PORT = 16_241;

  /** The service takes 16 labels, and 3 are its own. */
  private static final int MOST_LABELS = 13;

  ForwarderPlanner.Engine plan(URI url, Map<String, String> labels, InstallState cluster) {
    check(labels);
    ClusterPolicy policy = cluster.policy();
    ContainerBuilder relay =
        ForwarderPlanner.helper(
            "relay",
            install,
            "forwarder",
            "--relay=" + RELAY,
            "--namespace=" + install.namespace(),
            "--most-labels=" + (MOST_LABELS - labels.size()));
    Optional.ofNullable(policy)
        .map(ClusterPolicy::namespace)
        .ifPresent(namespace -> relay.addToArgs("--exporter-namespace=" + namespace));
    forwarding.dropLabels().forEach(label -> relay.addToArgs("--dropped=" + label));
    Container agent =
        PodTemplates.confined("unified-agent", install.unifiedAgentImage(), install)
            .withCommand(
                "unified_agent", "--config", ForwarderPlanner.CONFIG_FOLDER + "/config.yaml")
            .withResources(forwarding.resources())
            .withNewReadinessProbe()
            .withNewTcpSocket()
            .withNewPort(STATUS_PORT)
            .endTcpSocket()
            .endReadinessProbe()
            .withVolumeMounts(
                PodTemplates.readOnly("config", ForwarderPlanner.CONFIG_FOLDER),
                ForwarderPlanner.bufferMount(install))
            .build();
    return new ForwarderPlanner.Engine(
        config(url, labels),
        PodTemplates.restricted(install)
            .withContainers(agent, PodTemplates.withToken(relay, install).build()),
        "");
  }

  private void check(Map<String, String> labels) {
    labels.forEach(
        (name, value) -> {
          if (name.length() > 32
              || Set.of("name", "service", "cluster", "project").contains(name)
              || !value.matches("[ -~]*")) {
            throw new BadInputException(
                "spec.forwarding: the label "
                    + name
                    + " does not suit this service, which takes names of up to 32 characters other"
                    + " than its own, and Latin text");
          }
        });
    // One spelling of the host name, UUID, pci_bus_id, host and vm_id.
    long plainest =
        ForwardingSettings.USUAL_LABELS.stream()
                .filter(
                    label -> !label.equals("hostname") && !forwarding.dropLabels().contains(label))
                .count()
            + 4
            + labels.size();
    if (plainest > MOST_LABELS) {
      throw new BadInputException(
          "spec.forwarding: the exporter's series would have "
              + plainest
              + " labels, and this service takes "
              + MOST_LABELS
              + "; set dropUsualLabels, or add fewer");
    }
  }

  private String config(URI url, Map<String, String> labels) {
    ObjectNode root = Documents.JSON.createObjectNode();
    root.putObject("status").put("host", "").put("port", STATUS_PORT);
    root.putArray("storages")
        .addObject()
        .put("name", "buffer")
        .put("plugin", "fs")
        .putObject("config")
        .put("directory", ForwarderPlanner.BUFFER + "/unified-agent")
        .put("max_partition_size", "100mb")
        .put("max_segment_size", "10mb");
    ObjectNode channel =
        root.putArray("channels").addObject().put("name", "cloud").putObject("channel");
    ArrayNode pipe = channel.putArray("pipe");
    if (!forwarding.dropLabels().isEmpty()) {
      ArrayNode dropped =
          plugin(pipe.addObject().putObject("filter"), "transform_metric_labels")
              .putArray("labels");
      forwarding.dropLabels().forEach(label -> dropped.addObject().put(label, "-"));
    }
    labels.forEach(
        plugin(pipe.addObject().putObject("filter"), "add_metric_labels").putObject("labels")::put);
    pipe.addObject().putObject("storage_ref").put("name", "buffer");
    plugin(channel.putObject("output"), "yc_metrics")
        .put("url", url.toASCIIString())
        .put("folder_id", cloud.folderId())
        .put("service", cloud.service())
        .putObject("iam")
        .putObject("cloud_meta");
    for (String source : List.of("exporter", "agent")) {
      ObjectNode route = root.withArray("/routes").addObject();
      plugin(route.putObject("input"), "metrics_pull")
          .put("url", "http://" + RELAY + "/" + source)
          .put("poll_period", forwarding.interval().toSeconds() + "s")
          .withObject("/format/prometheus");
      route.putObject("channel").putObject("channel_ref").put("name", "cloud");
    }
    return Kube.SERIALIZATION.asYaml(root);
  }

  private static ObjectNode plugin(ObjectNode holder, String name) {
    return holder.put("plugin", name).putObject("config");
  }
}
