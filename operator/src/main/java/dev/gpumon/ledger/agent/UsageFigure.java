package dev.gpumon.ledger.agent;

/** What is counted. The first four add up to the node's capacity. */
enum UsageFigure {
  USED,
  IDLE,
  UNMEASURED,
  UNALLOCATED,
  ILLEGAL,
  JOULES;

  static final int COUNT = values().length;

  /** Its place among sums that have one for each figure. */
  @SuppressWarnings("EnumOrdinal") // The sums are in memory only.
  int index() {
    return ordinal();
  }
}
