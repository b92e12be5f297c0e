package dev.gpumon.reconcile;

import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.slf4j.LoggerFactory;

/**
 * What one part of the operator came to. Status can be made only of these, so it cannot say more
 * than is known.
 */
public sealed interface Result<T> {
  record Known<T>(T value) implements Result<T> {}

  /** Its first lists are under way. */
  record Starting<T>() implements Result<T> {}

  /** The spec has a mistake that keeps it from running. */
  record Invalid<T>(String mistake) implements Result<T> {}

  record Failed<T>(String cause) implements Result<T> {}

  static <T> Result<T> of(Supplier<T> work) {
    try {
      return new Known<>(work.get());
    } catch (BadInputException e) {
      return new Invalid<>(String.valueOf(e.getMessage()));
    } catch (RuntimeException | Error e) {
      LoggerFactory.getLogger(Result.class).debug("a part failed", e);
      return new Failed<>(Text.cause(e));
    }
  }

  /** Work that needs this one's value, and shares its excuse. */
  default <U> Result<U> then(Function<T, U> work) {
    if (this instanceof Known<T> known) {
      return of(() -> work.apply(known.value()));
    }
    if (this instanceof Invalid<T> invalid) {
      return new Invalid<>(invalid.mistake());
    }
    return this instanceof Failed<T> failed ? new Failed<>(failed.cause()) : new Starting<>();
  }

  default Optional<T> known() {
    return this instanceof Known<T> known ? Optional.of(known.value()) : Optional.empty();
  }

  /** What is said of one of the part's conditions when it is not {@link Known}. */
  default ConditionUpdate excuse(String type) {
    if (this instanceof Invalid<T> invalid) {
      return ConditionUpdate.unknown(type, "InvalidSpec", invalid.mistake());
    }
    return this instanceof Failed<T> failed
        ? ConditionUpdate.unknown(type, "NotKnown", failed.cause())
        : ConditionUpdate.starting(type);
  }
}
