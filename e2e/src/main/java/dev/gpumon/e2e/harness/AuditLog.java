package dev.gpumon.e2e.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import dev.gpumon.base.kube.Kube;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The requests that gpumon's service accounts have made, from the API server's audit log. Tests
 * poll it, so each line is parsed only once.
 */
public final class AuditLog {
  static final String POLICY =
      """
      apiVersion: audit.k8s.io/v1
      kind: Policy
      omitStages: [RequestReceived]
      rules: [{level: Metadata, userGroups: ["system:serviceaccounts:gpumon"]}, {level: None}]
      """;

  /** One line of the log. */
  @JsonIgnoreProperties(ignoreUnknown = true)
  public record Request(String verb, String requestURI, @Nullable Status responseStatus) {
    public boolean isWrite() {
      return !Set.of("get", "list", "watch").contains(verb);
    }
  }

  /** The outcome of a request. */
  @JsonIgnoreProperties(ignoreUnknown = true)
  public record Status(int code, @Nullable String message) {}

  private final Path file;
  private final List<Request> requests = new ArrayList<>();
  private long bytesRead;

  AuditLog(Path file) {
    // The API server opens a file for appending only if it exists, and only then can it be emptied.
    this.file = Disk.write(file, "");
  }

  public synchronized List<Request> requests() {
    byte[] added =
        Disk.get(
            () -> {
              try (InputStream in = Files.newInputStream(file)) {
                in.skipNBytes(bytesRead);
                return in.readAllBytes();
              }
            });
    String text = new String(added, UTF_8);
    String wholeLines = text.substring(0, text.lastIndexOf('\n') + 1);
    bytesRead += wholeLines.getBytes(UTF_8).length;
    wholeLines
        .lines()
        .forEach(line -> requests.add(Kube.SERIALIZATION.unmarshal(line, Request.class)));
    return List.copyOf(requests);
  }

  /** Every write so far, but for the leader's lease and the ledger. */
  public List<String> writes() {
    return allWrites().stream().filter(write -> !write.matches(".*/gpu(node)?usages.*")).toList();
  }

  /** Every write so far, but for the leader's lease. */
  public List<String> allWrites() {
    return requests().stream()
        .filter(Request::isWrite)
        .map(request -> request.verb() + " " + request.requestURI())
        .filter(write -> !write.contains("/leases"))
        .toList();
  }

  synchronized void clear() {
    Disk.truncate(file);
    requests.clear();
    bytesRead = 0;
  }
}
