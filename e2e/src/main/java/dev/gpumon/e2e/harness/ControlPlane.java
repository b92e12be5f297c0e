package dev.gpumon.e2e.harness;

import static dev.gpumon.e2e.harness.Programs.concat;
import static dev.gpumon.e2e.harness.Programs.tool;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.Resources;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.e2e.standin.PodNetwork;
import dev.gpumon.node.gpu.Sysfs;
import dev.gpumon.reconcile.install.ForeignKind;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import io.fabric8.kubernetes.client.jdkhttp.JdkHttpClientFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyPairGenerator;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayDeque;
import java.util.Base64;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;

/** A real etcd, API server and controller manager. */
public final class ControlPlane implements AutoCloseable {
  /** The folder, which is in the temporary one because a socket's path must be short. */
  public final Path dir = Disk.get(() -> Files.createTempDirectory("gpumon"));

  public final Programs programs = new Programs(dir);
  public final Path kubeconfig;
  public final KubernetesClient client;

  private final String address;
  private final String bindAddress;
  private final String release;
  private final List<String> serverFlags;
  private final int port;
  private final int etcdPort = Programs.freePort();
  private final Thread cleaner = new Thread(this::clean);
  private final Deque<AutoCloseable> dependents = new ArrayDeque<>();
  private final Process controllers;
  public final PodNetwork podNetwork = own(new PodNetwork(dir));
  private Process apiServer;

  /** On a free port of loopback. */
  public static ControlPlane onLoopback(String... serverFlags) {
    return new ControlPlane("127.0.0.1", Programs.freePort(), "127.0.0.1", "", serverFlags);
  }

  /** The same, of the oldest Kubernetes that the chart takes. */
  public static ControlPlane oldest() {
    return new ControlPlane("127.0.0.1", Programs.freePort(), "127.0.0.1", "-oldest");
  }

  /** Inside e2e/node/sandbox, where pods must reach it too. */
  public static ControlPlane onNode(String address) {
    return new ControlPlane(address, 443, "0.0.0.0", "");
  }

  private ControlPlane(
      String address, int port, String bindAddress, String release, String... serverFlags) {
    this.serverFlags = List.of(serverFlags);
    this.release = release;
    this.address = address;
    this.port = port;
    this.bindAddress = bindAddress;
    Runtime.getRuntime().addShutdownHook(cleaner);
    String token = UUID.randomUUID().toString();
    String controllersToken = UUID.randomUUID().toString();
    Disk.write(
        dir.resolve("tokens.csv"),
        token
            + ",admin,admin,system:masters\n"
            + controllersToken
            + ",system:kube-controller-manager,controllers,system:masters\n");
    Disk.write(dir.resolve("signing.key"), signingKey());
    Disk.write(
        dir.resolve("audit.yaml"),
        """
        apiVersion: audit.k8s.io/v1
        kind: Policy
        omitStages: [RequestReceived]
        rules: [{level: Metadata, userGroups: ["system:serviceaccounts:gpumon"]}, {level: None}]
        """);
    kubeconfig = kubeconfig("admin", token);
    programs.export("KUBECONFIG", kubeconfig.toString());
    Stream.of(
            "KUBECACHEDIR",
            "XDG_CACHE_HOME",
            "HELM_CACHE_HOME",
            "HELM_CONFIG_HOME",
            "HELM_DATA_HOME")
        .forEach(variable -> programs.export(variable, dir.resolve("cache").toString()));
    String etcd = "http://127.0.0.1:" + etcdPort;
    String peer = "http://127.0.0.1:" + Programs.freePort();
    programs.start(
        "etcd",
        List.of(
            tool("etcd"),
            "--data-dir=" + dir.resolve("etcd"),
            "--unsafe-no-fsync",
            "--listen-client-urls=" + etcd,
            "--advertise-client-urls=" + etcd,
            "--listen-peer-urls=" + peer,
            "--initial-advertise-peer-urls=" + peer,
            "--initial-cluster=default=" + peer));
    apiServer = launchApiServer();
    // The simulated node sends no heartbeat, and must not be evicted for it.
    controllers =
        programs.start(
            "controllers",
            List.of(
                tool("kube-controller-manager" + release),
                "--kubeconfig=" + kubeconfig("controllers", controllersToken),
                "--leader-elect=false",
                "--secure-port=0",
                "--controllers=*,-node-lifecycle-controller",
                "--root-ca-file=" + certificate(),
                "--service-account-private-key-file=" + dir.resolve("signing.key"),
                "--flex-volume-plugin-dir=" + dir.resolve("flex"),
                "--kube-api-qps=200"));
    Config config = Config.fromKubeconfig(kubeconfig.toFile());
    config.setHttpsProxy(null);
    client =
        new KubernetesClientBuilder()
            .withHttpClientFactory(new JdkHttpClientFactory())
            .withConfig(config)
            .withKubernetesSerialization(Kube.SERIALIZATION)
            .build();
  }

