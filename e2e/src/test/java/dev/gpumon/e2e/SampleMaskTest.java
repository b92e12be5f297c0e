package dev.gpumon.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class SampleMaskTest {
  @Test
  void aChangedWordOrFigureIsNoticed() {
    assertThat(SampleMask.of("gpumon top", "97%  3h"))
        .isEqualTo(SampleMask.of("gpumon top", "97% 3h1m"))
        .isNotEqualTo(SampleMask.of("gpumon top", "96%  3h"));
    assertThat(SampleMask.of("gpumon usage", "llm 1,200"))
        .isNotEqualTo(SampleMask.of("gpumon usage", "vision 1,200"));
  }

  @Test
  void aLongerAgeMayMoveTheCutInAShortenedName() {
    assertThat(ps("4103   docker contai.. 5d0c4e215d0c   42s"))
        .isEqualTo(ps("4103   docker contai..5d0c4e215d0c   105s"))
        .isEqualTo(ps("4103   docker conta..5d0c4e215d0c   2m10s"))
        .isNotEqualTo(ps("4103   podman contai.. 5d0c4e215d0c   42s"))
        .isNotEqualTo(ps("4103   docker contai.. 5d0c4e21ffff   42s"));
  }

  @Test
  void aNameThatIsNotShortenedIsComparedWhole() {
    assertThat(ps("Pod research/env-all   42s")).isNotEqualTo(ps("Pod revision/env-all   42s"));
  }

  private static String ps(String output) {
    return SampleMask.of("gpumon ps", output);
  }
}
