package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.standin.ConnectProxy;
import dev.gpumon.ledger.StoredLedger;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.regex.Matcher;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** How a command reaches a real API server, by the kubeconfigs that people have. */
class ConnectionTest extends OnControlPlane {
  private static final String PASSWORD = "changeit";

  @TempDir static Path dir;
  private Path certificate;
  private Path key;

  /** The API server must be started with the authority of the client certificate. */
  @Override
  ControlPlane controlPlane() throws Exception {
    Path store = dir.resolve("client.p12");
    try (var programs = new Programs(dir)) {
      programs.run(
          "keytool",
          "-genkeypair",
          "-keyalg",
          "EC",
          "-dname",
          "CN=certified, O=system:masters",
          "-storepass",
          PASSWORD,
          "-keystore",
          store.toString());
    }
    KeyStore keys = KeyStore.getInstance(store.toFile(), PASSWORD.toCharArray());
    certificate =
        pem(dir.resolve("client.crt"), "CERTIFICATE", keys.getCertificate("mykey").getEncoded());
    key =
        pem(
            dir.resolve("client.key"),
            "PRIVATE KEY",
            keys.getKey("mykey", PASSWORD.toCharArray()).getEncoded());
    return ControlPlane.onLoopback("--client-ca-file=" + certificate);
  }

  @BeforeAll
  void letFinanceReadTheLedger() {
    cluster.crds.installOurs();
    cluster.kubectl("create", "clusterrole", "finance", "--verb=list", "--resource=gpuusages");
    cluster.kubectl(
        "create", "clusterrolebinding", "finance", "--clusterrole=finance", "--group=finance");
  }

  @Test
  void aClientKeyNeedNotSayInItsHeaderThatItIsElliptic() {
    assertThat(
            versionFromJar(
                as("client-certificate: %s, client-key: %s".formatted(certificate, key))))
        .contains("Operator:");
  }

  @Test
  void aRefusedTokenIsSaidToBeSo() {
    assertThat(version(as("token: expired"))).contains("Unauthorized");
  }

  @Test
  void aCommandBelievesOnlyAServerThatItHasAnAuthorityFor() {
    String named = Disk.read(cluster.kubeconfig);
    String unnamed = named.replaceFirst(", certificate-authority: \"[^\"]*\"", "");
    Path authority = cluster.dir.resolve("apiserver.crt");
    Path store = cluster.dir.resolve("trust.p12");
    cluster.programs.run(
        "keytool",
        "-importcert",
        "-noprompt",
        "-storepass",
        PASSWORD,
        "-keystore",
        store.toString(),
        "-file",
        authority.toString());

    assertThat(version(named)).contains("Operator:");
    assertThat(versionFromJar(unnamed)).contains("certification path");
    assertThat(
            versionFromJar(
                unnamed,
                "-Djavax.net.ssl.trustStore=" + store,
                "-Djavax.net.ssl.trustStorePassword=" + PASSWORD))
        .isEqualTo(version(named));
  }

  @Test
  void aCommandGoesThroughTheSocksProxyThatTheKubeconfigNames() {
    String direct = Disk.read(cluster.kubeconfig);
    String port = String.valueOf(Programs.freePort());
    String proxied =
        direct.replace("server:", "proxy-url: \"socks5://127.0.0.1:" + port + "\", server:");
    assertThat(version(proxied)).contains("Connection refused");

    cluster.programs.start(
        "socks", List.of(Programs.tool("microsocks"), "-i", "127.0.0.1", "-p", port));

    eventually(() -> assertThat(versionFromJar(proxied)).contains("Operator:"));
  }

