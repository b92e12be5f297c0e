package dev.gpumon.base.kube.connection;

import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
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
import java.util.Optional;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.ObjectUtils;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Which cluster a command talks to. */
public final class ClusterOptions {
  private static final String TRUST_STORE = "javax.net.ssl.trustStore";

  @Option(names = "--kubeconfig", paramLabel = "FILE", description = "As for kubectl.")
  @Nullable Path kubeconfig;

  @Option(names = "--context", paramLabel = "NAME", description = "As for kubectl.")
  @Nullable String context;

  @Option(names = "--as", paramLabel = "USER", description = "As for kubectl.")
  @Nullable String user;

  @Option(names = "--as-group", paramLabel = "GROUP", description = "As for kubectl.")
  List<String> groups = new ArrayList<>();

  public KubernetesClient connect() {

    if (kubeconfig != null) {
      if (!Files.isRegularFile(kubeconfig)) {
        throw new BadInputException("--kubeconfig: " + kubeconfig + ": no such file");
      }
      System.setProperty("kubeconfig", kubeconfig.toString());
    }
    Optional<Kubeconfig> file =
        Kubeconfig.read(
            kubeconfig != null
                ? List.of(kubeconfig)
                : Config.getKubeconfigFilenames().stream().map(Path::of).toList(),
            context);

    Config config = file.map(Kubeconfig::toConfig).orElseGet(ApiClients::autoConfigure);
    // One connection then serves all that a command asks at once.
    config.setHttp2Disable(false);
    if (!StringUtils.isAllEmpty(config.getClientCertData(), config.getClientCertFile())) {
      config.setClientKeyAlgo(keyAlgorithm(config));
    }
    impersonate(config);
    boolean ownTrust = System.getProperty(TRUST_STORE) != null;
    try {
      // As in kubectl, an authority that the kubeconfig names is the only one. Java's are slow to
      // read.
      if (!ownTrust && !StringUtils.isAllEmpty(config.getCaCertData(), config.getCaCertFile())) {
        System.setProperty(TRUST_STORE, "NONE");
      }
      return ApiClients.connect(
          config, new CommandHttp(file.map(Kubeconfig::tlsServerName).orElse(null)));
    } finally {
      if (!ownTrust) {
        System.clearProperty(TRUST_STORE);
      }
    }
  }

  /** The options replace the kubeconfig's fields, one by one. */
  private void impersonate(Config config) {
    if (user != null) {
      config.setImpersonateUsername(user);
    }
    if (!groups.isEmpty()) {
      config.setImpersonateGroups(groups.toArray(String[]::new));
    }
    boolean needsUser =
        ArrayUtils.isNotEmpty(config.getImpersonateGroups())
            || ObjectUtils.isNotEmpty(config.getImpersonateExtras());
    if (needsUser && StringUtils.isEmpty(config.getImpersonateUsername())) {
      throw new BadInputException(
          groups.isEmpty()
              ? "the kubeconfig's as-groups and as-user-extra need as"
              : "--as-group needs --as");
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
