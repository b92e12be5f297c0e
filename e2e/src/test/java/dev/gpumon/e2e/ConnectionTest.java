package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/** How a command reaches a real API server, by the kubeconfigs that people have. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ConnectionTest {
  private static final String PASSWORD = "changeit";

  private ControlPlane cluster;
  private Path certificate;
  private Path key;

  @BeforeAll
  void start(@TempDir Path dir) throws Exception {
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
    cluster = ControlPlane.onLoopback("--client-ca-file=" + certificate);
    cluster.kubectl("create", "-f", "crds");
  }

  @AfterAll
  void stop() {
    cluster.close();
  }

  @Test
  void aClientKeyNeedNotSayInItsHeaderThatItIsElliptic() {
    assertThat(version(as("client-certificate: %s, client-key: %s".formatted(certificate, key))))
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
    assertThat(version(unnamed)).contains("certification path");
    assertThat(
            version(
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

    eventually(() -> assertThat(version(proxied)).contains("Operator:"));
  }

  private String version(String kubeconfig, String... javaOptions) {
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
    return Disk.read(cluster.kubeconfig).replaceFirst("token: \"[^\"]*\"", user);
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
