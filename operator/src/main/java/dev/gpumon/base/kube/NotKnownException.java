package dev.gpumon.base.kube;

/** What was asked for cannot be read, or is out of date. The message says why. */
public final class NotKnownException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public NotKnownException(String message) {
    super(message);
  }
}
