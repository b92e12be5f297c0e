package dev.gpumon.forwarding.operator;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.Names;
import dev.gpumon.api.monitoring.KeyRef;
import dev.gpumon.api.settings.ForwardingSettings;
import dev.gpumon.base.http.MetricsToken;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.ClusterPolicy;
import dev.gpumon.reconcile.install.InstallState;
import dev.gpumon.reconcile.install.PodTemplates;
import dev.gpumon.reconcile.install.TokenSecret;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.PodSpecBuilder;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.VolumeBuilder;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Remote write, through vmagent. It finds this node's pods itself. */
record VmagentEngine(
    ForwardingSettings forwarding, ForwardingSettings.RemoteWrite remote, ChartSettings install) {
  private static final int PORT = 8429;
  private static final String NODE_RULES = "/node/relabel.json";

  ForwarderPlanner.Engine plan(URI url, Map<String, String> labels, InstallState cluster) {
    forwarding.secrets().forEach(ref -> PodTemplates.secret(ref, cluster, install));
    ContainerBuilder vmagent =
        PodTemplates.confined("vmagent", install.remoteWriteImage(), install)
            .withArgs(
                // A comma would make it two addresses.
                "-remoteWrite.url=" + PodTemplates.literal(url.toASCIIString().replace(",", "%2C")),
                "-remoteWrite.tmpDataPath=" + ForwarderPlanner.BUFFER + "/vmagent",
                "-remoteWrite.maxDiskUsagePerURL=" + remote.bufferMegabytes() + "MB",
                "-remoteWrite.relabelConfig=" + NODE_RULES,
                // Prometheus refuses samples that arrive out of order, and a marker from a pod that
                // has just been replaced would be one.
                "-remoteWrite.queues=1",
                "-promscrape.noStaleMarkers",
                "-promscrape.config=" + ForwarderPlanner.CONFIG_FOLDER + "/config.yaml",
                "-promscrape.kubernetesSDCheckInterval=5s",
                "-httpListenAddr=:" + PORT,
                // Without it, it listens and dials on IPv4 alone.
                "-enableTCP6",
                // At the usual level it logs its flags, and so the headers.
                "-loggerLevel=WARN",
                "-envflag.enable")
            // As variables, these flags are ignored by a vmagent too old to know them.
            .withEnv(
                PodTemplates.fromField("NODE_NAME", "spec.nodeName"),
                new EnvVar("secret_flags", "remoteWrite.headers", null),
                new EnvVar("remoteWrite_forcePromProto", "true", null))
            .withPorts(PodTemplates.metricsPort(PORT))
            .withResources(forwarding.resources())
            .withReadinessProbe(PodTemplates.probe("/health", 2, 3))
            .withVolumeMounts(
                PodTemplates.readOnly("config", ForwarderPlanner.CONFIG_FOLDER),
                PodTemplates.readOnly("node", "/node"),
                ForwarderPlanner.bufferMount(install));
    if (install.metricsAuth()) {
      if (cluster.named(Secret.class, install.namespace(), MetricsToken.SECRET).isPresent()
          && !PodTemplates.secret(TokenSecret.REF, cluster, install).matches("\\S+")) {
        throw new BadInputException(
            "the token in Secret "
                + MetricsToken.SECRET
                + " has a space or a line end, which vmagent would take for a part of it");
      }
      // Its own port would otherwise scrape the agent for anyone, and forward what anyone sends.
      vmagent
          .addToArgs("-httpAuth.username=" + TokenSecret.USER)
          .addToVolumeMounts(PodTemplates.tokenMount())
          .addNewEnv()
          .withName("httpAuth_password")
          .withNewValueFrom()
          .withNewSecretKeyRef(MetricsToken.KEY, MetricsToken.SECRET, null)
          .endValueFrom()
          .endEnv();
    }
    PodSpecBuilder pod =
        PodTemplates.restricted(install)
            .withVolumes(
                new VolumeBuilder().withName("node").withNewEmptyDir().endEmptyDir().build())
            .withInitContainers(
                ForwarderPlanner.helper(
                        "node-labels", install, "forwarder", "--write-relabeling=" + NODE_RULES)
                    .addNewVolumeMount()
                    .withName("node")
                    .withMountPath("/node")
                    .endVolumeMount()
                    .build());
    addFiles(vmagent, pod);
    addHeaders(vmagent, cluster);
    // vmagent reads a token or password again by itself, but not these.
    String versions =
        Stream.of(
                Stream.ofNullable(remote.ca()),
                remote.headers().values().stream(),
                Stream.of(TokenSecret.REF))
            .flatMap(refs -> refs)
            .flatMap(ref -> cluster.named(Secret.class, install.namespace(), ref.name()).stream())
            .map(secret -> String.valueOf(secret.getMetadata().getResourceVersion()))
            .collect(joining(","));
    return new ForwarderPlanner.Engine(
        config(labels, cluster), pod.withContainers(vmagent.build()), versions);
  }

  private void addFiles(ContainerBuilder vmagent, PodSpecBuilder pod) {
    Map<String, KeyRef.Resolved> byFlag = new TreeMap<>();
    Optional.ofNullable(remote.token()).ifPresent(ref -> byFlag.put("bearerTokenFile", ref));
    Optional.ofNullable(remote.password())
        .ifPresent(ref -> byFlag.put("basicAuth.passwordFile", ref));
    Optional.ofNullable(remote.ca()).ifPresent(ref -> byFlag.put("tlsCAFile", ref));
    Optional.ofNullable(remote.username())
        .ifPresent(
            name -> vmagent.addToEnv(new EnvVar("remoteWrite_basicAuth_username", name, null)));
    byFlag
        .keySet()
        .forEach(flag -> vmagent.addToArgs("-remoteWrite." + flag + "=/secrets/" + flag));
    if (!byFlag.isEmpty()) {
      vmagent.addToVolumeMounts(PodTemplates.readOnly("secrets", "/secrets"));
      pod.addToVolumes(PodTemplates.secrets(byFlag));
    }
  }

  /** The kubelet puts them together in a variable, so that they are in no argument. */
  private void addHeaders(ContainerBuilder vmagent, InstallState cluster) {
    List<String> headers = new ArrayList<>();
    remote
        .headers()
        .forEach(
            (name, ref) -> {
              String variable = "HEADER_" + headers.size();
              vmagent
                  .addNewEnv()
                  .withName(variable)
                  .withNewValueFrom()
                  .withNewSecretKeyRef(ref.key(), ref.name(), null)
                  .endValueFrom()
                  .endEnv();
              headers.add(name + ":$(" + variable + ")");
            });
    String values =
        remote.headers().values().stream()
            .map(ref -> PodTemplates.secret(ref, cluster, install))
            .collect(joining(" "));
    // A comma needs quotes around the whole, and those allow no line end.
    boolean quoted = values.contains(",");
    if (values.contains("^^")
        || values.contains("%{")
        || (quoted && !values.matches("[^\"\\\\\\n\\r]*"))) {
      throw new BadInputException(
          "spec.forwarding.remoteWrite.headers: vmagent cannot take ^^ or %{ in a value, nor a"
              + " comma beside a quote, a backslash or a line end");
    }
    if (!headers.isEmpty()) {
      String all = String.join("^^", headers);
      vmagent.addToEnv(new EnvVar("remoteWrite_headers", quoted ? '"' + all + '"' : all, null));
    }
  }

  private String config(Map<String, String> labels, InstallState cluster) {
    String global =
        Kube.SERIALIZATION.asYaml(
            Map.of(
                "global",
                new TreeMap<String, Object>(
                    Map.of(
                        "scrape_interval",
                        forwarding.interval().toMillis() + "ms",
                        "external_labels",
                        labels))));
    ArrayNode jobs = Documents.JSON.createArrayNode();
    ClusterPolicy policy = cluster.policy();
    // Only from these namespaces: anyone can give a pod these labels.
    if (policy != null && policy.namespace() != null) {
      var unused = job(jobs, "dcgm-exporter", policy.namespace(), "app=" + policy.exporterName());
    }
    ObjectNode agent =
        job(
            jobs,
            Names.AGENT,
            install.namespace(),
            Names.COMPONENT_LABEL + "=" + Names.AGENT_COMPONENT);
    ObjectNode self = jobs.addObject().put("job_name", "gpumon-forwarder");
    if (install.metricsAuth()) {
      agent.putObject("authorization").put("credentials_file", PodTemplates.TOKEN_FILE);
      self.putObject("basic_auth")
          .put("username", TokenSecret.USER)
          .put("password_file", PodTemplates.TOKEN_FILE);
    }
    self.putArray("static_configs").addObject().putArray("targets").add("127.0.0.1:" + PORT);
    self.putArray("relabel_configs")
        .addObject()
        .put("target_label", "instance")
        .put("replacement", "%{NODE_NAME}");
    self.putArray("metric_relabel_configs")
        .addObject()
        .put("action", "keep")
        .put(
            "regex",
            "vmagent_remotewrite_(pending_data_bytes|packets_dropped_total|requests_total)")
        .putArray("source_labels")
        .add("__name__");
    // vmagent replaces %{NAME} with a variable before it parses the file, and variables hold
    // secrets.
    return global.replace("%{", "\\x25{")
        + Kube.SERIALIZATION.asYaml(Map.of("scrape_configs", jobs)).replaceFirst("---\n", "");
  }

  /** Its instance is the node, so that a series goes on when the pod is replaced. */
  private ObjectNode job(ArrayNode jobs, String name, String namespace, String label) {
    ObjectNode job = jobs.addObject().put("job_name", name).put("honor_labels", true);
    ObjectNode discovery = job.putArray("kubernetes_sd_configs").addObject().put("role", "pod");
    discovery.putObject("namespaces").putArray("names").add(namespace);
    discovery
        .putArray("selectors")
        .addObject()
        .put("role", "pod")
        .put("label", label)
        .put("field", "spec.nodeName=%{NODE_NAME}");
    ArrayNode rules = job.putArray("relabel_configs");
    rules
        .addObject()
        .put("action", "keep")
        .put("regex", "metrics")
        .putArray("source_labels")
        .add("__meta_kubernetes_pod_container_port_name");
    rules.addObject().put("target_label", "instance").put("replacement", "%{NODE_NAME}");
    if (!forwarding.dropLabels().isEmpty()) {
      job.putArray("metric_relabel_configs")
          .addObject()
          .put("action", "labeldrop")
          .put("regex", String.join("|", forwarding.dropLabels()));
    }
    return job;
  }
}
