package dev.gpumon.observability.query;

import java.util.List;
import java.util.stream.Stream;

/** A metric's name, and matchers for its labels. */
public record Selector(String name, List<String> matchers) {
  public static Selector of(String name) {
    return new Selector(name, List.of());
  }

  /** Matchers as PromQL writes them. Empty ones are left out. */
  public Selector where(String... more) {
    return new Selector(
        name,
        Stream.concat(matchers.stream(), Stream.of(more).filter(each -> !each.isEmpty())).toList());
  }

  public Selector is(String label, String value) {
    return where(label + "=" + quoted(value));
  }

  public Selector not(String label, String value) {
    return where(label + "!=" + quoted(value));
  }

  public Selector like(String label, String regex) {
    return where(label + "=~" + quoted(regex));
  }

  public Query now() {
    return Query.of(matchers.isEmpty() ? name : name + "{" + String.join(",", matchers) + "}");
  }

  public Window last(String length) {
    return new Window(now().text() + "[" + length + "]");
  }

  public static String quoted(String text) {
    return '"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
  }
}
