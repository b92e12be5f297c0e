package dev.gpumon.base.terminal;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ArrayNode;
import dev.gpumon.testing.CommandRun;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help;
import picocli.CommandLine.Help.Ansi;
import picocli.CommandLine.Mixin;

/** One list of columns gives every format that a command offers. */
class OutputTest {
  private record Row(String node, @Nullable Double utilization) {}

  private record Document(ArrayNode nodes) {}

  @Command(name = "list", mixinStandardHelpOptions = true)
  private static final class ListCommand implements Runnable {
    @Mixin Output output = new Output(Format.TABLE, Format.WIDE, Format.JSON, Format.CSV);

    @Override
    public void run() {
      var columns = new Columns<Row>();
      columns.add("NODE", "node", Row::node).shortenToFit();
      columns.add("UTIL", "utilization", Row::utilization, Cells::percent);
      columns.addCell("HEALTH", row -> Colored.error("fail")).onlyWide();
      columns.addCell("HIDDEN", Row::node).onlyIf(false);
      columns.addField("gpus", row -> 8);
      List<Row> rows = List.of(new Row("a", 0.5), new Row("b", null));
      if (output.format() == Format.JSON) {
        output.printJson(new Document(columns.toJson(rows)));
      } else {
        output.printRows(columns, rows);
      }
    }
  }

  private static String run(Ansi ansi, String... arguments) {
    var text = new StringWriter();
    new CommandLine(new ListCommand())
        .setOut(new PrintWriter(text))
        .setErr(new PrintWriter(text))
        .setColorScheme(Help.defaultColorScheme(ansi))
        .execute(arguments);
    return text.toString();
  }

  @Test
  void tableIsTheDefaultAndHasNoWideColumn() {
    assertThat(run(Ansi.OFF).lines()).containsExactly("NODE   UTIL", "a      50%", "b      -");
  }

  @Test
  void cellIsColoredOnlyOnATerminal() {
    assertThat(run(Ansi.OFF, "-o", "wide")).contains("a      50%    fail\n");
    assertThat(run(Ansi.ON, "-o", "wide")).contains("a      50%    \033[31mfail\033[0m\n");
  }

  @Test
  void csvAndJsonHoldTheExactFields() {
    assertThat(run(Ansi.OFF, "-o", "CSV"))
        .isEqualTo("node,utilization,gpus\r\na,0.5,8\r\nb,,8\r\n");
    assertThat(run(Ansi.OFF, "--output=json"))
        .isEqualToIgnoringWhitespace(
            """
            {"nodes": [{"node": "a", "utilization": 0.5, "gpus": 8},
                       {"node": "b", "utilization": null, "gpus": 8}]}
            """);
  }

  @Test
  void rowsAloneAreAJsonList() {
    var columns = new Columns<Row>();
    columns.add("NODE", "node", Row::node);

    CommandRun run =
        CommandRun.printed(
            Format.JSON, output -> output.printRows(columns, List.of(new Row("a", null))));

    assertThat(run.out()).isEqualToIgnoringWhitespace("[{\"node\": \"a\"}]");
  }

  @Test
  void onlyTheCommandsOwnFormatsAreOffered() {
    assertThat(run(Ansi.OFF, "--help"))
        .contains("-o, --output=FORMAT", "table (default), wide, json or csv.");
    assertThat(run(Ansi.OFF, "-o", "html"))
        .contains(
            "Invalid value for option '--output': expected one of [TABLE, WIDE, JSON, CSV]"
                + " (case-insensitive) but was 'html'");
  }
}
