package dev.gpumon.base.input;

/** An error in something that a person supplied. Commands print its message, and no stack trace. */
public final class BadInputException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public BadInputException(String message) {
    super(message);
  }

  public BadInputException(String message, Throwable cause) {
    super(message, cause);
  }
}
