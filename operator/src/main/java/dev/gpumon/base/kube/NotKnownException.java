package dev.gpumon.base.kube;

/** Thrown when data from the API server cannot be read or is stale. The message says why. */
public final class NotKnownException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public NotKnownException(String message) {
    super(message);
  }
}
