package dev.gpumon.e2e.bench;

import dev.gpumon.api.card.CardRecord;
import dev.gpumon.e2e.standin.MadeUpIncident;
import dev.gpumon.fleet.StoredCard;
import java.time.Duration;
import java.time.Instant;
import java.util.UUID;
import java.util.stream.IntStream;

/** Two cards of every node have three incidents each, spread over the last 400 days. */
record CardsLoad(Stage stage, Results results) {

  private static final int CARDS = 10_000;

  void run() {
    stage.stopOperator();
    Instant now = Instant.now();
    IntStream.range(0, CARDS)
        .parallel()
        .forEach(
            number -> {
              String uuid = "GPU-" + new UUID(number / 2, number % 2);
              var unused =
                  StoredCard.update(
                      stage.cluster.client,
                      CardRecord.nameOfCard(uuid),
                      uuid,
                      empty -> {
                        CardRecord record = empty;
                        for (int third = 0; third < 3; third++) {
                          Instant start = now.minusSeconds(3600 + (third * CARDS + number) * 1140L);
                          record =
                              record.with(
                                  MadeUpIncident.of(
                                      "node-" + number / 2,
                                      uuid,
                                      number % 2,
                                      100 + number % 7,
                                      start,
                                      Duration.ofHours(1)));
                        }
                        return record;
                      });
            });
    stage.startOperatorOn(Stage.MAX_NODES);
    stage.cluster.kubectl(
        "wait", "gpumonitoring/cluster", "--for=condition=CardHistory", "--timeout=5m");
    Stage.Cost cards =
        stage.compare(
            results, 2, 3, new Stage.Run("cards", "PER-1000"), new Stage.Run("nodes", "node-4999"));
    results.atMost(512, "the peak resident memory of cards", cards.peakMebibytes(), "MiB");
    results.atMost(0, "the operator's writes of GpuCards", (double) stage.writes("gpucards"), "");
    results.atMost(320, "cards: the operator's peak resident memory", stage.peakMemory(), "MiB");
  }
}
