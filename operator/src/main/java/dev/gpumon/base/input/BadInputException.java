package dev.gpumon.base.input;

/** A mistake in something that a person supplied. The message is all they need: no stack trace. */
public final class BadInputException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public BadInputException(String message) {
    super(message);
  }

  public BadInputException(String message, Throwable cause) {
    super(message, cause);
  }
}
