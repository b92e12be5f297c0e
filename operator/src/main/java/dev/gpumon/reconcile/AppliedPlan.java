package dev.gpumon.reconcile;

/** A plan together with the outcome of its writes. {@link PlanWriter} makes it. */
public record AppliedPlan(Plan plan, ApplyOutcome outcome) {}
