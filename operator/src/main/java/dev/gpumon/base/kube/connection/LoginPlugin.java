package dev.gpumon.base.kube.connection;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.connection.Kubeconfig.InFile;
import dev.gpumon.base.kube.connection.KubeconfigFile.Cluster;
import dev.gpumon.base.kube.connection.KubeconfigFile.Exec;
import dev.gpumon.base.terminal.Confirmation;
import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Objects;
import org.apache.commons.lang3.BooleanUtils;
import org.jspecify.annotations.Nullable;

/**
 * Runs a kubeconfig's exec plugin as kubectl does: with no shell, and with the user's terminal for
 * its messages and prompts. No error quotes the plugin's output, which is a secret.
 */
final class LoginPlugin {
  /** What the plugin prints. */
  record ExecCredential(@Nullable String apiVersion, @Nullable Credential status) {}

  record Credential(
      @Nullable String token,
      @Nullable String clientCertificateData,
      @Nullable String clientKeyData,
      @Nullable String expirationTimestamp) {

    boolean hasExpired() {
      try {
        return expirationTimestamp != null
            && Instant.parse(expirationTimestamp).isBefore(Instant.now());
      } catch (DateTimeParseException e) {
        return false;
      }
    }
  }

  private final InFile<Exec> exec;
  private final InFile<Cluster> cluster;
  private final String description;
  private @Nullable Credential credential;

  LoginPlugin(InFile<Exec> exec, InFile<Cluster> cluster) {
    this.exec = exec;
    this.cluster = cluster;
    description = "the kubeconfig's login plugin " + exec.value().command();
  }

  void logIn(Config config) {
    Credential first = currentCredential();
    if (first.clientCertificateData() != null) {
      config.setClientCertData(first.clientCertificateData());
      config.setClientKeyData(first.clientKeyData());
    }
    if (first.token() != null) {
      // A command that watches can outlast a token.
      config.setOauthTokenProvider(() -> requireNonNullElse(currentCredential().token(), ""));
    }
  }

  private synchronized Credential currentCredential() {
    if (credential == null || credential.hasExpired()) {
      credential = parse(run());
    }
    return credential;
  }

  /** Returns what the plugin printed. */
  private byte[] run() {
    Exec settings = exec.value();
    boolean interactive = !"Never".equals(settings.interactiveMode()) && inputIsTerminal();
    if ("Always".equals(settings.interactiveMode()) && !interactive) {
      throw new IllegalStateException(
          description + " has interactiveMode: Always, and standard input is no terminal");
    }
    var builder =
        new ProcessBuilder(commandLine())
            .redirectError(Redirect.INHERIT)
            .redirectInput(interactive ? Redirect.INHERIT : Redirect.PIPE);
    settings.env().forEach(each -> builder.environment().put(each.name(), each.value()));
    try {
      builder.environment().put("KUBERNETES_EXEC_INFO", execInfo(interactive).toString());
      Process process = builder.start();
      process.getOutputStream().close();
      byte[] output = process.getInputStream().readAllBytes();
      int code = process.onExit().join().exitValue();
      if (code != 0) {
        throw new IllegalStateException(description + " failed with exit code " + code);
      }
      return output;
    } catch (IOException e) {
      String hint = settings.installHint().replace('\n', ' ');
      throw new IllegalStateException(
          ("cannot run " + description + ": " + Text.cause(e) + ". " + hint).strip());
    }
  }

  private List<String> commandLine() {
    String command = exec.value().command();
    List<String> words = new ArrayList<>();
    words.add(command.contains("/") ? requireNonNull(exec.resolve(command)) : command);
    words.addAll(exec.value().args());
    return words;
  }

  private Credential parse(byte[] output) {
    ExecCredential answer;
    try {
      answer =
          Documents.JSON
              .reader()
              .without(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
              .treeToValue(Documents.JSON.readTree(output), ExecCredential.class);
    } catch (IOException e) {
      throw new IllegalStateException(description + " printed something that is not JSON");
    }
    String apiVersion = exec.value().apiVersion();
    Credential status =
        answer != null && Objects.equals(answer.apiVersion(), apiVersion) ? answer.status() : null;
    if (status == null || (status.token() == null && status.clientCertificateData() == null)) {
      throw new IllegalStateException(
          description
              + " gave no ExecCredential of "
              + apiVersion
              + " with a token or a certificate");
    }
    return status;
  }

  /** What the plugin is told, in the variable KUBERNETES_EXEC_INFO. */
  private ObjectNode execInfo(boolean interactive) throws IOException {
    ObjectNode info =
        Documents.JSON
            .createObjectNode()
            .put("kind", "ExecCredential")
            .put("apiVersion", exec.value().apiVersion());
    ObjectNode spec = info.putObject("spec").put("interactive", interactive);
    if (BooleanUtils.toBoolean(exec.value().provideClusterInfo())) {
      spec.set("cluster", clusterInfo());
    }
    return info;
  }

  private ObjectNode clusterInfo() throws IOException {
    Cluster fields = cluster.value();
    String authorityFile = cluster.resolve(fields.certificateAuthority());
    String authority =
        authorityFile == null
            ? fields.certificateAuthorityData()
            : Base64.getEncoder().encodeToString(Files.readAllBytes(Path.of(authorityFile)));
    ObjectNode info =
        Documents.JSON
            .createObjectNode()
            .put("server", fields.server())
            .put("tls-server-name", fields.tlsServerName())
            .put(
                "insecure-skip-tls-verify",
                BooleanUtils.toBooleanObject(fields.insecureSkipTlsVerify()))
            .put("certificate-authority-data", authority)
            .put("proxy-url", fields.proxyUrl())
            .put("disable-compression", BooleanUtils.toBooleanObject(fields.disableCompression()))
            .removeNulls();
    return info.set(
        "config",
        fields.extensions().stream()
            .filter(each -> "client.authentication.k8s.io/exec".equals(each.name()))
            .findFirst()
            .map(KubeconfigFile.Extension::extension)
            .orElse(null));
  }

  /** Java sees a terminal only while the output is one too, and so not in gpumon top | less. */
  private static boolean inputIsTerminal() {
    try {
      return Confirmation.terminal() != null
          || Path.of("/dev/stdin").toRealPath().toString().matches("/dev/(pts/|tty).*");
    } catch (IOException e) {
      return false;
    }
  }
}
