package dev.gpumon.reconcile;

import org.jspecify.annotations.Nullable;

/**
 * A condition without its times. A null {@code holds} is Unknown.
 *
 * @param aftermath for a mistake in what the user wrote, what goes on running meanwhile; else empty
 */
public record ConditionUpdate(
    String type, @Nullable Boolean holds, String reason, String message, String aftermath) {
  public static final String CRD_MISSING = "CrdMissing";
  private static final String STARTING = "Starting";

  public ConditionUpdate(String type, @Nullable Boolean holds, String reason, String message) {
    this(type, holds, reason, message, "");
  }

  public static ConditionUpdate unknown(String type, String reason, String cause) {
    return new ConditionUpdate(type, null, reason, "Not known: " + cause + ".");
  }

  /**
   * For the seconds in which a new operator makes its first lists. Its predecessor's word stands
   * meanwhile.
   */
  public static ConditionUpdate starting(String type) {
    return unknown(type, STARTING, "the operator is starting");
  }

  public boolean isStarting() {
    return reason.equals(STARTING);
  }

  public boolean isMistake() {
    return !aftermath.isEmpty();
  }

  public String text() {
    return isMistake() ? message + ". " + aftermath : message;
  }

  /** Helm installs CRDs only with a new release. */
  public static ConditionUpdate crdMissing(String type, String kind) {
    return new ConditionUpdate(
        type,
        false,
        CRD_MISSING,
        "The CRD "
            + kind
            + " is missing, since Helm adds none in an upgrade. Apply the chart's crds folder:"
            + " docs/upgrade.md.");
  }
}
