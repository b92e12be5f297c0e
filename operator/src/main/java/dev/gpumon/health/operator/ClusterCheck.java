package dev.gpumon.health.operator;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.nodereport.CheckResult;
import java.time.Duration;
import java.time.Instant;
import java.util.Set;

/**
 * A check of the cluster that needs a request to the API server. A {@link ClusterCheckWorker} runs
 * it.
 */
interface ClusterCheck {
  /** {@code pause} is how long the check asks to wait before its next run. */
  record Run(CheckResult result, Duration pause) {}

  Check id();

  /** {@code extraGpuResources} are the resources that the spec adds to those that grant a GPU. */
  Run run(Set<String> extraGpuResources, Instant now);
}
