package dev.gpumon.node;

import dev.gpumon.verdict.PodFacts;

/**
 * What the scheduler keeps for a pod whose init containers ask for more GPUs than its other
 * containers. Nobody else can have those GPUs, but the kubelet does not say which they are. So the
 * ledger counts them, and no verdict rests on them.
 *
 * @param cards all that is kept for the pod, its {@link Allocation}s included
 * @param runningCards the part of that which its other containers ask for
 */
public record Reservation(PodFacts pod, double cards, double runningCards) {}
