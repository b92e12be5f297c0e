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

/**
 * The options by which a command chooses its kubeconfig and its user, as kubectl's do. Most
 * commands take {@link ClusterOptions}, which adds one context.
 */
public class KubeconfigOptions {
  @Option(names = "--kubeconfig", paramLabel = "FILE", description = "As for kubectl.")
  @Nullable Path kubeconfig;

  @Option(names = "--as", paramLabel = "USER", description = "As for kubectl.")
  @Nullable String user;

  @Option(names = "--as-group", paramLabel = "GROUP", description = "As for kubectl.")
  List<String> groups = new ArrayList<>();

  /** Null stands for the current context. */
  public KubernetesClient connect(@Nullable String context) {
    Optional<Kubeconfig> chosen = Kubeconfig.read(kubeconfigFiles(), context);
    if (chosen.isEmpty() && kubeconfig != null) {
      // The library would fall back on the default file, and so on another cluster.
      throw new BadInputException(ApiClients.NO_CLUSTER);
    }
    Config config =
        chosen.map(each -> each.toConfig(kubeconfig)).orElseGet(ApiClients::autoConfigure);
    // With HTTP/2, one connection serves all the requests that a command makes at once.
    config.setHttp2Disable(false);
    if (!StringUtils.isAllEmpty(config.getClientCertData(), config.getClientCertFile())) {
      config.setClientKeyAlgo(keyAlgorithm(config));
    }
    impersonate(config);
    return ApiClients.connectTo(config, chosen.map(Kubeconfig::tlsServerName).orElse(null));
  }

  private List<Path> kubeconfigFiles() {
    if (kubeconfig == null) {
      return Config.getKubeconfigFilenames().stream().map(Path::of).toList();
    }
    if (!Files.isRegularFile(kubeconfig)) {
      throw new BadInputException("--kubeconfig: " + kubeconfig + ": no such file");
    }
    return List.of(kubeconfig);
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
   * Reads the key's algorithm from its certificate. OpenSSL's present key format does not name the
   * algorithm in its header, so the library would assume RSA.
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
