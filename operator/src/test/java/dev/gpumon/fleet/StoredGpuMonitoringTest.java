package dev.gpumon.fleet;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gpumon.base.input.BadInputException;
import dev.gpumon.testing.Scene;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StoredGpuMonitoringTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "{}",
        "spec: {agent: {}, illegalProcesses: {}}",
        "spec: {agent: {nodeSelector: {pool: gpu}, interval: 9s}}",
        "spec: {agent: {nodeSelectorTerms: [{matchLabels: {pool: a}}, {matchLabels: {pool: b}}]}}",
        "spec: {illegalProcesses: {extraGpuResources: [example.com/gpu], gracePeriod: 1m}}"
      })
  void commandsMeanTheSameNodesAsTheOperator(String stored) {
    var resource = new StoredGpuMonitoring(Scene.yaml(stored));
    assertThat(resource.nodes()).isEqualTo(resource.settings().nodes());
  }

  @Test
  void onlyAnErrorInTheNodeSelectionStopsReadingIt() {
    var beside =
        new StoredGpuMonitoring(Scene.yaml("spec: {agent: {nodeSelector: {a: b}, interval: []}}"));
    assertThat(beside.nodes().selector()).containsOnlyKeys("a");

    var within = new StoredGpuMonitoring(Scene.yaml("spec: {agent: {nodeSelector: [a]}}"));
    assertThatThrownBy(within::nodes)
        .isInstanceOf(BadInputException.class)
        .hasMessageStartingWith("spec.agent.nodeSelector: ");
  }
}
