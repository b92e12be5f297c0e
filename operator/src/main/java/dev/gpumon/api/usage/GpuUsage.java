package dev.gpumon.api.usage;

import dev.gpumon.api.Names;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.Version;

/**
 * The custom resource that stores one day of the ledger. Its name is the date, such as 2026-11-30.
 * It has no owner, so it outlives the removal of gpumon.
 */
@Group(Names.GROUP)
@Version(Names.VERSION)
@Plural("gpuusages")
public class GpuUsage extends CustomResource<UsageDay, Void> {
  private static final long serialVersionUID = 1L;
}
