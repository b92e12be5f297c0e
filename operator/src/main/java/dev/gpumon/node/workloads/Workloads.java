package dev.gpumon.node.workloads;

import dev.gpumon.node.grants.GrantInputs;
import java.util.List;
import java.util.Set;

/**
 * What Kubernetes says about this node's pods and their devices. The agent reads it live, and
 * {@code gpumon scan} reads it from files.
 */
public interface Workloads {
  /** The pods, and what they were given. */
  GrantInputs current();

  /** The state of each source, as of the last call to {@link #current}. */
  List<SourceState> sources();

  /** Returns those of these pods that are certain not to exist. */
  Set<String> confirmGone(Set<String> cgroupUids);
}
