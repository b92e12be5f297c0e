package dev.gpumon.jobs.cli;

import dev.gpumon.fleet.InstalledCrds;
import dev.gpumon.fleet.cli.ReadScope;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Explains the two usual reasons why the jobs' reports cannot be read. */
final class ReportAccess {
  private ReportAccess() {}

  static <T> T explained(@Nullable String namespace, Supplier<T> read) {
    try {
      return read.get();
    } catch (KubernetesClientException e) {
      if (e.getCode() == 404) {
        throw new IllegalStateException(
            "this cluster has no CRD GpuJobReport. " + InstalledCrds.FIX);
      }
      throw e.getCode() == 403 && namespace == null
          ? ReadScope.needsNamespace(e, "gpumon-view")
          : e;
    }
  }
}
