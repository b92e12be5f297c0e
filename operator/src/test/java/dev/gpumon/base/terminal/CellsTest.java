package dev.gpumon.base.terminal;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** How a value is written in a cell of a table or of CSV. */
class CellsTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
          =cmd()  | '=cmd()
          @x      | '@x
          -1+1    | '-1+1
          007     | '007
          a,"b"   | "a,""b\"""
          a;=b    | "a;=b"
          team-7  | team-7
          """)
  void textStaysTextInASpreadsheet(String text, String cell) {
    var columns = new Columns<String>();
    columns.addField("name", name -> name);
    assertThat(columns.toCsv(List.of(text), false)).isEqualTo("name\r\n" + cell + "\r\n");
  }

  @ParameterizedTest
  @CsvSource({
    "NVIDIA A100-SXM4-80GB, A100",
    "Tesla T4, T4",
    "NVIDIA GeForce RTX 4090, RTX 4090",
    "AMD Instinct MI300X, MI300X",
    "unknown, unknown"
  })
  void aModelIsShortened(String name, String expected) {
    assertThat(Cells.model(name)).isEqualTo(expected);
  }
}
