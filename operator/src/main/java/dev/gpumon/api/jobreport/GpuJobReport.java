package dev.gpumon.api.jobreport;

import dev.gpumon.api.Names;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;

/**
 * The custom resource that says how one job used its GPUs. Whoever may view the namespace can read
 * it. It has no owner, so it outlives the job's pods and the removal of gpumon.
 */
@Group(Names.GROUP)
@Version(Names.VERSION)
public class GpuJobReport extends CustomResource<Void, JobStatus> implements Namespaced {
  private static final long serialVersionUID = 1L;
}
