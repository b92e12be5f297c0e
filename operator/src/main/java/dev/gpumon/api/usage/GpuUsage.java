package dev.gpumon.api.usage;

import dev.gpumon.api.Names;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.Version;

/** One day of the ledger, named as 2026-11-30. It has no owner, so it outlives gpumon's removal. */
@Group(Names.GROUP)
@Version(Names.VERSION)
@Plural("gpuusages")
public class GpuUsage extends CustomResource<UsageDay, Void> {
  private static final long serialVersionUID = 1L;
}
