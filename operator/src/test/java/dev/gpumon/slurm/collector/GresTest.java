package dev.gpumon.slurm.collector;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class GresTest {
  private static final Gres NODE = Gres.parse("gpu:a100:2(S:0),shard:a100:8(S:0),mps:200");

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ''                                  | 0    | 0    | ''
          (null)                              | 0    | 0    | ''
          gpu:0                               | 0    | 0    | ''
          tmpdisk:1T,gpumem:no_consume:40G    | 0    | 0    | ''
          gpu:(null):3(IDX:0-2)               | 3    | 3    | 0 1 2
          gpu:(null):0(IDX:N/A)               | 0    | 0    | ''
          gpu(CNT:2)                          | 2    | 2    | ''
          gpu:a100(CNT:2)                     | 2    | 2    | ''
          gpu:a100:no_consume:4               | 4    | 4    | ''
          gpu:no_consume:4                    | 4    | 4    | ''
          gpu:2080:2(S:0-1),gpu:1g.5gb:1K     | 1026 | 1026 | ''
          gres/gpu=4                          | 4    | 4    | ''
          shard:2(0/4,2/4)                    | 0    | 0.5  | 1
          shard:2(IDX:1)                      | 0    | 0.5  | 1
          mps:a100:30(30/100,0/100)           | 0    | 0.3  | 0
          gpu:a100:1(IDX:0),shard:1(-/4,1/4)  | 1    | 1.25 | 0 1
          """)
  void everyFormOfSlurmsIsCounted(String text, double gpus, double amount, String indexes) {
    Gres gres = Gres.parse(text);
    assertThat(gres.understood()).isTrue();
    assertThat(gres.gpus()).isEqualTo(gpus);
    assertThat(gres.amountOn(NODE)).isEqualTo(amount);
    assertThat(String.join(" ", gres.indexes())).isEqualTo(indexes);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "gpu:a10:x",
        "gpu",
        "gpu:a10",
        "gpu:2(IDX:0-1",
        "gpu:1,gpu:-1",
        "shard:x",
        "4:gpu",
        "nic:1(IDX:0,gpu:4"
      })
  void whatDoesNotParseIsUnknownAndNeverZero(String text) {
    assertThat(Gres.parse(text).understood()).isFalse();
    assertThat(Gres.parse(text).amountOn(NODE)).isNaN();
  }

  @Test
  void aListAddsUpInAnyOrderAndOtherResourcesChangeNothing() {
    var random = new Random(6);
    for (int round = 0; round < 2000; round++) {
      List<String> items =
          new ArrayList<>(
              List.of("tmpdisk:1T", "shard:3(1/4,2/4)", "gpumem:80G", "nic:mlx:2(IDX:0,1)"));
      int total = 0;
      for (int left = random.nextInt(4); left > 0; left--) {
        int count = random.nextInt(17);
        total += count;
        items.add(
            "gpu"
                + any(random, "", ":(null)", ":h100", ":3g.40gb", ":1080")
                + any(random, ":%d", ":no_consume:%d", "(CNT:%d)", ":%d(S:0-1)", ":%d(IDX:0,2-3)")
                    .formatted(count));
      }
      Collections.shuffle(items, random);
      Gres gres = Gres.parse(String.join(",", items));
      assertThat(List.of(gres.gpus(), gres.share()))
          .as("%s", items)
          .containsExactly((double) total, 0.75);
    }
  }

  @Test
  void noTextThrowsOrGivesANegativeCount() {
    var random = new Random(9);
    for (int round = 0; round < 20_000; round++) {
      String text =
          Stream.generate(
                  () ->
                      any(
                          random,
                          "gpu",
                          "shard",
                          ":",
                          ",",
                          "(",
                          ")",
                          "IDX:",
                          "CNT:",
                          "-",
                          "/",
                          "0",
                          "7",
                          "99999999999",
                          "K",
                          "\n"))
              .limit(random.nextInt(12))
              .collect(joining());
      assertThat(Gres.parse(text).amountOn(NODE))
          .as(text)
          .matches(amount -> !(amount < 0) && !amount.isInfinite());
    }
  }

  private static String any(Random random, String... choices) {
    return choices[random.nextInt(choices.length)];
  }
}
