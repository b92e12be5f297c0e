package dev.gpumon.base.kube.connection;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.input.InputFile;
import dev.gpumon.base.kube.connection.KubeconfigFile.Cluster;
import dev.gpumon.base.kube.connection.KubeconfigFile.Context;
import dev.gpumon.base.kube.connection.KubeconfigFile.NamedCluster;
import dev.gpumon.base.kube.connection.KubeconfigFile.NamedContext;
import dev.gpumon.base.kube.connection.KubeconfigFile.NamedUser;
import dev.gpumon.base.kube.connection.KubeconfigFile.User;
import io.fabric8.kubernetes.client.Config;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.commons.lang3.BooleanUtils;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * The cluster and user that a kubeconfig's context chooses, read as kubectl reads them. The client
 * library's own reader skips several fields, and would then act as someone else or connect another
 * way.
 */
final class Kubeconfig {
  /** A cluster, user or login plugin, with the file to which its paths are relative. */
  record InFile<T>(T value, Path file) {
    @Nullable String resolve(@Nullable String path) {
      return path == null || path.isEmpty() ? null : file.resolveSibling(path).toString();
    }
  }

  /** Several files as one. The first file to name something wins. */
  private static final class Merged {
    @Nullable String currentContext;
    final Map<String, Context> contexts = new HashMap<>();
    final Map<String, InFile<Cluster>> clusters = new HashMap<>();
    final Map<String, InFile<User>> users = new HashMap<>();

    void add(KubeconfigFile content, Path file) {
      if (currentContext == null) {
        currentContext = content.currentContext();
      }
      for (NamedContext each : content.contexts()) {
        if (each.context() != null) {
          contexts.putIfAbsent(each.name(), each.context());
        }
      }
      for (NamedCluster each : content.clusters()) {
        if (each.cluster() != null) {
          clusters.putIfAbsent(each.name(), new InFile<>(each.cluster(), file));
        }
      }
      for (NamedUser each : content.users()) {
        if (each.user() != null) {
          users.putIfAbsent(each.name(), new InFile<>(each.user(), file));
        }
      }
    }
  }

  private final String context;
  private final InFile<Cluster> cluster;
  private final @Nullable InFile<User> user;

  private Kubeconfig(String context, InFile<Cluster> cluster, @Nullable InFile<User> user) {
    this.context = context;
    this.cluster = cluster;
    this.user = user;
  }

  /** Empty if neither {@code wantedContext} nor a file chooses a context. */
  static Optional<Kubeconfig> read(List<Path> paths, @Nullable String wantedContext) {
    var merged = new Merged();
    for (Path path : paths) {
      if (Files.isRegularFile(path)) {
        Documents.readIfAny(path).stream()
            .findFirst()
            .map(document -> Documents.bindKnown(path.toString(), document, KubeconfigFile.class))
            .ifPresent(content -> merged.add(content, path.toAbsolutePath()));
      }
    }
    String name = wantedContext != null ? wantedContext : merged.currentContext;
    if (name == null) {
      return Optional.empty();
    }
    Context context = merged.contexts.get(name);
    if (context == null) {
      throw new BadInputException("the kubeconfig has no context named " + name);
    }
    InFile<Cluster> cluster = merged.clusters.get(context.cluster());
    if (cluster == null) {
      throw new BadInputException("the kubeconfig has no cluster named " + context.cluster());
    }
    return Optional.of(new Kubeconfig(name, cluster, merged.users.get(context.user())));
  }

  /** The name that the server's certificate must have, where that is not its address. */
  @Nullable String tlsServerName() {
    return cluster.value().tlsServerName();
  }

  /**
   * Makes the client library's settings. This runs the user's login plugin, if there is one.
   *
   * @param namedFile the file of --kubeconfig, if that was given
   */
  Config toConfig(@Nullable Path namedFile) {
    Config config = startingConfig(namedFile);
    Config.configFromSysPropsOrEnvVars(config);
    setCluster(config);
    if (user != null) {
      // Like kubectl, we send no credential in the clear.
      if (config.getMasterUrl().startsWith("https://")) {
        setCredentials(config, user);
      }
      setImpersonation(config, user.value());
    }
    return config;
  }

