package dev.gpumon.api.namespacereport;

import dev.gpumon.api.Names;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;

/**
 * The custom resource in which the operator tells a tenant about its own GPUs and findings. Whoever
 * may view the namespace can read it, so it names nothing of any other namespace.
 */
@Group(Names.GROUP)
@Version(Names.VERSION)
public class GpuNamespaceReport extends CustomResource<Void, NamespaceStatus>
    implements Namespaced {

  /** A namespace has at most one report, and it has this name. */
  public static final String NAME = "gpumon";

  private static final long serialVersionUID = 1L;
}
