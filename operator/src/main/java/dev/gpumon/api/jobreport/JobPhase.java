package dev.gpumon.api.jobreport;

import org.apache.commons.lang3.EnumUtils;

/** Where a job stands, spelled as its report stores it. */
public enum JobPhase {
  Running,
  /** The only nodes that may still run it do not report. */
  Unknown,
  Succeeded,
  Failed,
  /** Its pods were deleted while they ran. */
  Stopped,
  /** It holds no GPU any more, and no agent saw how its pods ended. */
  Ended;

  /** A phase of a later release reads as Unknown. */
  public static JobPhase of(String name) {
    return EnumUtils.getEnum(JobPhase.class, name, Unknown);
  }

  public boolean isOver() {
    return this != Running && this != Unknown;
  }
}
