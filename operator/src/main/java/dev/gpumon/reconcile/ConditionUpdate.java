package dev.gpumon.reconcile;

import org.jspecify.annotations.Nullable;

/**
 * What one condition of the GpuMonitoring should say. The times are added when the status is made.
 *
 * @param status null is Unknown
 * @param consequence for an error in what the user wrote, a sentence on what goes on running
 *     meanwhile; otherwise empty
 */
public record ConditionUpdate(
    String type, @Nullable Boolean status, String reason, String message, String consequence) {
  /** The type of the condition that says that only a person can bring us further. */
  public static final String STALLED = "Stalled";

  public static final String CRD_MISSING = "CrdMissing";
  private static final String STARTING = "Starting";

  public ConditionUpdate(String type, @Nullable Boolean status, String reason, String message) {
    this(type, status, reason, message, "");
  }

  public static ConditionUpdate unknown(String type, String reason, String cause) {
    return new ConditionUpdate(type, null, reason, "Not known: " + cause + ".");
  }

  /**
   * For the seconds in which a new operator makes its first lists. If the status already has this
   * condition, it stays as it is meanwhile.
   */
  public static ConditionUpdate starting(String type) {
    return unknown(type, STARTING, "the operator is starting");
  }

  /** Helm installs CRDs only with a new release, so an upgrade can leave one out. */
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

  /** Spells a condition's status as Kubernetes does. */
  public static String statusText(@Nullable Boolean status) {
    if (status == null) {
      return "Unknown";
    }
    return status ? "True" : "False";
  }

  public boolean isStarting() {
    return reason.equals(STARTING);
  }

  /** Whether it reports an error in what the user wrote. */
  public boolean isUserError() {
    return !consequence.isEmpty();
  }

  /** Returns the whole message, as the status shows it. */
  public String text() {
    return isUserError() ? message + ". " + consequence : message;
  }
}
