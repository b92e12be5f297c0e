package dev.gpumon.api.nodereport;

import dev.gpumon.api.Names;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;

/** What one node's agent sees. It has the node's name. */
@Group(Names.GROUP)
@Version(Names.VERSION)
public class GpuNodeReport extends CustomResource<Void, NodeStatus> {
  private static final long serialVersionUID = 1L;
}
