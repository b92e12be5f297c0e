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
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.EnvVarBuilder;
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

/**
 * Plans the forwarder's pod and configuration for Prometheus remote write, which VictoriaMetrics'
 * vmagent does. vmagent finds this node's pods itself, through the API server.
 */
record VmagentEngine(
    ForwardingSettings forwarding, ForwardingSettings.RemoteWrite remote, ChartSettings chart) {
  private static final int PORT = 8429;
  private static final String NODE_RELABELING_FILE = "/node/relabel.json";

  /** {@code labels} are added to every series. */
  ForwarderPlanner.Engine plan(URI url, Map<String, String> labels, InstallState cluster) {
    // This throws for a Secret or a key that is missing, with which no pod could start.
    forwarding.secrets().forEach(ref -> PodTemplates.secret(ref, cluster, chart));
    ContainerBuilder vmagent = vmagentContainer(url);
    if (chart.metricsAuth()) {
      checkMetricsToken(cluster);
      addMetricsToken(vmagent);
    }
    PodSpecBuilder pod =
        PodTemplates.restricted(chart)
            .withVolumes(
                new VolumeBuilder().withName("node").withNewEmptyDir().endEmptyDir().build())
            .withInitContainers(nodeLabelsContainer());
    addSecretFiles(vmagent, pod);
    addHeaders(vmagent, cluster);
    return new ForwarderPlanner.Engine(
        config(labels, cluster), pod.withContainers(vmagent.build()), valuesReadAtStart(cluster));
  }

  private ContainerBuilder vmagentContainer(URI url) {
    return PodTemplates.confined("vmagent", chart.remoteWriteImage(), chart)
        .withArgs(
            // vmagent would take a comma for the start of a second URL.
            "-remoteWrite.url=" + PodTemplates.literal(url.toASCIIString().replace(",", "%2C")),
            "-remoteWrite.tmpDataPath=" + ForwarderPlanner.BUFFER + "/vmagent",
            "-remoteWrite.maxDiskUsagePerURL=" + remote.bufferMegabytes() + "MB",
            "-remoteWrite.relabelConfig=" + NODE_RELABELING_FILE,
            // Prometheus refuses samples that arrive out of order. Several queues would cause
            // those, and so would a stale marker for a pod that has just been replaced.
            "-remoteWrite.queues=1",
            "-promscrape.noStaleMarkers",
            "-promscrape.config=" + ForwarderPlanner.CONFIG_FOLDER + "/config.yaml",
            "-promscrape.kubernetesSDCheckInterval=5s",
            "-httpListenAddr=:" + PORT,
            // Without this flag, vmagent uses only IPv4.
            "-enableTCP6",
            // At the usual level vmagent logs its flags, which include the headers.
            "-loggerLevel=WARN",
            "-envflag.enable")
        // These two flags are given as variables, so that a vmagent that is too old to know
        // them ignores them.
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
            ForwarderPlanner.bufferMount(chart));
  }

  /** An init container that writes the node's labels to a file, as relabeling rules. */
  private Container nodeLabelsContainer() {
    return ForwarderPlanner.helperContainer(
            "node-labels", chart, "forwarder", "--write-relabeling=" + NODE_RELABELING_FILE)
        .addNewVolumeMount()
        .withName("node")
        .withMountPath("/node")
        .endVolumeMount()
        .build();
  }

  private void checkMetricsToken(InstallState cluster) {
    if (cluster.named(Secret.class, chart.namespace(), MetricsToken.SECRET).isPresent()
        && !PodTemplates.secret(TokenSecret.REF, cluster, chart).matches("\\S+")) {
      throw new BadInputException(
          "the token in Secret "
              + MetricsToken.SECRET
              + " has a space or a line end, which vmagent would take for a part of it");
    }
  }

  /**
   * vmagent needs the token to scrape the agent. It also asks for the token on its own port, which
   * would otherwise scrape the agent for anyone, and forward whatever anyone sends.
   */
  private static void addMetricsToken(ContainerBuilder vmagent) {
    vmagent
        .addToArgs("-httpAuth.username=" + TokenSecret.USER)
        .addToVolumeMounts(PodTemplates.tokenMount())
        .addToEnv(fromSecret("httpAuth_password", MetricsToken.SECRET, MetricsToken.KEY));
  }

  private static EnvVar fromSecret(String variable, String secret, String key) {
    return new EnvVarBuilder()
        .withName(variable)
        .withNewValueFrom()
        .withNewSecretKeyRef(key, secret, null)
        .endValueFrom()
        .build();
  }

  /**
   * The secret values that vmagent reads only at its start, so that a change restarts it. The
   * remote store's token or password is not among them, even if it is in the same Secret, because
   * vmagent reads that again by itself.
   */
  private String valuesReadAtStart(InstallState cluster) {
    return Stream.of(
            Stream.ofNullable(remote.ca()),
            remote.headers().values().stream(),
            Stream.of(TokenSecret.REF))
        .flatMap(refs -> refs)
        .flatMap(ref -> saltedValue(ref, cluster).stream())
        .collect(joining(","));
  }

  /** Whoever reads the pod sees a hash of this. The UID keeps them from checking a guess. */
  private Optional<String> saltedValue(KeyRef.Resolved ref, InstallState cluster) {
    return cluster
        .named(Secret.class, chart.namespace(), ref.name())
        .map(secret -> secret.getMetadata().getUid() + ":" + secret.getData().get(ref.key()));
  }

  /** Mounts the remote store's credentials and CA, each as a file that is named after its flag. */
  private void addSecretFiles(ContainerBuilder vmagent, PodSpecBuilder pod) {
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

  /**
   * The values of headers are secrets, so they must be in no argument. Each comes from its Secret
   * into a variable, and the kubelet joins those into the one variable that vmagent reads.
   */
  private void addHeaders(ContainerBuilder vmagent, InstallState cluster) {
    List<String> headers = new ArrayList<>();
    remote
        .headers()
        .forEach(
            (name, ref) -> {
              String variable = "HEADER_" + headers.size();
              vmagent.addToEnv(fromSecret(variable, ref.name(), ref.key()));
              headers.add(name + ":$(" + variable + ")");
            });
    String values =
        remote.headers().values().stream()
            .map(ref -> PodTemplates.secret(ref, cluster, chart))
            .collect(joining(" "));
    // A comma in a value needs quotes around all headers, and no line end may be inside those.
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
    Map<String, Object> global = new TreeMap<>();
    global.put("scrape_interval", forwarding.interval().toMillis() + "ms");
    global.put("external_labels", labels);
    // vmagent replaces %{NAME} with a variable before it parses the file, and variables hold
    // secrets. So that sequence is escaped in the user's labels.
    return Kube.SERIALIZATION.asYaml(Map.of("global", global)).replace("%{", "\\x25{")
        + Kube.SERIALIZATION
            .asYaml(Map.of("scrape_configs", scrapeJobs(cluster)))
            .replaceFirst("---\n", "");
  }

  private ArrayNode scrapeJobs(InstallState cluster) {
    ArrayNode jobs = Documents.JSON.createArrayNode();
    ClusterPolicy policy = cluster.policy();
    if (policy != null && policy.namespace() != null) {
      jobs.add(podJob("dcgm-exporter", policy.namespace(), "app=" + policy.exporterName()));
    }
    ObjectNode agent =
        podJob(Names.AGENT, chart.namespace(), Names.COMPONENT_LABEL + "=" + Names.AGENT_COMPONENT);
    if (chart.metricsAuth()) {
      agent.putObject("authorization").put("credentials_file", PodTemplates.TOKEN_FILE);
    }
    return jobs.add(agent).add(selfJob());
  }

  /** vmagent scrapes itself for the few series that show whether forwarding works. */
  private ObjectNode selfJob() {
    ObjectNode job = Documents.JSON.createObjectNode().put("job_name", "gpumon-forwarder");
    if (chart.metricsAuth()) {
      job.putObject("basic_auth")
          .put("username", TokenSecret.USER)
          .put("password_file", PodTemplates.TOKEN_FILE);
    }
    job.putArray("static_configs").addObject().putArray("targets").add("127.0.0.1:" + PORT);
    job.putArray("relabel_configs").add(nodeAsInstance());
    job.putArray("metric_relabel_configs")
        .add(
            keepOnly(
                "__name__",
                "vmagent_remotewrite_(pending_data_bytes|packets_dropped_total|requests_total)"));
    return job;
  }

  /** Scrapes this node's pods in one namespace only, since anyone can give a pod this label. */
  private ObjectNode podJob(String name, String namespace, String label) {
    ObjectNode job =
        Documents.JSON.createObjectNode().put("job_name", name).put("honor_labels", true);
    ObjectNode discovery = job.putArray("kubernetes_sd_configs").addObject().put("role", "pod");
    discovery.putObject("namespaces").putArray("names").add(namespace);
    discovery
        .putArray("selectors")
        .addObject()
        .put("role", "pod")
        .put("label", label)
        .put("field", "spec.nodeName=%{NODE_NAME}");
    job.putArray("relabel_configs")
        .add(keepOnly("__meta_kubernetes_pod_container_port_name", "metrics"))
        .add(nodeAsInstance());
    if (!forwarding.dropLabels().isEmpty()) {
      job.putArray("metric_relabel_configs")
          .addObject()
          .put("action", "labeldrop")
          .put("regex", String.join("|", forwarding.dropLabels()));
    }
    return job;
  }

  private static ObjectNode keepOnly(String label, String regex) {
    ObjectNode rule = Documents.JSON.createObjectNode().put("action", "keep").put("regex", regex);
    rule.putArray("source_labels").add(label);
    return rule;
  }

  /** The label instance is the node's name, so that a series continues when a pod is replaced. */
  private static ObjectNode nodeAsInstance() {
    return Documents.JSON
        .createObjectNode()
        .put("target_label", "instance")
        .put("replacement", "%{NODE_NAME}");
  }
}
