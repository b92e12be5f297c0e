package dev.gpumon.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.standin.FakeDriver;
import dev.gpumon.node.nvml.NvmlLayout;
import java.lang.reflect.Field;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LayoutTest {
  @Test
  void everySizeAndOffsetIsAsInNvidiasHeader(@TempDir Path dir) throws IllegalAccessException {
    List<String> ours = new ArrayList<>();
    for (Field field : NvmlLayout.class.getFields()) {
      ours.add(field.getName() + "=" + field.getInt(null));
    }
    try (var programs = new Programs(dir)) {
      FakeDriver.compile(programs, "layout.c", dir.resolve("layout"), List.of());
      assertThat(programs.run(dir.resolve("layout").toString()).lines())
          .containsExactlyInAnyOrderElementsOf(ours);
    }
  }
}
