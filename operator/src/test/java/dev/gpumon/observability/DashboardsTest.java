package dev.gpumon.observability;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.support.Kube;
import dev.gpumon.testing.Reference;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class DashboardsTest {
  private final JsonNode cluster =
      Kube.SERIALIZATION.unmarshal(Dashboards.ALL.get(0).json(), JsonNode.class);

  @Test
  void theClusterDashboardHasExactlyTheRequiredPanels() throws IOException {
    List<String> required =
        Reference.table("spec/panels.tsv").stream()
            .filter(row -> row.get("dashboard").equals(cluster.path("title").asText()))
            .map(row -> row.get("panel"))
            .toList();

    assertThat(
            cluster.path("panels").valueStream().skip(1).map(panel -> panel.path("title").asText()))
        .isNotEmpty()
        .containsExactlyInAnyOrderElementsOf(required);
  }

  @Test
  void panelsFitTheGridWithoutOverlapping() {
    List<String> cells = new ArrayList<>();
    for (JsonNode place : cluster.findValues("gridPos")) {
      assertThat(place.get("x").asInt() + place.get("w").asInt()).isLessThanOrEqualTo(24);
      IntStream.range(0, place.get("w").asInt())
          .forEach(
              x ->
                  IntStream.range(0, place.get("h").asInt())
                      .forEach(
                          y ->
                              cells.add(
                                  (place.get("x").asInt() + x)
                                      + ","
                                      + (place.get("y").asInt() + y))));
    }
    assertThat(cells).isNotEmpty().doesNotHaveDuplicates();
  }
}
