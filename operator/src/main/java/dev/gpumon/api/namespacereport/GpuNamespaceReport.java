package dev.gpumon.api.namespacereport;

import dev.gpumon.api.Names;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;

/**
 * One namespace's GPUs and findings, for whoever may view that namespace. It names nothing of any
 * other.
 */
@Group(Names.GROUP)
@Version(Names.VERSION)
public class GpuNamespaceReport extends CustomResource<Void, NamespaceStatus>
    implements Namespaced {

  /** A namespace has one, of this name. */
  public static final String NAME = "gpumon";

  private static final long serialVersionUID = 1L;
}
