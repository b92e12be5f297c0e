package dev.gpumon.reconcile;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.reconcile.install.InstallState;
import io.fabric8.kubernetes.api.model.HasMetadata;
import org.jspecify.annotations.Nullable;

/** One write of a {@link Plan}. The {@link Applier} makes it. */
public sealed interface Step {
  /** Names the object that is written, for a message. */
  String target();

  /** Makes an object of ours as described, unless it already is so. */
  record Ensure(HasMetadata object) implements Step {
    @Override
    public String target() {
      return InstallState.describe(object);
    }
  }

  record Delete(HasMetadata object) implements Step {
    @Override
    public String target() {
      return InstallState.describe(object);
    }
  }

  /**
   * Sets our field of the ClusterPolicy.
   *
   * @param configName null gives the field up, which removes it
   * @param force whether to take the field from another owner
   */
  record SetConfig(ClusterPolicy policy, @Nullable String configName, boolean force)
      implements Step {
    @Override
    public String target() {
      return policy.describe();
    }

    /** Returns what is applied, without the preconditions. */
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

  /** Gives the field up but leaves its value, so that its next writer meets no conflict. */
  record Disown(ClusterPolicy policy) implements Step {
    @Override
    public String target() {
      return policy.describe();
    }
  }
}
