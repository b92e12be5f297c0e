package dev.gpumon.agent.view;

import dev.gpumon.verdict.Grant;
import dev.gpumon.verdict.PodFacts;

/** A part of a GPU that a running container holds. */
public record Allocation(PodFacts pod, String container, Grant.Share share) {}
