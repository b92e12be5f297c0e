package dev.gpumon.app.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;

/** Checks that every link of the manual leads somewhere, and that its commands and flags exist. */
class ManualTest {

  private static final Pattern LINK =
      Pattern.compile("]\\((?!https?:)([^)#\\s]*)(?:#([^)\\s]+))?\\)");

  /**
   * A command in a block or between backticks, up to a comment, a quote, a pipe or a redirection.
   */
  private static final Pattern COMMAND =
      Pattern.compile(
          "(?m)(?:`|^\\$ |^(?=(?:kubectl )?gpumon [a-z]+(?: +[-#]|$)))(?:kubectl )?gpumon"
              + " ([^`#|>'\\n"
              + "]+)");

  static Stream<Path> pages() throws IOException {
    try (Stream<Path> files = Files.walk(Path.of("docs"))) {
      return Stream.concat(
          Stream.of(Path.of("README.md")), files.filter(file -> file.toString().endsWith(".md")))
          .toList()
          .stream();
    }
  }

  @ParameterizedTest
  @MethodSource("pages")
  void everyLinkLeadsToAFileAndAHeading(Path page) throws IOException {
    for (MatchResult link : LINK.matcher(Files.readString(page)).results().toList()) {
      Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
      assertThat(target).exists();
      if (link.group(2) != null) {
        assertThat(anchorsOf(target)).as(link.group()).contains(link.group(2));
      }
    }
  }

  /** As GitHub makes them from the headings. */
  private static List<String> anchorsOf(Path page) throws IOException {
    return Files.readAllLines(page).stream()
        .filter(line -> line.matches("#+ .*"))
        .map(
            line ->
                line.replaceFirst("#+ ", "")
                    .toLowerCase(Locale.ROOT)
                    .replaceAll("[^\\w -]", "")
                    .replace(' ', '-'))
        .toList();
  }

  @Test
  void everyCommandAndFlagExists() throws IOException {
    CommandSpec gpumon = new CommandLine(new Main()).getCommandSpec();
    List<String> lines = new ArrayList<>();
    for (Path page : pages().toList()) {
      COMMAND
          .matcher(Files.readString(page))
          .results()
          .forEach(found -> lines.add(found.group(1).strip()));
    }
    assertThat(lines)
        .hasSizeGreaterThan(50)
        .allSatisfy(line -> assertThat(unknownWords(gpumon, line)).as(line).isEmpty());
    assertThat(unknownWords(gpumon, "ledger import --dry x")).containsExactly("--dry");
    assertThat(unknownWords(gpumon, "ledger restore")).containsExactly("restore");
  }

  /** A word in capitals stands for any. */
  private static List<String> unknownWords(CommandSpec gpumon, String line) {
    List<String> unknown = new ArrayList<>();
    CommandSpec command = gpumon;
    for (String word : line.split(" +", -1)) {
      if (word.matches("--?[a-z].*")) {
        if (!command.optionsMap().containsKey(word.replaceFirst("=.*", ""))) {
          unknown.add(word);
        }
      } else if (command.subcommands().containsKey(word)) {
        command = command.subcommands().get(word).getCommandSpec();
      } else if (!command.subcommands().isEmpty() && !word.matches("[A-Z]+")) {
        unknown.add(word);
      }
    }
    return unknown;
  }
}
