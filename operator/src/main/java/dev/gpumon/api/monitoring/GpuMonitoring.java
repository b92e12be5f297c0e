package dev.gpumon.api.monitoring;

import dev.gpumon.api.Names;
import io.fabric8.generator.annotation.ValidationRule;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.ShortNames;
import io.fabric8.kubernetes.model.annotation.Version;
import org.jspecify.annotations.Nullable;

/**
 * The custom resource by which users configure gpumon. A cluster has one. With no spec, it gives a
 * complete install.
 */
@Group(Names.GROUP)
@Version(Names.VERSION)
@Plural("gpumonitorings")
@ShortNames("gpumon")
@ValidationRule(
    value = "self.metadata.name == 'cluster'",
    message = "a cluster has one GpuMonitoring, and its name must be 'cluster'")
public class GpuMonitoring extends CustomResource<GpuMonitoringSpec, GpuMonitoringStatus> {
  private static final long serialVersionUID = 1L;

  /** The cluster's resource with this spec. */
  public static GpuMonitoring of(@Nullable GpuMonitoringSpec spec) {
    var resource = new GpuMonitoring();
    resource.setMetadata(new ObjectMetaBuilder().withName(Names.RESOURCE).build());
    resource.setSpec(spec);
    return resource;
  }
}
