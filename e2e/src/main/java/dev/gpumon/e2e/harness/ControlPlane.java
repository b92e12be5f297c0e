package dev.gpumon.e2e.harness;

import static dev.gpumon.e2e.harness.Programs.concat;
import static dev.gpumon.e2e.harness.Programs.tool;
import static java.util.stream.Collectors.toMap;

import dev.gpumon.base.kube.Kube;
import dev.gpumon.e2e.standin.PodNetwork;
import dev.gpumon.node.gpu.Sysfs;
import io.fabric8.kubernetes.api.model.APIGroup;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.okhttp.OkHttpClientFactory;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletionException;
import java.util.function.BooleanSupplier;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A real etcd, API server and controller manager, for a test, a benchmark or the demo. The classes
 * of the control-plane tier share one, and {@link #reset} it between them.
 */
public final class ControlPlane implements AutoCloseable {
  /** The folder, which is in the temporary one because a socket's path must be short. */
  public final Path dir = Disk.get(() -> Files.createTempDirectory("gpumon"));

  public final Programs programs = new Programs(dir);
  public final Path kubeconfig;
  public final KubernetesClient client;
  public final Api api;
  public final CrdInstaller crds;
  public final AuditLog audit = new AuditLog(programs.log("audit"));

  private final String address;
  private final String bindAddress;
  private final String release;
  private final List<String> serverFlags;
  private final int port;
  private final Programs servers = new Programs(dir);
  private final Etcd etcd;
  private final Credentials credentials;
  private final Set<String> initialKeys;
  private final Set<Path> initialFiles;
  private final Thread cleaner = new Thread(this::clean);
  private final Deque<AutoCloseable> dependents = new ArrayDeque<>();

  public final PodNetwork podNetwork = new PodNetwork(dir);
  private Process apiServer;
  private Process controllers;

  /** On a free port of loopback. */
  public static ControlPlane onLoopback(String... serverFlags) {
    return new ControlPlane("127.0.0.1", Programs.freePort(), "127.0.0.1", "", serverFlags);
  }

  /** On loopback, with the oldest Kubernetes that the chart accepts. */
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
    credentials = new Credentials(dir, address, port);
    Disk.write(dir.resolve("audit.yaml"), AuditLog.POLICY);
    kubeconfig = credentials.adminKubeconfig;
    programs.export("KUBECONFIG", kubeconfig.toString());
    Stream.of(
            "KUBECACHEDIR",
            "XDG_CACHE_HOME",
            "HELM_CACHE_HOME",
            "HELM_CONFIG_HOME",
            "HELM_DATA_HOME")
        .forEach(variable -> programs.export(variable, dir.resolve("cache").toString()));
    // Otherwise e2e/tools would follow XDG_CACHE_HOME, and fetch each program again.
    programs.export("GPUMON_CACHE", Programs.tool("cache"));
    etcd = new Etcd(servers);
    apiServer = launchApiServer();
    // The server makes its certificate first, and the client cannot be built without it.
    awaitApiServer(() -> Disk.read(servers.log("apiserver")).contains("Serving securely"));
    client = connect();
    api = new Api(client);
    crds = new CrdInstaller(api);
    awaitApiServer(this::isReady);
    initialKeys = Set.copyOf(etcd.keys());
    controllers = launchControllers();
    initialFiles = Set.copyOf(Sysfs.children(dir));
  }

  private KubernetesClient connect() {
    Config config = Config.fromKubeconfig(kubeconfig.toFile());
    config.setHttpsProxy(null);
    config.setHttp2Disable(true);
    config.setMaxConcurrentRequestsPerHost(config.getMaxConcurrentRequests());
    // The stand-ins must find a restarted API server soon.
    config.setWatchReconnectInterval(100);
    return new KubernetesClientBuilder()
        .withHttpClientFactory(new OkHttpClientFactory())
        .withConfig(config)
        .withKubernetesSerialization(Kube.SERIALIZATION)
        .build();
  }

  private Process launchControllers() {
    return servers.start(
        "controllers",
        List.of(
            tool("kube-controller-manager" + release),
            "--kubeconfig=" + credentials.controllersKubeconfig,
            "--leader-elect=false",
            "--secure-port=0",
            // The simulated node sends no heartbeat, and must not be evicted for it.
            "--controllers=*,-node-lifecycle-controller",
            "--root-ca-file=" + credentials.certificate,
            "--service-account-private-key-file=" + credentials.signingKey,
            "--flex-volume-plugin-dir=" + dir.resolve("flex"),
            "--kube-api-qps=200"));
  }

  private Process launchApiServer() {
    return servers.start(
        "apiserver",
        Programs.concat(
            List.of(
                tool("kube-apiserver" + release),
                "--feature-gates=" + (release.isEmpty() ? "MutatingAdmissionPolicy=true" : ""),
                "--runtime-config="
                    + (release.isEmpty()
                        ? "admissionregistration.k8s.io/v1beta1=true"
                        : "api/ga=true"),
                "--etcd-servers=" + etcd.url(),
                "--bind-address=" + bindAddress,
                "--advertise-address=" + address,
                "--secure-port=" + port,
                "--endpoint-reconciler-type=none",
                "--cert-dir=" + dir,
                "--token-auth-file=" + credentials.tokens,
                "--authorization-mode=RBAC",
                "--allow-privileged",
                "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
                "--disable-admission-plugins=TaintNodesByCondition",
                "--service-cluster-ip-range=10.89.0.0/24",
                "--service-account-issuer=https://kubernetes.default.svc",
                "--service-account-key-file=" + credentials.signingKey,
                "--service-account-signing-key-file=" + credentials.signingKey,
                "--kubelet-preferred-address-types=InternalIP",
                "--egress-selector-config-file="
                    + (address.equals(bindAddress) ? podNetwork.config : ""),
                "--audit-policy-file=" + dir.resolve("audit.yaml"),
                "--audit-log-maxsize=100000",
                "--audit-log-path=" + programs.log("audit")),
            serverFlags));
  }

  private void awaitApiServer(BooleanSupplier condition) {
    Wait.until(
        "the API server",
        () -> {
          if (!apiServer.isAlive()) {
            throw new IllegalStateException(
                "the API server exited:\n" + Disk.read(servers.log("apiserver")));
          }
          return condition.getAsBoolean();
        });
  }

  private boolean isReady() {
    try {
      return api.get("/readyz").ok();
    } catch (CompletionException e) {
      // It does not listen yet.
      return false;
    }
  }

  /**
   * Makes it as good as new: ends what a test started, deletes every object and file that the test
   * made, CRDs included, and empties the logs. The controllers start again, so that they forget
   * their queues and backoffs.
   */
  public synchronized void reset() {
    closeDependents();
    programs.endAll();
    stopControllers();
    if (!apiServer.isAlive()) {
      startApiServer();
    }
    etcd.deleteAllBut(initialKeys);
    Wait.until("the CRDs to leave discovery", this::servesOnlyBuiltInKinds);
    for (Path file : Sysfs.children(dir)) {
      if (!initialFiles.contains(file)) {
        Disk.delete(file);
      } else if (isLog(file)) {
        Disk.truncate(file);
      }
    }
    audit.clear();
    controllers = launchControllers();
  }

  private boolean servesOnlyBuiltInKinds() {
    return client.getApiGroups().getGroups().stream()
        .map(APIGroup::getName)
        .allMatch(group -> !group.contains(".") || group.endsWith(".k8s.io"));
  }

  private static boolean isLog(Path file) {
    return file.toString().endsWith(".log");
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
    awaitApiServer(this::isReady);
  }

  /** The variables by which a program finds what a kubelet would have mounted into this pod. */
  public Map<String, String> credentialsOf(Pod pod) {
    return credentials.variablesOf(pod, api);
  }

  /** For a test or a benchmark that makes a DaemonSet's pods by hand. */
  public void stopControllers() {
    controllers.destroyForcibly().onExit().join();
  }

  public String kubectl(String... arguments) {
    return programs.run(concat(List.of(tool("kubectl")), List.of(arguments)), "");
  }

  public Programs.Result tryKubectl(String input, String... arguments) {
    return programs.attempt(concat(List.of(tool("kubectl")), List.of(arguments)), input);
  }

  /** Applies server-side as {@code manager}, and takes fields from other managers. */
  public void apply(String manager, String yaml) {
    api.apply(manager, yaml);
  }

  /**
   * Puts many objects straight into etcd, which is far faster than creating them. Nothing checks
   * them, so they should be copies of one that the server has made.
   *
   * @param object gives the key and the JSON for a number
   */
  public void preload(int from, int to, IntFunction<Map.Entry<String, String>> object) {
    for (int first = from; first < to; first += 100) {
      etcd.put(
          IntStream.range(first, Math.min(to, first + 100))
              .mapToObj(object)
              .collect(toMap(Map.Entry::getKey, Map.Entry::getValue)));
    }
  }

  /** Creates namespaces, and waits until a pod can be created in each. */
  public void createNamespaces(String... names) {
    for (String name : names) {
      apply("test", "{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}");
    }
    for (String name : names) {
      Wait.until(
          "the service account of " + name,
          () -> api.get("/api/v1/namespaces/" + name + "/serviceaccounts/default").ok());
    }
  }

  /** Closes {@code dependent} when the control plane is reset or closed. */
  public synchronized <T extends AutoCloseable> T own(T dependent) {
    dependents.push(dependent);
    return dependent;
  }

  /** Copies the logs to e2e/target/logs/NAME, since the folder goes when this is closed. */
  public void keepLogs(String name) {
    Sysfs.children(dir).stream()
        .filter(ControlPlane::isLog)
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
    try (podNetwork) {
      closeDependents();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } finally {
      Optional.ofNullable(client).ifPresent(KubernetesClient::close);
      programs.close();
      servers.close();
      Disk.delete(dir);
    }
  }

  private void closeDependents() {
    try {
      while (!dependents.isEmpty()) {
        dependents.pop().close();
      }
    } catch (Exception e) {
      throw new IllegalStateException(e);
    }
  }
}
