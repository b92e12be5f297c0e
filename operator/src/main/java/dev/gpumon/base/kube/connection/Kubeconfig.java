package dev.gpumon.base.kube.connection;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.input.InputFile;
import io.fabric8.kubernetes.client.Config;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.commons.lang3.BooleanUtils;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * A kubeconfig's current cluster and user, read as kubectl reads them. The client library's own
 * reader passes over several fields, and would then act as someone else or connect another way.
 */
final class Kubeconfig {
  /** A named cluster, user or context. Its paths are relative to the file that it is in. */
  record Entry(JsonNode fields, Path file) {
    /** Null if it is empty, which to kubectl is the same. */
    @Nullable String text(String field) {
      return StringUtils.defaultIfEmpty(
          fields.path(field).textValue() != null || fields.path(field).isNumber()
              ? fields.path(field).asText()
              : null,
          null);
    }

    /** To kubectl, yes and True are true too. */
    boolean flag(String field) {
      return BooleanUtils.toBoolean(fields.path(field).asText());
    }

    @Nullable String path(String field) {
      String path = text(field);
      return path == null ? null : file.resolveSibling(path).toString();
    }
  }

  private final String context;
  private final Entry cluster;
  private final Entry user;

  private Kubeconfig(String context, Entry cluster, Entry user) {
    this.context = context;
    this.cluster = cluster;
    this.user = user;
  }

  /** Empty if no context is chosen. Of several files, the first to name something wins. */
  static Optional<Kubeconfig> read(List<Path> paths, @Nullable String wanted) {
    List<Entry> files =
        paths.stream()
            .filter(path -> Files.isRegularFile(path))
            .flatMap(
                path ->
                    Documents.readIfAny(path).stream()
                        .limit(1)
                        .map(document -> new Entry(document, path.toAbsolutePath())))
            .toList();
    return Stream.concat(
            Stream.ofNullable(wanted),
            files.stream().flatMap(file -> Stream.ofNullable(file.text("current-context"))))
        .findFirst()
        .map(
            name -> {
              Entry context =
                  find(files, "context", name)
                      .orElseThrow(
                          () ->
                              new BadInputException("the kubeconfig has no context named " + name));
              return new Kubeconfig(
                  name,
                  find(files, "cluster", context.text("cluster"))
                      .orElseThrow(
                          () ->
                              new BadInputException(
                                  "the kubeconfig has no cluster named "
                                      + context.text("cluster"))),
                  find(files, "user", context.text("user"))
                      .orElse(new Entry(MissingNode.getInstance(), context.file())));
            });
  }

  private static Optional<Entry> find(List<Entry> files, String kind, @Nullable String name) {
    return files.stream()
        .flatMap(
            file ->
                file.fields()
                    .path(kind + "s")
                    .valueStream()
                    .filter(each -> each.path("name").asText().equals(name))
                    .map(each -> new Entry(each.path(kind), file.file())))
        .findFirst();
  }

  /** The name that the server's certificate must have, where that is not its address. */
  @Nullable String tlsServerName() {
    return cluster.text("tls-server-name");
  }

  /** This runs the user's login plugin, if there is one. */
  Config toConfig() {
    String provider = user.fields().at("/auth-provider/name").asText();
    if (!provider.isEmpty() && !provider.equals("oidc")) {
      throw new BadInputException(
          "the kubeconfig's auth-provider "
              + provider
              + " is not supported, nor by kubectl since 1.26; use its exec plugin");
    }
    // The library renews an OIDC token, and saves it in the file that it has read.
    Config config = provider.isEmpty() ? Config.empty() : Config.autoConfigure(context);
    Config.configFromSysPropsOrEnvVars(config);
    setCluster(config);
    // Nor does kubectl send a credential in the clear.
    if (config.getMasterUrl().startsWith("https://")) {
      setCredentials(config);
    }
    setImpersonation(config);
    return config;
  }

  private void setCluster(Config config) {
    String server = cluster.text("server");
    if (server == null) {
      throw new BadInputException("the kubeconfig's cluster has no server");
    }
    config.setMasterUrl(
        (server.contains("://") ? "" : "https://") + server.replaceFirst("/*$", "/"));
    boolean insecure = cluster.flag("insecure-skip-tls-verify");
    config.setTrustCerts(insecure);
    config.setDisableHostnameVerification(insecure);
    config.setCaCertFile(cluster.path("certificate-authority"));
    config.setCaCertData(cluster.text("certificate-authority-data"));
    // CommandHttp sees to it.
    config.setTlsServerName(null);
    String proxy = cluster.text("proxy-url");
    if (proxy != null) {
      config.setHttpProxy(withPort(proxy));
      config.setHttpsProxy(withPort(proxy));
      config.setNoProxy(new String[0]);
    }
  }

  /** An error never quotes it, since it may hold a password. */
  private static String withPort(String proxy) {
    try {
      var url = new URI(proxy);
      boolean socks = "socks5".equals(url.getScheme());
      if (url.getHost() == null
          || !("http".equals(url.getScheme()) || (socks && url.getUserInfo() == null))) {
        throw new BadInputException(
            "the kubeconfig's proxy-url is not supported: it must be http://, or socks5:// with no"
                + " login");
      }
      return url.getScheme()
          + "://"
          + url.getRawAuthority()
          + (url.getPort() >= 0 ? "" : socks ? ":1080" : ":80");
    } catch (URISyntaxException e) {
      throw new BadInputException("the kubeconfig's proxy-url is not a URL: " + e.getReason());
    }
  }

  private void setCredentials(Config config) {
    config.setClientCertFile(user.path("client-certificate"));
    config.setClientCertData(user.text("client-certificate-data"));
    config.setClientKeyFile(user.path("client-key"));
    config.setClientKeyData(user.text("client-key-data"));
    config.setUsername(user.text("username"));
    config.setPassword(user.text("password"));
    String tokenFile = user.path("tokenFile");
    String token = user.text("token");
    if (tokenFile != null && (token == null || Files.isReadable(Path.of(tokenFile)))) {
      config.setOauthTokenProvider(() -> InputFile.read(Path.of(tokenFile)).strip());
    } else if (token != null) {
      config.setOauthToken(token);
    } else if (user.fields().path("exec").isObject()
        && StringUtils.isAllEmpty(
            config.getClientCertFile(), config.getClientCertData(), config.getUsername())) {
      new LoginPlugin(new Entry(user.fields().path("exec"), user.file()), cluster).logIn(config);
    }
  }

  private void setImpersonation(Config config) {
    config.setImpersonateUsername(user.text("as"));
    config.setImpersonateGroups(texts(user.fields().path("as-groups")).toArray(String[]::new));
    Map<String, List<String>> extras = new TreeMap<>();
    user.fields()
        .path("as-user-extra")
        .forEachEntry((key, values) -> extras.put(URLEncoder.encode(key, UTF_8), texts(values)));
    config.setImpersonateExtras(extras);
    Optional.ofNullable(user.text("as-uid"))
        .ifPresent(uid -> config.setCustomHeaders(Map.of("Impersonate-Uid", uid)));
  }

  static List<String> texts(JsonNode list) {
    return list.valueStream().map(JsonNode::asText).toList();
  }
}
