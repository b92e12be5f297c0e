package dev.gpumon.base.terminal;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.Documents;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help.Ansi;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Spec;
import picocli.CommandLine.TypeConversionException;

/**
 * Where a command prints: results to standard output, and warnings and errors to standard error.
 * Each command has one as a picocli mixin:
 *
 * <pre>{@code
 * @Mixin Output output = new Output(Format.TABLE, Format.JSON);
 * }</pre>
 *
 * <p>The streams come from whoever runs the command, so a test can run it without starting a new
 * JVM.
 */
@Command
public final class Output {
  private static final int MAX_MESSAGE_LENGTH = 1000;
  private static final String CLEAR_SCREEN = "\033[H\033[2J";

  private final List<Format> formats;

  @SuppressWarnings("NullAway.Init") // picocli sets it.
  private CommandSpec spec;

  /**
   * Takes the formats that the command offers with {@code -o}, the default first. With none, the
   * command has no such option.
   */
  public Output(Format... formats) {
    this.formats = List.of(formats);
  }

  /** The option is built here because an annotation cannot have other values for each command. */
  @Spec
  void attachTo(CommandSpec spec) {
    this.spec = spec;
    if (!formats.isEmpty()) {
      spec.addOption(
          OptionSpec.builder("-o", "--output")
              .paramLabel("FORMAT")
              .description(describeFormats())
              .type(Format.class)
              .converters(this::parseFormat)
              .completionCandidates(formats.stream().map(Format::name).toList())
              .initialValue(formats.get(0))
              .build());
    }
  }

  private String describeFormats() {
    var text = new StringBuilder(Cells.lower(formats.get(0)) + " (default)");
    for (int i = 1; i < formats.size(); i++) {
      text.append(i == formats.size() - 1 ? " or " : ", ").append(Cells.lower(formats.get(i)));
    }
    return text + ".";
  }

  private Format parseFormat(String name) {
    for (Format format : formats) {
      if (format.name().equalsIgnoreCase(name)) {
        return format;
      }
    }
    throw new TypeConversionException(
        "expected one of %s (case-insensitive) but was '%s'".formatted(formats, name));
  }

  /** Returns the format that the user chose. */
  public Format format() {
    return formats.isEmpty() ? Format.TABLE : spec.findOption("--output").getValue();
  }

  /** Returns standard output, for text that is printed as it is. */
  public PrintWriter out() {
    return spec.commandLine().getOut();
  }

  public void println(String line) {
    out().println(line);
  }

  public void println() {
    out().println();
  }

  /** Prints text that may come from a tenant, wrapped to the width of a table. */
  public void printParagraph(String text) {
    println(Cells.paragraph(text));
  }

  /**
   * Prints the rows in the format that the user chose. As JSON they are a bare list; to print more
   * than that, give {@link #printJson} a record that holds {@link Columns#toJson}.
   */
  public <R> void printRows(Columns<R> columns, List<R> rows) {
    if (format() == Format.CSV || format() == Format.FOCUS) {
      out().print(columns.toCsv(rows, format() == Format.FOCUS));
      out().flush();
    } else if (format() == Format.JSON) {
      printJson(columns.toJson(rows));
    } else {
      print(columns.toTable(rows, format() == Format.WIDE));
    }
  }

  public void print(Table table) {
    out().print(table.render(ansi()));
    out().flush();
  }

  /** Prints a record or a tree as indented JSON. {@link Columns#toJson} gives a listing's rows. */
  public void printJson(Object document) {
    if (document instanceof JsonNode tree) {
      println(tree.toPrettyString());
      return;
    }
    try {
      println(Documents.JSON.writerWithDefaultPrettyPrinter().writeValueAsString(document));
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** False when the output goes to a file or a pipe. */
  public boolean isTerminal() {
    return ansi().enabled();
  }

  /** Clears the terminal. It does nothing when the output goes to a file or a pipe. */
  public void clearScreen() {
    if (isTerminal()) {
      out().print(CLEAR_SCREEN);
    }
  }

  /** Returns whether the reader of standard output has gone, as {@code head} does. */
  public boolean isClosed() {
    return out().checkError();
  }

  /** Prints one line to standard error. */
  public void warn(String message) {
    warn(spec.commandLine().getErr(), message);
  }

  /** Prints one line to the given standard error, for callers that have no command yet. */
  public static void warn(PrintWriter err, String message) {
    err.println("gpumon: " + Text.printable(message, MAX_MESSAGE_LENGTH));
    err.flush();
  }

  /** Prints why the command fails, and returns the given one of the {@link ExitCodes}. */
  public int fail(int exitCode, String message) {
    warn(message);
    return exitCode;
  }

  private Ansi ansi() {
    return spec.commandLine().getColorScheme().ansi();
  }
}
