package dev.gpumon.observability.query;

import static java.util.stream.Collectors.joining;

import java.util.stream.Stream;

/**
 * A PromQL expression. Dashboards and rules build all their queries with these methods, each of
 * which returns a new expression and adds brackets only where they are needed.
 *
 * @param binding the precedence of its outermost operator
 */
public record Query(String text, Binding binding) {
  /** The precedence of the operators of PromQL, from lowest to highest. */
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

  /** Wraps text that never needs brackets: a number, a series or a call such as {@code time()}. */
  public static Query of(String atom) {
    return new Query(atom, Binding.ATOM);
  }

  /** Applies a binary operator, such as "+" or ">". */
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

  /** Adds the series on the right that have no match here, whatever this label says. */
  public Query orIgnoring(String label, Query right) {
    return op("or", " ignoring(" + label + ")", right);
  }

  public Query and(Query right) {
    return op("and", right);
  }

  public Query unless(Query right) {
    return op("unless", right);
  }

  /** Starts an operation that matches series by these labels only. Labels are joined by commas. */
  public Join on(String labels) {
    return new Join(this, labels);
  }

  /** Applies an aggregation that keeps these labels. With "" it keeps none. */
  public Query by(String aggregation, String labels) {
    return call(labels.isEmpty() ? aggregation : aggregation + " by(" + labels + ")");
  }

  /** Also serves to drop a duplicate series, as from a pod that restarted or is scraped twice. */
  public Query max(String labels) {
    return by("max", labels);
  }

  public Query sum(String labels) {
    return by("sum", labels);
  }

  /** Gives the value 1 for each combination of these labels. */
  public Query group(String labels) {
    return by("group", labels);
  }

  /** Keeps the largest series for each combination of these labels, with all of its labels. */
  public Query topOne(String labels) {
    return callWithParameter("topk by(" + labels + ")", "1");
  }

  /** Calls a function or an aggregation whose parameter comes before the query, such as topk. */
  public Query callWithParameter(String function, String parameter) {
    return of(function + "(" + parameter + "," + text + ")");
  }

  public Query call(String function, String... more) {
    return of(
        function
            + Stream.concat(Stream.of(text), Stream.of(more)).collect(joining(", ", "(", ")")));
  }

  /** Gives the same series with the value 0. */
  public Query zero() {
    return of("0").op("*", this);
  }

  /** Sets a label where {@code source} matches {@code regex}. */
  public Query relabel(String label, String value, String source, String regex) {
    return call(
        "label_replace",
        Stream.of(label, value, source, regex).map(Selector::quoted).toArray(String[]::new));
  }

  /** Sets a label on every series. */
  public Query labelled(String label, String value) {
    return relabel(label, value, "", "");
  }

  /** Evaluates the query at each step of a window. */
  public Window subquery(String length, String step) {
    return new Window(bracketedIf(binding != Binding.ATOM) + "[" + length + ":" + step + "]");
  }

  private String bracketedIf(boolean needed) {
    return needed ? "(" + text + ")" : text;
  }
}
