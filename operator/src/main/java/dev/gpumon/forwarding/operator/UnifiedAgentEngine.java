package dev.gpumon.forwarding.operator;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.settings.ForwardingSettings;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.forwarding.forwarder.Relabeler;
import dev.gpumon.forwarding.forwarder.Relay;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.ClusterPolicy;
import dev.gpumon.reconcile.install.InstallState;
import dev.gpumon.reconcile.install.PodTemplates;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Plans the forwarder's pod and configuration for the Unified Agent, which sends metrics to the
 * monitoring services of Nebius and Yandex. It can scrape only fixed addresses, so a {@link Relay}
 * runs beside it and finds this node's pods.
 */
record UnifiedAgentEngine(
    ForwardingSettings forwarding, ForwardingSettings.UnifiedAgent cloud, ChartSettings chart) {
  private static final String RELAY_ADDRESS = "127.0.0.1:9403";
  private static final int STATUS_PORT = 16_241;

  /** The service takes 16 labels on a series, and adds 3 of them itself. */
  private static final int MAX_LABELS = 13;

  private static final Set<String> RESERVED_LABELS =
      Set.of("name", "service", "cluster", "project");

  /** Each series of the exporter also has UUID, pci_bus_id, host and vm_id. */
  private static final int LABELS_BESIDES_THE_USUAL = 4;

  /** {@code labels} are added to every series. */
  ForwarderPlanner.Engine plan(URI url, Map<String, String> labels, InstallState cluster) {
    labels.forEach(UnifiedAgentEngine::checkLabel);
    checkLabelCount(labels.size());
    return new ForwarderPlanner.Engine(
        config(url, labels),
        PodTemplates.restricted(chart)
            .withContainers(agentContainer(), relayContainer(labels.size(), cluster.policy())),
        /* restartOn= */ "");
  }

  private static void checkLabel(String name, String value) {
    if (name.length() > Relabeler.MAX_LABEL_NAME_LENGTH
        || RESERVED_LABELS.contains(name)
        || !value.matches("[ -~]*")) {
      throw new BadInputException(
          "spec.forwarding: the label "
              + name
              + " does not suit this service, which takes names of up to 32 characters other than"
              + " its own, and Latin text");
    }
  }

  /** Refuses settings under which even the exporter's plainest series would be left out. */
  private void checkLabelCount(int added) {
    // The usual labels include Hostname and hostname, and an exporter uses only one of the two.
    long usual =
        ForwardingSettings.USUAL_LABELS.stream()
            .filter(label -> !label.equals("hostname") && !forwarding.dropLabels().contains(label))
            .count();
    long total = usual + LABELS_BESIDES_THE_USUAL + added;
    if (total > MAX_LABELS) {
      throw new BadInputException(
          "spec.forwarding: the exporter's series would have "
              + total
              + " labels, and this service takes "
              + MAX_LABELS
              + "; set dropUsualLabels, or add fewer");
    }
  }

  private Container agentContainer() {
    return PodTemplates.confined("unified-agent", chart.unifiedAgentImage(), chart)
        .withCommand("unified_agent", "--config", ForwarderPlanner.CONFIG_FOLDER + "/config.yaml")
        .withResources(forwarding.resources())
        .withNewReadinessProbe()
        .withNewTcpSocket()
        .withNewPort(STATUS_PORT)
        .endTcpSocket()
        .endReadinessProbe()
        .withVolumeMounts(
            PodTemplates.readOnly("config", ForwarderPlanner.CONFIG_FOLDER),
            ForwarderPlanner.bufferMount(chart))
        .build();
  }

  private Container relayContainer(int addedLabels, @Nullable ClusterPolicy policy) {
    ContainerBuilder relay =
        ForwarderPlanner.helperContainer(
            "relay",
            chart,
            "forwarder",
            "--relay=" + RELAY_ADDRESS,
            "--namespace=" + chart.namespace(),
            "--most-labels=" + (MAX_LABELS - addedLabels));
    if (policy != null && policy.namespace() != null) {
      relay.addToArgs("--exporter-namespace=" + policy.namespace());
    }
    forwarding.dropLabels().forEach(label -> relay.addToArgs("--dropped=" + label));
    return PodTemplates.withToken(relay, chart).build();
  }

  /** Two routes scrape the relay. Both lead into one channel, which filters, buffers and sends. */
  private String config(URI url, Map<String, String> labels) {
    ObjectNode root = Documents.JSON.createObjectNode();
    root.putObject("status").put("host", "").put("port", STATUS_PORT);
    putPlugin(root.putArray("storages").addObject().put("name", "buffer"), "fs")
        .put("directory", ForwarderPlanner.BUFFER + "/unified-agent")
        .put("max_partition_size", "100mb")
        .put("max_segment_size", "10mb");
    ObjectNode channel =
        root.putArray("channels").addObject().put("name", "cloud").putObject("channel");
    fillPipe(channel.putArray("pipe"), labels);
    putPlugin(channel.putObject("output"), "yc_metrics")
        .put("url", url.toASCIIString())
        .put("folder_id", cloud.folderId())
        .put("service", cloud.service())
        .putObject("iam")
        .putObject("cloud_meta");
    ArrayNode routes = root.putArray("routes");
    for (String source : List.of(Relay.EXPORTER, Relay.AGENT)) {
      fillRoute(routes.addObject(), source);
    }
    return Kube.SERIALIZATION.asYaml(root);
  }

  private void fillPipe(ArrayNode pipe, Map<String, String> labels) {
    if (!forwarding.dropLabels().isEmpty()) {
      ArrayNode dropped =
          putPlugin(pipe.addObject().putObject("filter"), "transform_metric_labels")
              .putArray("labels");
      forwarding.dropLabels().forEach(label -> dropped.addObject().put(label, "-"));
    }
    ObjectNode added =
        putPlugin(pipe.addObject().putObject("filter"), "add_metric_labels").putObject("labels");
    labels.forEach(added::put);
    pipe.addObject().putObject("storage_ref").put("name", "buffer");
  }

  private void fillRoute(ObjectNode route, String source) {
    putPlugin(route.putObject("input"), "metrics_pull")
        .put("url", "http://" + RELAY_ADDRESS + "/" + source)
        .put("poll_period", forwarding.interval().toSeconds() + "s")
        .putObject("format")
        .putObject("prometheus");
    route.putObject("channel").putObject("channel_ref").put("name", "cloud");
  }

  /** Names the plugin in {@code parent}, and returns the plugin's empty configuration. */
  private static ObjectNode putPlugin(ObjectNode parent, String name) {
    return parent.put("plugin", name).putObject("config");
  }
}
