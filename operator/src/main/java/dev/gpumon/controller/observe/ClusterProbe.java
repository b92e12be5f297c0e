package dev.gpumon.controller.observe;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.CheckResult;
import dev.gpumon.api.CheckResult.Result;
import dev.gpumon.api.HealthSpec.Check;
import dev.gpumon.support.Kube;
import dev.gpumon.support.Text;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.net.URLEncoder;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The cluster checks that no watch serves. Watching every pod would cost more memory than all else,
 * so they are listed page by page, and less often the longer that takes.
 */
final class ClusterProbe {
  private static final Duration STARTING = Duration.ofMinutes(5);
  private static final Duration SHORTEST_PAUSE = Duration.ofSeconds(15);
  private static final Duration LONGEST_PAUSE = Duration.ofMinutes(15);

  private final KubernetesClient client;
  private final Runnable onChange;
  private volatile Set<Check> wanted = Set.of();
  private volatile List<CheckResult> results = List.of();
  private Instant next = Instant.MIN;

  ClusterProbe(KubernetesClient client, Runnable onChange) {
    this.client = client;
    this.onChange = onChange;
  }

  /** The latest results. Nothing runs until this is called, so a standby asks nothing. */
  List<CheckResult> latest(Set<Check> disabled) {
    wanted =
        Stream.of(Check.PodsRunning, Check.ControlPlane)
            .filter(check -> !disabled.contains(check))
            .collect(toSet());
    List<CheckResult> known = results;
    return wanted.stream()
        .sorted()
        .map(Check::name)
        .map(
            name ->
                known.stream()
                    .filter(result -> result.check().equals(name))
                    .findFirst()
                    .orElse(CheckResult.pending(name)))
        .toList();
  }

  void runIfDue() {
    Instant start = Instant.now();
    if (!wanted.isEmpty()
        && (start.isAfter(next)
            || !results.stream()
                .map(result -> Check.valueOf(result.check()))
                .toList()
                .containsAll(wanted))) {
      List<CheckResult> fresh =
          wanted.stream()
              .sorted()
              .map(check -> check == Check.ControlPlane ? controlPlane() : pods(start))
              .toList();
      next =
          start.plus(
              Collections.min(
                  List.of(
                      LONGEST_PAUSE,
                      Collections.max(
                          List.of(
                              SHORTEST_PAUSE,
                              Duration.between(start, Instant.now()).multipliedBy(50))))));
      if (!fresh.equals(results)) {
        results = fresh;
        onChange.run();
      }
    }
  }

  CheckResult controlPlane() {
    String name = Check.ControlPlane.name();
    try {
      return client.raw("/livez") != null
          ? new CheckResult(name, Result.PASS, "/livez passes")
          : new CheckResult(name, Result.UNKNOWN, "the API server has no /livez");
    } catch (KubernetesClientException e) {
      return new CheckResult(
          name,
          e.getCode() / 100 == 4 ? Result.UNKNOWN : Result.FAIL,
          "/livez: " + (e.getCode() > 0 ? "HTTP " + e.getCode() : Text.cause(e)));
    }
  }

  CheckResult pods(Instant now) {
    String name = Check.PodsRunning.name();
    List<String> down = new ArrayList<>();
    try {
      String token = "";
      do {
        JsonNode page =
            Kube.SERIALIZATION.unmarshal(
                client.raw(
                    "/api/v1/pods?limit=200&fieldSelector=status.phase!%3DSucceeded&continue="
                        + URLEncoder.encode(token, UTF_8)),
                JsonNode.class);
        page.path("items")
            .valueStream()
            .filter(pod -> isDown(pod, now))
            .forEach(
                pod ->
                    down.add(
                        pod.at("/metadata/namespace").asText()
                            + "/"
                            + pod.at("/metadata/name").asText()));
        token = page.at("/metadata/continue").asText();
      } while (!token.isEmpty());
    } catch (KubernetesClientException e) {
      return new CheckResult(name, Result.UNKNOWN, "cannot list the pods: " + Text.cause(e));
    }
    return down.isEmpty()
        ? new CheckResult(name, Result.PASS, "every pod runs, is new or has finished")
        : new CheckResult(name, Result.FAIL, "not running: " + Text.some(down));
  }

  private static boolean isDown(JsonNode pod, Instant now) {
    String phase = pod.at("/status/phase").asText();
    boolean finishedJob =
        phase.equals("Failed")
            && pod.at("/metadata/ownerReferences").findValuesAsText("kind").contains("Job");
    boolean passing =
        pod.at("/metadata/deletionTimestamp").isTextual()
            || Instant.parse(pod.at("/metadata/creationTimestamp").asText())
                .plus(STARTING)
                .isAfter(now);
    boolean running =
        phase.equals("Running")
            && pod.at("/status/containerStatuses")
                .valueStream()
                .allMatch(
                    container ->
                        container.at("/state/running").isObject()
                            || container.at("/state/terminated/exitCode").asInt(1) == 0);
    return !running && !finishedJob && !passing;
  }
}
