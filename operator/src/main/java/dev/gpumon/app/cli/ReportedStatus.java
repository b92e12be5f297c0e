package dev.gpumon.app.cli;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.kube.ApiJson;
import dev.gpumon.fleet.StoredGpuMonitoring;
import org.jspecify.annotations.Nullable;

/**
 * What the operator says about itself in the GpuMonitoring's status. The commands read these fields
 * apart from the rest, so that they can name an operator of another release whose whole status they
 * cannot bind.
 *
 * @param exporter a tree, because it is printed as it is stored
 */
public record ReportedStatus(
    @Nullable String version, @Nullable String mode, @Nullable JsonNode exporter) {
  private record Resource(ReportedStatus status) {}

  public static ReportedStatus of(StoredGpuMonitoring resource) {
    return ApiJson.bind(resource.object(), Resource.class).status();
  }
}
