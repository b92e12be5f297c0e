package dev.gpumon.api.nodereport;

import dev.gpumon.api.Names;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;

/**
 * The custom resource in which an agent reports what it sees on its node. It has the node's name.
 * Read reports through StoredNodeReport, which validates them.
 */
@Group(Names.GROUP)
@Version(Names.VERSION)
public class GpuNodeReport extends CustomResource<Void, NodeStatus> {
  private static final long serialVersionUID = 1L;
}