  private Process launchApiServer() {
    Process process =
        programs.start(
            "apiserver",
            Programs.concat(
                List.of(
                    tool("kube-apiserver" + release),
                    "--feature-gates=" + (release.isEmpty() ? "MutatingAdmissionPolicy=true" : ""),
                    "--runtime-config="
                        + (release.isEmpty()
                            ? "admissionregistration.k8s.io/v1beta1=true"
                            : "api/ga=true"),
                    "--etcd-servers=http://127.0.0.1:" + etcdPort,
                    "--bind-address=" + bindAddress,
                    "--advertise-address=" + address,
                    "--secure-port=" + port,
                    "--endpoint-reconciler-type=none",
                    "--cert-dir=" + dir,
                    "--token-auth-file=" + dir.resolve("tokens.csv"),
                    "--authorization-mode=RBAC",
                    "--allow-privileged",
                    "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
                    "--disable-admission-plugins=TaintNodesByCondition",
                    "--service-cluster-ip-range=10.89.0.0/24",
                    "--service-account-issuer=https://kubernetes.default.svc",
                    "--service-account-key-file=" + dir.resolve("signing.key"),
                    "--service-account-signing-key-file=" + dir.resolve("signing.key"),
                    "--kubelet-preferred-address-types=InternalIP",
                    "--egress-selector-config-file="
                        + (address.equals(bindAddress) ? podNetwork.config : ""),
                    "--audit-policy-file=" + dir.resolve("audit.yaml"),
                    "--audit-log-path=" + programs.log("audit")),
                serverFlags));
    Wait.until(
        "the API server",
        () -> {
          if (!process.isAlive()) {
            throw new IllegalStateException(
                "the API server exited:\n" + Disk.read(programs.log("apiserver")));
          }
          // Until it serves, starting kubectl would only slow it down.
          return Disk.read(programs.log("apiserver")).contains("Serving securely")
              && tryKubectl("", "get", "--raw=/readyz").code() == 0;
        });
    return process;
  }

  public void stopApiServer() {
    apiServer.destroyForcibly().onExit().join();
  }

  /** STOP freezes the API server with its connections open, and CONT lets it go on. */
  public void signalApiServer(String signal) {
    programs.run("sh", "-c", "kill -" + signal + " " + apiServer.pid());
  }

  public void startApiServer() {
    apiServer = launchApiServer();
  }

  /** The variables by which a program finds what a kubelet would have mounted into this pod. */
  public Map<String, String> credentialsOf(Pod pod) {
    String token =
        kubectl(
            "create",
            "token",
            pod.getSpec().getServiceAccountName(),
            "--namespace=" + pod.getMetadata().getNamespace(),
            "--duration=24h",
            "--bound-object-kind=Pod",
            "--bound-object-name=" + pod.getMetadata().getName());
    return Map.of(
        "KUBECONFIG",
        dir.resolve("none").toString(),
        "KUBERNETES_SERVICE_HOST",
        address,
        "KUBERNETES_SERVICE_PORT",
        String.valueOf(port),
        "KUBERNETES_CERTS_CA_FILE",
        certificate().toString(),
        "KUBERNETES_AUTH_SERVICEACCOUNT_TOKEN",
        Disk.write(dir.resolve(pod.getMetadata().getUid() + ".token"), token.strip()).toString());
  }

  /** For a benchmark that makes a DaemonSet's pods by hand. */
  public void stopControllers() {
    controllers.destroyForcibly().onExit().join();
  }

  public String kubectl(String... arguments) {
    return programs.run(concat(List.of(tool("kubectl")), List.of(arguments)), "");
  }

