package dev.gpumon.api.nodeusage;

import dev.gpumon.api.Names;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.Version;

/**
 * The custom resource in which one agent hands in its node's GPU time for the ledger. It has no
 * owner, so it outlives the node. The operator deletes it once its days are closed.
 */
@Group(Names.GROUP)
@Version(Names.VERSION)
@Plural("gpunodeusages")
public class GpuNodeUsage extends CustomResource<NodeAccount, Void> {
  private static final long serialVersionUID = 1L;
}
