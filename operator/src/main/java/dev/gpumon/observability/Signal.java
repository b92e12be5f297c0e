package dev.gpumon.observability;

/**
 * Something worth showing: its query and its unit, stated once.
 *
 * @param unit a Grafana unit id
 */
public record Signal(String name, String unit, String query) {}
