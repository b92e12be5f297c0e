package dev.gpumon.observability.query;

import java.util.List;
import java.util.stream.Stream;

/**
 * A PromQL series selector: a metric's name, and matchers for its labels. For gpumon's own metrics,
 * get one from {@link Scope#select}.
 */
public record Selector(String name, List<String> matchers) {
  public static Selector of(String name) {
    return new Selector(name, List.of());
  }

  /** Adds matchers that are already written in PromQL. Empty ones are left out. */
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

  /** Selects the current value of each series. */
  public Query now() {
    return Query.of(matchers.isEmpty() ? name : name + "{" + String.join(",", matchers) + "}");
  }

  /** Selects each series' value at the end of a chart's range. */
  public Query atEnd() {
    return Query.of(now().text() + " @ end()");
  }

  /** Selects the samples of a recent period, such as "5m". */
  public Window last(String length) {
    return new Window(now().text() + "[" + length + "]");
  }

  public static String quoted(String text) {
    return '"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
  }
}
