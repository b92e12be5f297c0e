package dev.gpumon.node;

import dev.gpumon.verdict.Grant;
import dev.gpumon.verdict.PodFacts;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A GPU, or a part of one, that is granted to a container of a pod that has not finished.
 *
 * @param since when the kubelet accepted the pod, which is when it hands out devices
 */
public record Allocation(
    PodFacts pod, String container, Grant.Share share, @Nullable Instant since) {}
