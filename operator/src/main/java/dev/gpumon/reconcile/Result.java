package dev.gpumon.reconcile;

import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.slf4j.LoggerFactory;

/**
 * A value, or the reason why there is none. The status is made only of results, so it cannot claim
 * more than is known.
 */
public sealed interface Result<T> {
  record Known<T>(T value) implements Result<T> {}

  /** The first lists, or the first pass, have not ended yet. */
  record Starting<T>() implements Result<T> {}

  /** The spec has an error that keeps the work from running. */
  record Invalid<T>(String error) implements Result<T> {}

  record Failed<T>(String cause) implements Result<T> {}

  /** Carries a result that is not known from {@link #get} to the enclosing {@link #of}. */
  final class NoValueException extends RuntimeException {
    private static final long serialVersionUID = 1L;
    private final transient Result<?> result;

    private NoValueException(Result<?> result) {
      super(result.toString());
      this.result = result;
    }
  }

  /** Runs the work, and turns whatever it throws into a result. */
  static <T> Result<T> of(Supplier<T> work) {
    try {
      return new Known<>(work.get());
    } catch (NoValueException e) {
      return withoutValue(e.result);
    } catch (BadInputException e) {
      return new Invalid<>(String.valueOf(e.getMessage()));
    } catch (RuntimeException | Error e) {
      LoggerFactory.getLogger(Result.class).debug("a part failed", e);
      return new Failed<>(Text.cause(e));
    }
  }

  /**
   * Returns the value. If there is none, it throws, and the enclosing {@link #of} then returns a
   * result that is unknown for the same cause.
   */
  default T get() {
    return known().orElseThrow(() -> new NoValueException(this));
  }

  /** Runs work that needs the value. If there is none, the new result has the same cause. */
  default <U> Result<U> then(Function<T, U> work) {
    return this instanceof Known<T> known
        ? of(() -> work.apply(known.value()))
        : withoutValue(this);
  }

  default Optional<T> known() {
    return this instanceof Known<T> known ? Optional.of(known.value()) : Optional.empty();
  }

  /** Says why the work was refused or failed. It is empty for a value, and while starting. */
  default Optional<String> problem() {
    if (this instanceof Invalid<T> invalid) {
      return Optional.of(invalid.error());
    }
    return this instanceof Failed<T> failed ? Optional.of(failed.cause()) : Optional.empty();
  }

  /** Returns the Unknown condition of this type that says why there is no value. */
  default ConditionUpdate unknownCondition(String type) {
    if (this instanceof Invalid<T> invalid) {
      return ConditionUpdate.unknown(type, "InvalidSpec", invalid.error());
    }
    return this instanceof Failed<T> failed
        ? ConditionUpdate.unknown(type, "NotKnown", failed.cause())
        : ConditionUpdate.starting(type);
  }

  private static <U> Result<U> withoutValue(Result<?> result) {
    if (result instanceof Invalid<?> invalid) {
      return new Invalid<>(invalid.error());
    }
    return result instanceof Failed<?> failed ? new Failed<>(failed.cause()) : new Starting<>();
  }
}
