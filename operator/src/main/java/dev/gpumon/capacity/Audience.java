package dev.gpumon.capacity;

/** Who reads an explanation. A tenant learns only counts of nodes and of other namespaces. */
public enum Audience {
  ADMINISTRATOR,
  TENANT
}
