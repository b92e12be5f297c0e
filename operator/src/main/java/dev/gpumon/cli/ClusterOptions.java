package dev.gpumon.cli;

import dev.gpumon.support.BadInputException;
import dev.gpumon.support.Kube;
import dev.gpumon.support.Text;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.internal.CertUtils;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Which cluster a command talks to. */
final class ClusterOptions {
  private static final String TRUST_STORE = "javax.net.ssl.trustStore";

  @Option(names = "--kubeconfig", paramLabel = "FILE", description = "As for kubectl.")
  @Nullable Path kubeconfig;

  @Option(names = "--context", paramLabel = "NAME", description = "As for kubectl.")
  @Nullable String context;

  @Option(names = "--as", paramLabel = "USER", description = "As for kubectl.")
  @Nullable String user;

  @Option(names = "--as-group", paramLabel = "GROUP", description = "As for kubectl.")
  List<String> groups = new ArrayList<>();

  KubernetesClient connect() {
    if (user == null && !groups.isEmpty()) {
      throw new BadInputException("--as-group needs --as");
    }
    if (kubeconfig != null) {
      if (!Files.isRegularFile(kubeconfig)) {
        throw new BadInputException("--kubeconfig: " + kubeconfig + ": no such file");
      }
      System.setProperty("kubeconfig", kubeconfig.toString());
    }
    boolean ownTrust = System.getProperty(TRUST_STORE) != null;
    try {
      return Kube.connect(
          context,
          new CommandHttp(),
          config -> {
            // One connection then serves all that a command asks at once.
            config.setHttp2Disable(false);
            if (config.getClientKeyAlgo() == null
                && !StringUtils.isAllEmpty(
                    config.getClientCertData(), config.getClientCertFile())) {
              config.setClientKeyAlgo(keyAlgorithm(config));
            }
            if (user != null) {
              config.setImpersonateUsername(user);
              config.setImpersonateGroups(groups.toArray(String[]::new));
            }
            // As in kubectl, an authority that the kubeconfig names is the only one. Java's are
            // slow to read.
            if (!ownTrust
                && !StringUtils.isAllEmpty(config.getCaCertData(), config.getCaCertFile())) {
              System.setProperty(TRUST_STORE, "NONE");
            }
          });
    } finally {
      if (!ownTrust) {
        System.clearProperty(TRUST_STORE);
      }
    }
  }

  /**
   * A key as OpenSSL now writes it does not name its kind in its header, and would pass for RSA.
   */
  private static String keyAlgorithm(Config config) {
    try {
      return CertificateFactory.getInstance("X.509")
          .generateCertificate(
              CertUtils.getInputStreamFromDataOrFile(
                  config.getClientCertData(), config.getClientCertFile()))
          .getPublicKey()
          .getAlgorithm();
    } catch (IOException | CertificateException e) {
      throw new BadInputException(
          "cannot read the kubeconfig's client certificate: " + Text.cause(e), e);
    }
  }
}
