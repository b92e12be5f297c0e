package dev.gpumon.support;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.Optional;
import java.util.Random;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TimesTest {

  @ParameterizedTest
  @ValueSource(
      strings = {
        "2026-12-31T23:59:60Z",
        "2026-12-31T24:00:00Z",
        "2026-02-29T00:00:00Z",
        "2028-02-29T00:00:00Z",
        "2026-01-01t00:00:00z",
        "2026-01-01T00:00:00.5Z",
        "2026-01-01T00:00:00+02:00",
        ""
      })
  void anOddTimeIsReadOrRefusedAsJavaWould(String text) {
    agree(text);
  }

  @Test
  void soIsAnyOtherWithOrWithoutAWrongCharacter() {
    var random = new Random(16);
    String characters = "0123456789-:TZ +\u0663";
    for (int i = 0; i < 5000; i++) {
      var text = new StringBuilder(Instant.ofEpochSecond(random.nextLong(1L << 37)).toString());
      agree(text.toString());
      text.setCharAt(
          random.nextInt(text.length()), characters.charAt(random.nextInt(characters.length())));
      agree(text.toString());
    }
  }

  private static void agree(String text) {
    assertThat(read(Times::parse, text)).as(text).isEqualTo(read(Instant::parse, text));
  }

  private static Optional<Instant> read(Function<String, Instant> parser, String text) {
    try {
      return Optional.of(parser.apply(text));
    } catch (DateTimeParseException e) {
      return Optional.empty();
    }
  }
}
