package dev.gpumon.api;

import dev.gpumon.testing.Committed;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GeneratedCrdsTest {
  @ParameterizedTest
  @ValueSource(strings = {"crds", "helm/gpu-monitoring/crds", "config/operator/crds"})
  void committedCrdsMatchTheJavaTypes(String folder, @TempDir Path scratch) throws IOException {
    for (Map.Entry<String, String> crd : Crds.all(scratch).entrySet()) {
      Committed.check(folder + "/" + crd.getKey() + ".gpumon.dev.yaml", crd.getValue());
    }
  }
}
