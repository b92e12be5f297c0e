package dev.gpumon.reconcile;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fabric8.kubernetes.api.model.HasMetadata;
import org.jspecify.annotations.Nullable;

/** One write. */
public sealed interface Step {
  /** Makes an object of ours as described, unless it already is. */
  record Ensure(HasMetadata object) implements Step {}

  record Delete(HasMetadata object) implements Step {}

  /**
   * Sets our field of the ClusterPolicy.
   *
   * @param configName null gives the field up, which removes it
   */
  record SetConfig(ClusterPolicy policy, @Nullable String configName, boolean force)
      implements Step {
    /** What is applied, without the preconditions. */
    public ObjectNode body() {
      ObjectNode body =
          JsonNodeFactory.instance
              .objectNode()
              .put("apiVersion", policy.kind().apiVersion())
              .put("kind", policy.kind().id());
      body.putObject("metadata").put("name", policy.name());
      if (configName != null) {
        body.putObject("spec")
            .putObject("dcgmExporter")
            .putObject("config")
            .put("name", configName);
      }
      return body;
    }
  }

  /** Gives the field up and leaves its value, so that its next writer meets no conflict. */
  record Disown(ClusterPolicy policy) implements Step {}
}
