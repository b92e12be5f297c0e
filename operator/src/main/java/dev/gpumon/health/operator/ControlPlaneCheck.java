package dev.gpumon.health.operator;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.nodereport.CheckResult.Result;
import dev.gpumon.base.Text;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.time.Instant;
import java.util.Set;

/** Judges the control plane by the API server's /livez. */
record ControlPlaneCheck(KubernetesClient client) implements ClusterCheck {
  @Override
  public Check id() {
    return Check.ControlPlane;
  }

  @Override
  public Run run(Set<String> extraGpuResources, Instant now) {
    return new Run(askLivez(), Duration.ZERO);
  }

  private CheckResult askLivez() {
    try {
      return client.raw("/livez") != null
          ? new CheckResult(id().name(), Result.PASS, "/livez passes")
          : new CheckResult(id().name(), Result.UNKNOWN, "the API server has no /livez");
    } catch (KubernetesClientException e) {
      // A refusal of our request says nothing about the server's health.
      Result result = e.getCode() / 100 == 4 ? Result.UNKNOWN : Result.FAIL;
      String cause = e.getCode() > 0 ? "HTTP " + e.getCode() : Text.cause(e);
      return new CheckResult(id().name(), result, "/livez: " + cause);
    }
  }
}
