package dev.gpumon.e2e;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.Build;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GeneratedManifestsTest {
  /** Plain kubectl users delete the resource themselves, so they get no uninstall Job. */
  @ParameterizedTest
  @CsvSource({
    "config/operator/base/operator.yaml, operator-rbac agent-rbac forwarder-rbac people-rbac"
        + " operator",
    "config/policies/policies.yaml, admission"
  })
  void plainManifestsMatchTheChart(Path file, String templates, @TempDir Path dir) {
    try (var programs = new Programs(dir)) {
      String rendered =
          programs.run(
              Programs.concat(
                  List.of(
                      Programs.tool("helm4"),
                      "template",
                      "gpumon",
                      "helm/gpu-monitoring",
                      "--namespace=gpumon",
                      "--kube-version=1.34.0"),
                  Stream.of(templates.split(" "))
                      .map(name -> "--show-only=templates/" + name + ".yaml")
                      .toList()),
              "");
      String expected =
          "# Generated from the chart by e2e/generate.\n"
              + rendered
                  .lines()
                  .filter(line -> !line.isBlank() && !line.startsWith("# Source"))
                  .collect(joining("\n", "", "\n"));

      if (Boolean.getBoolean("regenerate")) {
        Disk.write(file, expected);
      }
      assertThat(Disk.read(file)).as("%s is stale: run e2e/generate", file).isEqualTo(expected);
    }
  }

  @Test
  void theLastReleasesValuesAreEnough(@TempDir Path dir) {
    try (var programs = new Programs(dir)) {
      assertThat(
              programs.run(
                  Programs.tool("helm3"),
                  "template",
                  "gpumon",
                  "helm/gpu-monitoring",
                  "--kube-version=1.34.0",
                  "--set=nodeActions=null,mode=null,prevention=null,commonLabels=null,podAnnotations=null,logLevel=null,image.digest=null"))
          .contains("--node-actions=Condition");
    }
  }

  @Test
  void theChartHasTheJarsVersion(@TempDir Path dir) {
    try (var programs = new Programs(dir)) {
      String version =
          programs.run(Programs.gpumon(List.of("--version")), "").replace("gpumon ", "");
      assertThat(Disk.read(Path.of("helm/gpu-monitoring/Chart.yaml")))
          .contains("\nversion: " + version, "\nappVersion: " + version);
    }
  }

  @Test
  void theUsualValuesReachTheOperatorsPodAsText(@TempDir Path dir) {
    String digest = "sha256:" + "ab".repeat(32);
    Path values =
        Disk.write(
            dir.resolve("values.yaml"),
            """
            image: {digest: "%s"}
            commonLabels: {app.kubernetes.io/name: mine, gpumon.dev/component: mine, team: "007"}
            podAnnotations: {note: "$(POD_NAME), a=b: c"}
            operator: {priorityClassName: high, affinity: {podAntiAffinity: {}}}
            """
                .formatted(digest));
    try (var programs = new Programs(dir)) {
      JsonNode pod =
          Kube.SERIALIZATION
              .unmarshal(
                  programs.run(
                      Programs.tool("helm3"),
                      "template",
                      "helm/gpu-monitoring",
                      "--kube-version=1.34.0",
                      "-f",
                      values.toString(),
                      "-s",
                      "templates/operator.yaml"),
                  JsonNode.class)
              .at("/spec/template");
      assertThat(
              Kube.SERIALIZATION.convertValue(pod.path("metadata"), ObjectMeta.class).getLabels())
          .isEqualTo(
              Map.of(
                  "app.kubernetes.io/name",
                  "gpumon",
                  "gpumon.dev/component",
                  "operator",
                  "team",
                  "007"));
      assertThat(pod.path("spec").toString())
          .contains(
              "gpumon:" + Build.VERSION + "@" + digest,
              "\"priorityClassName\":\"high\"",
              "podAntiAffinity",
              "--pod-annotation=note=$$(POD_NAME), a=b: c");
    }
  }
}
