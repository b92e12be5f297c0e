package dev.gpumon.observability.query;

import static java.util.stream.Collectors.joining;

import dev.gpumon.base.metrics.Metric;
import java.util.stream.Stream;

/** A PromQL expression, which knows where it needs brackets. */
public record Query(String text, Binding binding) {
  /** How tightly its outermost operator binds, loosest first. */
  enum Binding {
    OR,
    AND,
    COMPARISON,
    SUM,
    PRODUCT,
    ATOM;

    static Binding of(String operator) {
      return switch (operator) {
        case "or" -> OR;
        case "and", "unless" -> AND;
        case "+", "-" -> SUM;
        case "*", "/", "%" -> PRODUCT;
        default -> COMPARISON;
      };
    }
  }

  /** A number, a recorded series or a call such as {@code time()}. */
  public static Query of(String atom) {
    return new Query(atom, Binding.ATOM);
  }

  /**
   * Whether it has no result without dcgm-exporter. One that asks it only about MIG instances has
   * the agent's too.
   */
  public boolean needsExporter() {
    return text.contains(DcgmField.PREFIX)
        && !text.contains(DcgmField.ONLY_INSTANCES)
        && !text.contains(Metric.EXPORTER_STATE.id());
  }

  public Query op(String operator, Query right) {
    return op(operator, "", right);
  }

  public Query op(String operator, String atom) {
    return op(operator, of(atom));
  }

  Query op(String operator, String matching, Query right) {
    Binding outer = Binding.of(operator);
    return new Query(
        bracketedIf(binding.compareTo(outer) < 0)
            + " "
            + operator
            + matching
            + " "
            + right.bracketedIf(right.binding.compareTo(outer) <= 0),
        outer);
  }

  public Query or(Query right) {
    return op("or", right);
  }

  public Query and(Query right) {
    return op("and", right);
  }

  public Query unless(Query right) {
    return op("unless", right);
  }

  /** Starts an operation that pairs series by these labels alone. */
  public Join on(String labels) {
    return new Join(this, labels);
  }

  /** An aggregation that keeps these labels, or none. */
  public Query by(String aggregation, String labels) {
    return call(labels.isEmpty() ? aggregation : aggregation + " by(" + labels + ")");
  }

  /** The guard against the second series of a pod that restarted or is scraped twice. */
  public Query max(String labels) {
    return by("max", labels);
  }

  public Query sum(String labels) {
    return by("sum", labels);
  }

  /** The value 1 for each set of these labels. */
  public Query group(String labels) {
    return by("group", labels);
  }

  /** One series for each set of these labels, with all of its own. */
  public Query largest(String labels) {
    return ranked("topk by(" + labels + ")", "1");
  }

  /** A function or aggregation whose parameter comes first. */
  public Query ranked(String function, String parameter) {
    return of(function + "(" + parameter + "," + text + ")");
  }

  public Query call(String function, String... more) {
    return of(
        function
            + Stream.concat(Stream.of(text), Stream.of(more)).collect(joining(", ", "(", ")")));
  }

  public Query zero() {
    return of("0").op("*", this);
  }

  /** Sets a label where {@code source} matches {@code regex}. */
  public Query relabel(String label, String value, String source, String regex) {
    return call(
        "label_replace",
        Stream.of(label, value, source, regex).map(Selector::quoted).toArray(String[]::new));
  }

  public Query labelled(String label, String value) {
    return relabel(label, value, "", "");
  }

  /** Its values at each step of a window, as a subquery. */
  public Window sampled(String length, String step) {
    return new Window(bracketedIf(binding != Binding.ATOM) + "[" + length + ":" + step + "]");
  }

  private String bracketedIf(boolean needed) {
    return needed ? "(" + text + ")" : text;
  }
}
