package dev.gpumon.api.card;

import dev.gpumon.api.Names;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;

/**
 * The custom resource that stores the history of one card, or of what a node has beside its cards.
 * It has no owner, so it outlives the Node and the removal of gpumon.
 */
@Group(Names.GROUP)
@Version(Names.VERSION)
public class GpuCard extends CustomResource<CardRecord, Void> {
  private static final long serialVersionUID = 1L;
}
