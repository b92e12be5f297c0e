package dev.gpumon.agent.grants;

import dev.gpumon.agent.kubelet.Assignments;
import dev.gpumon.agent.pods.NodePod;
import dev.gpumon.agent.pods.NodePod.Member;
import dev.gpumon.agent.pods.NodePod.Role;
import dev.gpumon.api.GpuResources;
import dev.gpumon.verdict.Grant;
import dev.gpumon.verdict.Grant.Share;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * HAMi and Volcano. Their scheduler picks the card and writes it in an annotation; the kubelet's
 * ids only count slots. An annotation without a limit grants nothing, since users can write one.
 */
record VgpuGrants(Inventory inventory, Assignments kubelet) {
  private static final String HAMI = "hami.io/vgpu-devices-allocated";
  private static final String VOLCANO = "volcano.sh/vgpu-ids-new";

  /**
   * UUID, type, MiB and percent of compute. With MIG, the UUID has a template in brackets after it.
   */
  private static final Pattern ENTRY =
      Pattern.compile("([^,\\[]+)(?:\\[.*)?,[^,]*,([0-9]{1,9}),([0-9]{1,3})(?:,.*)?");

  /**
   * Empty where neither scheduler is at work. Their ids are never a device's own, so with {@code
   * kubeletNamesDevices} the annotation was copied or forged.
   */
  Optional<Grant> of(NodePod pod, Member container, boolean kubeletNamesDevices) {
    String annotation =
        pod.annotations().getOrDefault(HAMI, pod.annotations().getOrDefault(VOLCANO, ""));
    boolean ownResource =
        container.limits().keySet().stream()
            .anyMatch(
                name ->
                    GpuResources.Scheme.HAMI.has(name) || GpuResources.Scheme.VOLCANO.has(name));
    if (!ownResource
        && (annotation.isEmpty()
            || kubeletNamesDevices
            || !container.limits().containsKey(GpuResources.NVIDIA))) {
      return Optional.empty();
    }
    List<String> slots =
        List.of(
            (annotation.endsWith(";")
                    ? annotation.substring(0, annotation.length() - 1)
                    : annotation)
                .split(";", -1));
    // Newer releases have a slot for each init container, ahead of the others.
    List<Member> ordinary = pod.containers(Role.ORDINARY);
    List<Member> order =
        slots.size() == ordinary.size()
            ? ordinary
            : Stream.concat(pod.containers(Role.INIT).stream(), ordinary.stream()).toList();
    int position = order.indexOf(container);
    // Until the kubelet has spoken, nothing but the annotation says that HAMi is at work.
    boolean certain =
        ownResource || !kubelet.to(pod.namespace(), pod.name(), container.name()).ids().isEmpty();
    return Optional.of(
        slots.size() == order.size() && position >= 0
            ? held(slots.get(position), certain)
            : Grant.Held.UNVERIFIED);
  }

  private Grant held(String slot, boolean certain) {
    List<String> entries =
        Arrays.stream(slot.split(":", -1)).filter(entry -> !entry.isEmpty()).toList();
    List<Share> shares = new ArrayList<>();
    for (String text : entries) {
      Matcher entry = ENTRY.matcher(text);
      if (entry.matches()) {
        int cores = Integer.parseInt(entry.group(3));
        inventory
            .find(entry.group(1))
            .ifPresent(
                device ->
                    shares.add(
                        inventory.memory(
                            device,
                            Long.parseLong(entry.group(2)) << 20,
                            cores > 0 ? cores / 100.0 : null)));
      }
    }
    return new Grant.Held(shares, certain && !shares.isEmpty() && shares.size() == entries.size());
  }
}
