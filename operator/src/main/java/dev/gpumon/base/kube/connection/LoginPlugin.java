package dev.gpumon.base.kube.connection;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.terminal.Confirmation;
import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Base64;
import java.util.stream.Stream;

/**
 * Runs a kubeconfig's exec plugin as kubectl does: with no shell, and with the user's terminal for
 * its messages and prompts.
 */
final class LoginPlugin {
  private final Kubeconfig.Entry exec;
  private final Kubeconfig.Entry cluster;
  private JsonNode credential = MissingNode.getInstance();

  LoginPlugin(Kubeconfig.Entry exec, Kubeconfig.Entry cluster) {
    this.exec = exec;
    this.cluster = cluster;
  }

  void logIn(Config config) {
    credential = run();
    if (credential.hasNonNull("clientCertificateData")) {
      config.setClientCertData(credential.path("clientCertificateData").asText());
      config.setClientKeyData(credential.path("clientKeyData").asText());
    }
    if (credential.hasNonNull("token")) {
      config.setOauthTokenProvider(this::token);
    }
  }

  /** A command that watches can outlast a token. */
  private synchronized String token() {
    if (Kube.time(credential.path("expirationTimestamp"))
        .filter(Instant.now()::isAfter)
        .isPresent()) {
      credential = run();
    }
    return credential.path("token").asText();
  }

  /**
   * Returns the status of the ExecCredential. An error never quotes the output, which is a secret.
   */
  private JsonNode run() {
    String command = exec.fields().path("command").asText();
    String name = "the kubeconfig's login plugin " + command;
    String mode = exec.fields().path("interactiveMode").asText();
    boolean interactive = !mode.equals("Never") && inputIsTerminal();
    if (mode.equals("Always") && !interactive) {
      throw new IllegalStateException(
          name + " has interactiveMode: Always, and standard input is no terminal");
    }
    var builder =
        new ProcessBuilder(
                Stream.concat(
                        Stream.of(
                            command.contains("/")
                                ? exec.file().resolveSibling(command).toString()
                                : command),
                        Kubeconfig.texts(exec.fields().path("args")).stream())
                    .toList())
            .redirectError(Redirect.INHERIT)
            .redirectInput(interactive ? Redirect.INHERIT : Redirect.PIPE);
    exec.fields()
        .path("env")
        .forEach(
            each ->
                builder.environment().put(each.path("name").asText(), each.path("value").asText()));
    JsonNode answer;
    try {
      builder.environment().put("KUBERNETES_EXEC_INFO", info(interactive).toString());
      Process process = builder.start();
      process.getOutputStream().close();
      byte[] output = process.getInputStream().readAllBytes();
      int code = process.onExit().join().exitValue();
      if (code != 0) {
        throw new IllegalStateException(name + " failed with exit code " + code);
      }
      answer = Documents.JSON.readTree(output);
    } catch (JsonProcessingException e) {
      throw new IllegalStateException(name + " printed something that is not JSON");
    } catch (IOException e) {
      throw new IllegalStateException(
          ("cannot run "
                  + name
                  + ": "
                  + Text.cause(e)
                  + ". "
                  + exec.fields().path("installHint").asText().replace('\n', ' '))
              .strip());
    }
    JsonNode status = answer.path("status");
    if (!answer.path("apiVersion").equals(exec.fields().path("apiVersion"))
        || !(status.hasNonNull("token") || status.hasNonNull("clientCertificateData"))) {
      throw new IllegalStateException(
          name
              + " gave no ExecCredential of "
              + exec.text("apiVersion")
              + " with a token or a certificate");
    }
    return status;
  }

  private ObjectNode info(boolean interactive) throws IOException {
    ObjectNode info =
        Documents.JSON
            .createObjectNode()
            .put("kind", "ExecCredential")
            .put("apiVersion", exec.text("apiVersion"));
    ObjectNode spec = info.putObject("spec").put("interactive", interactive);
    if (exec.flag("provideClusterInfo")) {
      ObjectNode told =
          cluster
              .fields()
              .<ObjectNode>deepCopy()
              .retain(
                  "server",
                  "tls-server-name",
                  "insecure-skip-tls-verify",
                  "certificate-authority-data",
                  "proxy-url",
                  "disable-compression");
      String authority = cluster.path("certificate-authority");
      if (authority != null) {
        told.put(
            "certificate-authority-data",
            Base64.getEncoder().encodeToString(Files.readAllBytes(Path.of(authority))));
      }
      told.set(
          "config",
          cluster
              .fields()
              .path("extensions")
              .valueStream()
              .filter(
                  each -> each.path("name").asText().equals("client.authentication.k8s.io/exec"))
              .map(each -> each.path("extension"))
              .findFirst()
              .orElse(null));
      spec.set("cluster", told);
    }
    return info;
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
