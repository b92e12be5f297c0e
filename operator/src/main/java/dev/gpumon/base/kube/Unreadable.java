package dev.gpumon.base.kube;

/**
 * An object that exists on the API server but does not fit the record that it was to be bound to.
 *
 * @param namespace empty for an object of the whole cluster
 * @param error names the field that does not fit
 */
public record Unreadable(String namespace, String name, String error) {}