  private Config startingConfig(@Nullable Path namedFile) {
    String provider = user == null ? "" : user.value().authProviderName();
    if (provider.isEmpty()) {
      return Config.empty();
    }
    if (!provider.equals("oidc")) {
      throw new BadInputException(
          "the kubeconfig's auth-provider "
              + provider
              + " is not supported, nor by kubectl since 1.26; use its exec plugin");
    }
    // The library renews an OIDC token, and saves it in a file that it has read itself.
    return namedFile == null
        ? Config.autoConfigure(context)
        : Config.fromKubeconfig(context, namedFile.toFile());
  }

  private void setCluster(Config config) {
    Cluster fields = cluster.value();
    String server = fields.server();
    if (server == null) {
      throw new BadInputException("the kubeconfig's cluster has no server");
    }
    config.setMasterUrl(
        (server.contains("://") ? "" : "https://") + server.replaceFirst("/*$", "/"));
    boolean insecure = BooleanUtils.toBoolean(fields.insecureSkipTlsVerify());
    config.setTrustCerts(insecure);
    config.setDisableHostnameVerification(insecure);
    config.setCaCertFile(cluster.resolve(fields.certificateAuthority()));
    config.setCaCertData(fields.certificateAuthorityData());
    // ApiHttp applies tls-server-name, which the library does not do for OkHttp.
    config.setTlsServerName(null);
    if (fields.proxyUrl() != null) {
      String proxy = proxyWithPort(fields.proxyUrl());
      config.setHttpProxy(proxy);
      config.setHttpsProxy(proxy);
      config.setNoProxy(new String[0]);
    }
  }

  /** An error never quotes the URL, since it may hold a password. */
  private static String proxyWithPort(String proxy) {
    try {
      var url = new URI(proxy);
      boolean socks = "socks5".equals(url.getScheme());
      boolean supported = "http".equals(url.getScheme()) || (socks && url.getUserInfo() == null);
      if (url.getHost() == null || !supported) {
        throw new BadInputException(
            "the kubeconfig's proxy-url is not supported: it must be http://, or socks5:// with no"
                + " login");
      }
      String defaultPort = socks ? ":1080" : ":80";
      return url.getScheme()
          + "://"
          + url.getRawAuthority()
          + (url.getPort() < 0 ? defaultPort : "");
    } catch (URISyntaxException e) {
      throw new BadInputException("the kubeconfig's proxy-url is not a URL: " + e.getReason());
    }
  }

  private void setCredentials(Config config, InFile<User> user) {
    User fields = user.value();
    config.setClientCertFile(user.resolve(fields.clientCertificate()));
    config.setClientCertData(fields.clientCertificateData());
    config.setClientKeyFile(user.resolve(fields.clientKey()));
    config.setClientKeyData(fields.clientKeyData());
    config.setUsername(fields.username());
    config.setPassword(fields.password());
    boolean hasOtherLogin =
        !StringUtils.isAllEmpty(
            config.getClientCertFile(), config.getClientCertData(), config.getUsername());
    String tokenFile = user.resolve(fields.tokenFile());
    if (tokenFile != null && (fields.token() == null || Files.isReadable(Path.of(tokenFile)))) {
      config.setOauthTokenProvider(() -> InputFile.read(Path.of(tokenFile)).strip());
    } else if (fields.token() != null) {
      config.setOauthToken(fields.token());
    } else if (fields.exec() != null && !hasOtherLogin) {
      new LoginPlugin(new InFile<>(fields.exec(), user.file()), cluster).logIn(config);
    }
  }

  private static void setImpersonation(Config config, User user) {
    config.setImpersonateUsername(user.as());
    config.setImpersonateGroups(user.asGroups().toArray(String[]::new));
    Map<String, List<String>> extras = new TreeMap<>();
    user.asUserExtra().forEach((key, values) -> extras.put(URLEncoder.encode(key, UTF_8), values));
    config.setImpersonateExtras(extras);
    if (user.asUid() != null) {
      config.setCustomHeaders(Map.of("Impersonate-Uid", user.asUid()));
    }
  }
}
