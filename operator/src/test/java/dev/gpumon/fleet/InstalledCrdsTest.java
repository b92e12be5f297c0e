package dev.gpumon.fleet;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class InstalledCrdsTest {
  @ParameterizedTest
  @CsvSource({
    "'', 0.2.0, true",
    "0.2.0, 0.2.3, false",
    "0.9.0, 0.10.0, true",
    "1.0.0, 0.2.0, false",
    "junk, 0.2.0-rc.1, true"
  })
  void onlyAnEarlierMinorReleaseIsTooOld(String crd, String operator, boolean older) {
    assertThat(InstalledCrds.isOlder(crd, operator)).isEqualTo(older);
  }
}