  /**
   * TOKEN is the administrator's. The plugin gives it only if it gets what kubectl would give it.
   */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          token: TOKEN, as: nobody                       | false
          token: TOKEN, as: ann, as-groups: [finance]    | true
          token: TOKEN, as-groups: [finance]             | false
          tokenFile: token.txt                           | true
          tokenFile: token.txt, token: stale             | true
          tokenFile: missing.txt                         | false
          exec: {PLUGIN, args: ['x;y$z', 'a&b c']}       | true
          exec: {PLUGIN, args: [wrong]}                  | false
          exec: {PLUGIN, args: [wrong]}, token: TOKEN    | true
          auth-provider: {name: gcp}                     | false
          """)
  void aUserIsLetInExactlyWhereKubectlIs(String user, boolean admitted) {
    Disk.write(cluster.dir.resolve("token.txt"), token() + "\n");
    plugin(
        """
        echo "a notice" >&2
        [ "$1 $2 $MINE" = 'x;y$z a&b c set' ] || exit 3
        case $KUBERNETES_EXEC_INFO in *'"server":"https://'*'"certificate-authority-data"'*|*'"certificate-authority-data"'*'"server"'*) ;; *) exit 4 ;; esac
        """);
    String file =
        as(
            user.replace("TOKEN", token())
                .replace(
                    "PLUGIN",
                    "apiVersion: client.authentication.k8s.io/v1, command: ./plugin,"
                        + " interactiveMode: Never, provideClusterInfo: yes, env: [{name: MINE,"
                        + " value: set}]"));
    assertThat(both(file)).containsExactly(admitted, admitted);
  }

  @Test
  void theUidAndExtrasOfAnImpersonationReachTheServer() {
    cluster.kubectl("create", "serviceaccount", "clerk", "-n", "kube-system");
    cluster.kubectl(
        "create", "clusterrole", "actor", "--verb=impersonate", "--resource=users,groups");
    cluster.kubectl(
        "create",
        "clusterrolebinding",
        "actor",
        "--clusterrole=actor",
        "--serviceaccount=kube-system:clerk");
    String user =
        "token: "
            + cluster.kubectl("create", "token", "clerk", "-n", "kube-system").strip()
            + ", as: ann, as-groups: [finance]";
    eventually(() -> assertThat(both(as(user))).containsExactly(true, true));
    // The clerk may impersonate neither.
    assertThat(both(as(user + ", as-uid: '7'"))).containsExactly(false, false);
    assertThat(version(as(user + ", as-user-extra: {example.com/project: [a]}")))
        .contains("userextras/example.com/project");
  }

  @Test
  void aPluginCanPromptOnTheTerminal() {
    plugin("printf 'Code: ' >&2; read -r code; [ \"$code\" = 42 ] || exit 3\n");
    Path file =
        Disk.write(
            cluster.dir.resolve("prompting"),
            as(
                "exec: {apiVersion: client.authentication.k8s.io/v1, command: ./plugin,"
                    + " interactiveMode: Always}"));
    String command = String.join(" ", Programs.gpumon(List.of("version", "--kubeconfig=" + file)));
    assertThat(
            cluster
                .programs
                .attempt(List.of("script", "-qec", command + " | cat", "/dev/null"), "42\n")
                .out())
        .contains("Code: ", "Operator:");
    assertThat(versionFromJar(Disk.read(file))).contains("interactiveMode: Always");
  }

  @Test
  void theServersNameAndAFileInFlowStyleWorkAsInKubectl() {
    String usual = Disk.read(cluster.kubeconfig);
    assertThat(both(usual.replace("server:", "tls-server-name: kubernetes.default, server:")))
        .containsExactly(true, true);
    assertThat(both(usual.replace("server:", "tls-server-name: other.test, server:")))
        .containsExactly(false, false);
    assertThat(both("{" + usual.strip().replace("\n", ",\n") + "}")).containsExactly(true, true);
    assertThat(version(usual.replace("server:", "proxy-url: 'https://127.0.0.1:1', server:")))
        .contains("proxy-url is not supported");
  }

  /** Only the proxy knows the server by this name. */
  @Test
  void aCommandGoesThroughTheHttpProxyThatTheKubeconfigNames() throws IOException {
    URI server = URI.create(cluster.client.getMasterUrl().toString());
    try (var proxy = new ConnectProxy(server.getPort())) {
      String proxied =
          Disk.read(cluster.kubeconfig)
              .replaceFirst(
                  "server: \"[^\"]*\"",
                  "server: 'https://kubernetes.default', proxy-url: 'http://me:secret@127.0.0.1:"
                      + proxy.port()
                      + "'");
      assertThat(both(proxied)).containsExactly(true, true);
    }
  }

  /** Whether kubectl, and then gpumon, can read the ledger with it. */
  private List<Boolean> both(String kubeconfig) {
    Path file = Disk.write(cluster.dir.resolve("compared"), kubeconfig);
    String option = "--kubeconfig=" + file;
    // A login plugin shares the command's standard streams, so the command needs its own process.
    Programs.Result usage =
        kubeconfig.contains("exec:")
            ? probe.gpumonJar("usage", option)
            : probe.gpumon("usage", option);
    return List.of(
        cluster.tryKubectl("", "get", "--raw=" + StoredLedger.DAYS, option).code() == 0,
        usage.code() == 0);
  }

  private String token() {
    return Disk.read(cluster.kubeconfig).replaceFirst("(?s).*token: \"([^\"]*)\".*", "$1");
  }

  private void plugin(String checks) {
    Path file =
        Disk.write(
            cluster.dir.resolve("plugin"),
            "#!/bin/sh\n"
                + checks
                + "echo '{\"apiVersion\": \"client.authentication.k8s.io/v1\", \"kind\":"
                + " \"ExecCredential\", \"status\": {\"token\": \""
                + token()
                + "\"}}'\n");
    assertThat(file.toFile().setExecutable(true)).isTrue();
  }

  private String version(String kubeconfig) {
    return probe
        .gpumon(
            "version", "--kubeconfig=" + Disk.write(cluster.dir.resolve("trusting"), kubeconfig))
        .text();
  }

  /** For what depends on the JVM's options, its terminal or the libraries in the built jar. */
  private String versionFromJar(String kubeconfig, String... javaOptions) {
    List<String> command =
        new ArrayList<>(
            Programs.gpumon(
                List.of(
                    "version",
                    "--kubeconfig=" + Disk.write(cluster.dir.resolve("trusting"), kubeconfig))));
    command.addAll(1, List.of(javaOptions));
    return cluster.programs.attempt(command, "").text();
  }

  private String as(String user) {
    return Disk.read(cluster.kubeconfig)
        .replaceFirst("token: \"[^\"]*\"", Matcher.quoteReplacement(user));
  }

  private static Path pem(Path file, String type, byte[] bytes) {
    return Disk.write(
        file,
        "-----BEGIN "
            + type
            + "-----\n"
            + Base64.getMimeEncoder().encodeToString(bytes)
            + "\n-----END "
            + type
            + "-----\n");
  }
}
