package dev.gpumon.e2e.harness;

import io.fabric8.kubernetes.api.model.Pod;
import java.nio.file.Path;
import java.security.KeyPairGenerator;
import java.security.NoSuchAlgorithmException;
import java.util.Base64;
import java.util.Map;
import java.util.UUID;

/** The tokens, keys and kubeconfigs of a {@link ControlPlane} and its clients. */
final class Credentials {
  /** The API server writes this one when it first starts. */
  final Path certificate;

  final Path tokens;
  final Path signingKey;
  final Path adminKubeconfig;
  final Path controllersKubeconfig;

  private final Path dir;
  private final String address;
  private final int port;

  Credentials(Path dir, String address, int port) {
    this.dir = dir;
    this.address = address;
    this.port = port;
    certificate = dir.resolve("apiserver.crt");
    String adminToken = UUID.randomUUID().toString();
    String controllersToken = UUID.randomUUID().toString();
    tokens =
        Disk.write(
            dir.resolve("tokens.csv"),
            """
            %s,admin,admin,system:masters
            %s,system:kube-controller-manager,controllers,system:masters
            """
                .formatted(adminToken, controllersToken));
    signingKey = Disk.write(dir.resolve("signing.key"), newPrivateKey());
    adminKubeconfig = writeKubeconfig("admin", adminToken);
    controllersKubeconfig = writeKubeconfig("controllers", controllersToken);
  }

  /** Gets a token for the pod's service account, and returns the variables that lead to it. */
  Map<String, String> variablesOf(Pod pod, Api api) {
    String token =
        api.post(
                "/api/v1/namespaces/%s/serviceaccounts/%s/token"
                    .formatted(
                        pod.getMetadata().getNamespace(), pod.getSpec().getServiceAccountName()),
                "spec: {expirationSeconds: 86400, boundObjectRef: {apiVersion: v1, kind: Pod, name: %s}}"
                    .formatted(pod.getMetadata().getName()))
            .orThrow()
            .json()
            .at("/status/token")
            .asText();
    return Map.of(
        "KUBECONFIG",
        dir.resolve("none").toString(),
        "KUBERNETES_SERVICE_HOST",
        address,
        "KUBERNETES_SERVICE_PORT",
        String.valueOf(port),
        "KUBERNETES_CERTS_CA_FILE",
        certificate.toString(),
        "KUBERNETES_AUTH_SERVICEACCOUNT_TOKEN",
        Disk.write(dir.resolve(pod.getMetadata().getUid() + ".token"), token).toString());
  }

  private Path writeKubeconfig(String user, String token) {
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
            .formatted(address, port, certificate, token));
  }

  private static String newPrivateKey() {
    try {
      byte[] key = KeyPairGenerator.getInstance("RSA").generateKeyPair().getPrivate().getEncoded();
      return "-----BEGIN %1$s-----\n%2$s\n-----END %1$s-----\n"
          .formatted("PRIVATE KEY", Base64.getMimeEncoder().encodeToString(key));
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }
}
