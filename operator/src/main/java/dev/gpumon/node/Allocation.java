package dev.gpumon.node;

import dev.gpumon.verdict.Grant;
import dev.gpumon.verdict.PodFacts;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A part of a GPU that a running container holds.
 *
 * @param since when the kubelet took its pod on, which is when it hands out devices
 */
public record Allocation(
    PodFacts pod, String container, Grant.Share share, @Nullable Instant since) {}
