package dev.gpumon.e2e.standin;

import static java.util.Objects.requireNonNull;

import dev.gpumon.e2e.harness.Workload;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Any other pod: each container that runs {@link Workload#SCRIPT} gets a made-up process on its
 * GPU.
 */
public final class WorkloadPod implements SimulatedPod {
  private final FakeHost host;
  private final List<Integer> pids = new ArrayList<>();

  WorkloadPod(Pod pod, FakeHost host, Map<String, String> granted) {
    this.host = host;
    for (var container : pod.getSpec().getContainers()) {
      Map<String, String> env =
          new HashMap<>(
              container.getImage().equals(Workload.CUDA_IMAGE)
                  ? Map.of("NVIDIA_VISIBLE_DEVICES", "all")
                  : Map.of());
      Optional.ofNullable(granted.get(container.getName()))
          .ifPresent(uuid -> env.put("NVIDIA_VISIBLE_DEVICES", uuid));
      container.getEnv().forEach(variable -> env.put(variable.getName(), variable.getValue()));
      if (container.getCommand().contains(Workload.SCRIPT)) {
        String uuid = env.getOrDefault(Workload.TARGET, env.get("NVIDIA_VISIBLE_DEVICES"));
        int gpu = Hardware.index(requireNonNull(uuid));
        pids.add(
            host.run(
                gpu,
                "python",
                FakeHost.podGroup(
                    pod.getMetadata().getUid(), SimulatedPod.containerId(pod, container.getName())),
                env.entrySet().stream().map(Object::toString).toArray(String[]::new)));
      }
    }
  }

  @Override
  public State check() {
    return State.READY;
  }

  @Override
  public void stop() {
    pids.forEach(host::end);
  }
}
