package dev.gpumon.base.kube.connection;

import static java.util.Objects.requireNonNullElse;
import static org.apache.commons.lang3.StringUtils.defaultIfEmpty;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.PropertyNamingStrategies.KebabCaseStrategy;
import com.fasterxml.jackson.databind.annotation.JsonNaming;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The fields of one kubeconfig file that we obey. As for kubectl, an empty text counts as a missing
 * one. Flags are texts, because kubectl also takes yes and True for true.
 */
@JsonNaming(KebabCaseStrategy.class)
record KubeconfigFile(
    @Nullable String currentContext,
    List<NamedContext> contexts,
    List<NamedCluster> clusters,
    List<NamedUser> users) {

  KubeconfigFile {
    currentContext = defaultIfEmpty(currentContext, null);
    contexts = requireNonNullElse(contexts, List.of());
    clusters = requireNonNullElse(clusters, List.of());
    users = requireNonNullElse(users, List.of());
  }

  record NamedContext(@Nullable String name, @Nullable Context context) {}

  record NamedCluster(@Nullable String name, @Nullable Cluster cluster) {}

  record NamedUser(@Nullable String name, @Nullable User user) {}

  record Context(@Nullable String cluster, @Nullable String user) {}

  @JsonNaming(KebabCaseStrategy.class)
  record Cluster(
      @Nullable String server,
      @Nullable String tlsServerName,
      @Nullable String insecureSkipTlsVerify,
      @Nullable String certificateAuthority,
      @Nullable String certificateAuthorityData,
      @Nullable String proxyUrl,
      @Nullable String disableCompression,
      List<Extension> extensions) {
    Cluster {
      server = defaultIfEmpty(server, null);
      tlsServerName = defaultIfEmpty(tlsServerName, null);
      certificateAuthorityData = defaultIfEmpty(certificateAuthorityData, null);
      proxyUrl = defaultIfEmpty(proxyUrl, null);
      extensions = requireNonNullElse(extensions, List.of());
    }
  }

  /** Settings of any shape that another program keeps in the file. */
  record Extension(@Nullable String name, @Nullable JsonNode extension) {}

  @JsonNaming(KebabCaseStrategy.class)
  record User(
      @Nullable String clientCertificate,
      @Nullable String clientCertificateData,
      @Nullable String clientKey,
      @Nullable String clientKeyData,
      @Nullable String username,
      @Nullable String password,
      @Nullable String token,
      @JsonProperty("tokenFile") @Nullable String tokenFile,
      @Nullable Exec exec,
      @Nullable AuthProvider authProvider,
      @Nullable String as,
      @Nullable String asUid,
      List<String> asGroups,
      Map<String, List<String>> asUserExtra) {
    User {
      clientCertificateData = defaultIfEmpty(clientCertificateData, null);
      clientKeyData = defaultIfEmpty(clientKeyData, null);
      username = defaultIfEmpty(username, null);
      password = defaultIfEmpty(password, null);
      token = defaultIfEmpty(token, null);
      as = defaultIfEmpty(as, null);
      asUid = defaultIfEmpty(asUid, null);
      asGroups = requireNonNullElse(asGroups, List.of());
      asUserExtra = requireNonNullElse(asUserExtra, Map.of());
    }

    String authProviderName() {
      return authProvider == null ? "" : requireNonNullElse(authProvider.name(), "");
    }

    /** A record's own text would show the credentials. */
    @Override
    public String toString() {
      return "a kubeconfig's user";
    }
  }

  record AuthProvider(@Nullable String name) {}

  /** How to run a login plugin. */
  record Exec(
      @Nullable String apiVersion,
      String command,
      List<String> args,
      List<Variable> env,
      String installHint,
      @Nullable String interactiveMode,
      @Nullable String provideClusterInfo) {
    Exec {
      command = requireNonNullElse(command, "");
      args = requireNonNullElse(args, List.of());
      env = requireNonNullElse(env, List.of());
      installHint = requireNonNullElse(installHint, "");
    }
  }

  record Variable(String name, String value) {
    Variable {
      name = requireNonNullElse(name, "");
      value = requireNonNullElse(value, "");
    }
  }
}
