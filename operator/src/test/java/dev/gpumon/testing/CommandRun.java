package dev.gpumon.testing;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.app.cli.Main;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Output;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import picocli.CommandLine;

/** Runs a gpumon command in the test's own process, and holds its exit code and output. */
public record CommandRun(int code, String out, String err) {
  public static CommandRun gpumon(Object... arguments) {
    var out = new StringWriter();
    var err = new StringWriter();
    int code =
        Main.run(
            new PrintWriter(out),
            new PrintWriter(err),
            null,
            Arrays.stream(arguments).map(Object::toString).toList());
    return new CommandRun(code, out.toString(), err.toString());
  }

  /** Returns what a listing prints in this format, with no command around it. */
  public static CommandRun printed(Format format, Consumer<Output> listing) {
    var out = new StringWriter();
    var err = new StringWriter();
    var output = new Output(format);
    new CommandLine(output).setOut(new PrintWriter(out)).setErr(new PrintWriter(err)).parseArgs();
    listing.accept(output);
    return new CommandRun(0, out.toString(), err.toString());
  }

  /** Asserts the exit code for bad input, and a one-line error that contains these texts. */
  public void assertRefused(String... errors) {
    assertThat(code).as(out + err).isEqualTo(2);
    assertThat(out).isEmpty();
    assertThat(err).hasLineCount(1).contains(errors).doesNotContain("Exception");
  }

  public List<JsonNode> processes() {
    return Kube.SERIALIZATION
        .unmarshal(out, JsonNode.class)
        .path("processes")
        .valueStream()
        .toList();
  }

  /** Returns each process of the JSON output as "verdict reason". */
  public List<String> verdicts() {
    return processes().stream()
        .map(process -> process.path("verdict").asText() + " " + process.path("reason").asText())
        .toList();
  }

  /** Returns one field of each process of the JSON output. */
  public List<String> field(String name) {
    return processes().stream().map(process -> process.path(name).asText()).toList();
  }
}
