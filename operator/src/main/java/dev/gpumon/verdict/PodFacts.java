package dev.gpumon.verdict;

import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What {@link Judge} needs to know about a pod, with the grant of each container.
 *
 * @param ownerKind the kind of its topmost known owner, or {@code Pod} where it has none
 * @param finished whether it has succeeded or failed, so that another pod may have its GPUs
 */
public record PodFacts(
    String uid,
    String namespace,
    String name,
    Map<String, String> labels,
    String ownerKind,
    String ownerName,
    boolean finished,
    List<Container> containers) {

  /**
   * An ordinary, init or ephemeral container.
   *
   * @param visibleDevices what its {@code env} says about NVIDIA_VISIBLE_DEVICES
   */
  public record Container(
      String name, boolean privileged, VisibleDevices visibleDevices, Grant grant) {}

  /** What a container or a process sets NVIDIA_VISIBLE_DEVICES to. */
  public enum VisibleDevices {
    UNSET,
    NO_DEVICES,
    NAMES_DEVICES;

    public static final String VARIABLE = "NVIDIA_VISIBLE_DEVICES";

    public static VisibleDevices of(String value) {
      return Set.of("", "none", "void").contains(value.strip()) ? NO_DEVICES : NAMES_DEVICES;
    }
  }

  public String qualifiedName() {
    return namespace + "/" + name;
  }
}
