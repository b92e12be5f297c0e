package dev.gpumon.capacity;

/** Why something waits for GPUs, spelled as reports and JSON have it. */
public enum WaitReason {
  /** No node has the resource that it asks for. */
  NotOffered,
  /** No node with that resource has the labels that it asks for. */
  NoSuchNode,
  /** It would not fit on any node even if that were empty. */
  TooLarge,
  /** Fewer GPUs are free than one of its pods needs. */
  Full,
  Fragmented,
  /** A node has the GPUs, and too little of something else. */
  Stranded,
  WrongModel,
  Selector,
  Tainted,
  Cordoned,
  /** There is room for some of its pods, and not for all. */
  PartlyFits,
  Fits,
  /** We find no obstacle, but the scheduler checks more than we do. */
  NotJudged,
  /** The scheduler is ending other pods for it. */
  Preempting,
  /** It has its node, and its containers have not started. */
  Starting,
  Gated,
  Suspended,
  Queued,
  OverQuota
}
