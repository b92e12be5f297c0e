package dev.gpumon.base.kube;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.fabric8.kubernetes.api.model.Status;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;

/** Holds the one way in which we turn fabric8's models into JSON and YAML, and back. */
public final class Kube {
  public static final KubernetesSerialization SERIALIZATION = serialization();

  private Kube() {}

  /** Ignores unknown fields, which a newer server may send. */
  private static KubernetesSerialization serialization() {
    var serialization =
        new KubernetesSerialization(
            new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES), false) {
          @Override
          public <T> String asYaml(T object) {
            return YamlWriter.write(convertValue(object, Object.class));
          }
        };
    // A watch learns that it has expired from a Status; without this it would retry for ever.
    serialization.registerKubernetesResource("v1", "Status", Status.class);
    return serialization;
  }
}
