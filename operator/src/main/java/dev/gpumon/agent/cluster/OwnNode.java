package dev.gpumon.agent.cluster;

import dev.gpumon.support.Kube;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.util.Map;
import java.util.Optional;

/** The Node that the agent runs on. */
public final class OwnNode implements AutoCloseable {
  private final SharedIndexInformer<Node> informer;
  private volatile Runnable listener = () -> {};

  public OwnNode(KubernetesClient client, String name) {
    informer =
        Kube.startWatching(
            client
                .nodes()
                .withName(name)
                .runnableInformer(0)
                .itemStore(Kube.pruned(Kube::labelsOnly)),
            "node " + name,
            () -> listener.run());
  }

  public void onChange(Runnable action) {
    listener = action;
  }

  public Optional<Node> get() {
    return informer.getStore().list().stream().findFirst();
  }

  public Map<String, String> labels() {
    return get().map(node -> node.getMetadata().getLabels()).orElse(Map.of());
  }

  @Override
  public void close() {
    informer.close();
  }
}