  public Programs.Result tryKubectl(String input, String... arguments) {
    return programs.attempt(concat(List.of(tool("kubectl")), List.of(arguments)), input);
  }

  /** Server-side, as {@code manager}, taking fields from whoever has them. */
  public void apply(String manager, String yaml) {
    programs.run(
        List.of(
            tool("kubectl"),
            "apply",
            "--server-side",
            "--force-conflicts",
            "--field-manager=" + manager,
            "-f",
            "-"),
        yaml);
  }

  /** Installs the real CRD from the reference data if there is any, else our reduced one. */
  public void installCrd(ForeignKind... kinds) {
    for (ForeignKind kind : kinds) {
      ResourceDefinitionContext names = kind.context();
      apply(
          "installer",
          Stream.of(
                  "data/gpu-operator/" + names.getPlural() + "-crd.yaml",
                  "data/crds/" + names.getGroup() + "_" + names.getPlural() + ".yaml")
              .flatMap(path -> Disk.reference(path).stream())
              .filter(Files::exists)
              .findFirst()
              .map(Disk::read)
              .orElseGet(
                  () ->
                      String.format(
                          Resources.text(ControlPlane.class, "/dev/gpumon/e2e/reduced-crd.yaml"),
                          names.getPlural(),
                          names.getGroup(),
                          names.getKind(),
                          names.getVersion(),
                          names.isNamespaceScoped() ? "Namespaced" : "Cluster")));
    }
    kubectl("wait", "--for=condition=Established", "crd", "--all");
  }

  /** The requests that gpumon's service accounts have made. */
  public List<JsonNode> audit() {
    String log = Disk.read(programs.log("audit"));
    return log.substring(0, log.lastIndexOf('\n') + 1)
        .lines()
        .map(line -> Kube.SERIALIZATION.unmarshal(line, JsonNode.class))
        .toList();
  }

  /** Closes {@code dependent} before the control plane goes. */
  public synchronized <T extends AutoCloseable> T own(T dependent) {
    dependents.push(dependent);
    return dependent;
  }

  private Path certificate() {
    return dir.resolve("apiserver.crt");
  }

  private Path kubeconfig(String user, String token) {
    return Disk.write(
        dir.resolve(user + ".kubeconfig"),
        """
        apiVersion: v1
        kind: Config
        current-context: test
        contexts: [{name: test, context: {cluster: test, user: test}}]
        clusters: [{name: test, cluster: {server: "https://%s:%d", certificate-authority: "%s"}}]
        users: [{name: test, user: {token: "%s"}}]
        """
            .formatted(address, port, certificate(), token));
  }

  private static String signingKey() {
    try {
      byte[] key = KeyPairGenerator.getInstance("RSA").generateKeyPair().getPrivate().getEncoded();
      return "-----BEGIN %1$s-----\n%2$s\n-----END %1$s-----\n"
          .formatted("PRIVATE KEY", Base64.getMimeEncoder().encodeToString(key));
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Copies the logs to e2e/target/logs/NAME, since the folder goes when this is closed. */
  public void keepLogs(String name) {
    Sysfs.children(dir).stream()
        .filter(file -> file.toString().endsWith(".log"))
        .forEach(
            file ->
                Disk.write(
                    Path.of("e2e/target/logs", name).resolve(file.getFileName()), Disk.read(file)));
  }

  @Override
  public void close() {
    Runtime.getRuntime().removeShutdownHook(cleaner);
    clean();
  }

  private synchronized void clean() {
    try {
      while (!dependents.isEmpty()) {
        dependents.pop().close();
      }
    } catch (Exception e) {
      throw new IllegalStateException(e);
    } finally {
      Optional.ofNullable(client).ifPresent(KubernetesClient::close);
      programs.close();
      Disk.delete(dir);
    }
  }

  /** Every write by our service accounts so far, but for the leader's lease and the ledger. */
  public List<String> writes() {
    return allWrites().stream().filter(write -> !write.matches(".*/gpu(node)?usages.*")).toList();
  }

  /** The same with the ledger's. */
  public List<String> allWrites() {
    return audit().stream()
        .filter(entry -> !Set.of("get", "list", "watch").contains(entry.path("verb").asText()))
        .map(entry -> entry.path("verb").asText() + " " + entry.path("requestURI").asText())
        .filter(write -> !write.contains("/leases"))
        .toList();
  }
}
