package dev.gpumon.node.workloads;

import dev.gpumon.node.grants.GrantInputs;
import java.util.List;
import java.util.Set;

/** What Kubernetes says about this node: live, from files, or nothing at all. */
public interface Workloads {
  /** The same object for as long as nothing has changed. */
  GrantInputs current();

  /** The state of each source, as of the last call to {@link #current}. */
  List<SourceState> sources();

  /** Which of these pods are certain not to exist. */
  Set<String> confirmGone(Set<String> cgroupUids);
}
