package dev.gpumon;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.input.Documents;
import dev.gpumon.testing.Scene;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.luaj.vm2.Globals;
import org.luaj.vm2.LuaTable;
import org.luaj.vm2.LuaValue;
import org.luaj.vm2.lib.jse.JsePlatform;

class ArgoHealthTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          {}                                                                                                     | Progressing
          {observedGeneration: -1}                                                                               | Progressing
          {observedGeneration: 1, conditions: [{type: Stalled, status: 'True'}]}                                 | Progressing
          {observedGeneration: 2}                                                                                | Progressing
          {observedGeneration: 2, conditions: [{type: Ready, status: 'False'}, {type: Reconciling, status: 'True'}]} | Progressing
          {observedGeneration: 2, conditions: [{type: Ready, status: 'False'}, {type: Stalled, status: 'True'}]} | Degraded
          {observedGeneration: 2, conditions: [{type: Ready, status: 'True', reason: Suspended}]}                | Suspended
          {observedGeneration: 2, conditions: [{type: Ready, status: 'True'}, {type: IllegalProcesses, status: 'True'}]} | Healthy
          """)
  void theLuaCheckFollowsKstatus(String status, String health) {
    String script =
        Documents.read(Path.of("config/argocd/argocd-cm.yaml"))
            .get(0)
            .at("/data/resource.customizations.health.gpumon.dev_GpuMonitoring")
            .asText();
    Globals lua = JsePlatform.standardGlobals();
    lua.set("obj", toLua(Scene.yaml("{metadata: {generation: 2}, status: " + status + "}")));
    assertThat(lua.load(script).call().get("status").tojstring()).isEqualTo(health);
  }

  private static LuaValue toLua(JsonNode node) {
    if (node.isValueNode()) {
      return node.isNumber() ? LuaValue.valueOf(node.asInt()) : LuaValue.valueOf(node.asText());
    }
    var table = new LuaTable();
    node.properties().forEach(field -> table.set(field.getKey(), toLua(field.getValue())));
    IntStream.range(0, node.isArray() ? node.size() : 0)
        .forEach(i -> table.set(i + 1, toLua(node.get(i))));
    return table;
  }
}
