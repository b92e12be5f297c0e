package dev.gpumon.controller.observe;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.GpuMonitoring;
import dev.gpumon.api.GpuNodeReport;
import dev.gpumon.api.Names;
import dev.gpumon.support.Kube;
import dev.gpumon.support.Threads;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.Informable;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import io.javaoperatorsdk.operator.processing.event.Event;
import io.javaoperatorsdk.operator.processing.event.ResourceID;
import io.javaoperatorsdk.operator.processing.event.source.AbstractEventSource;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * All of the operator's reads. Any change in what it watches asks for a reconcile of the one
 * resource.
 */
public final class Observer extends AbstractEventSource<Void, GpuMonitoring> {
  private static final Duration DISCOVERY = Duration.ofSeconds(5);
  private static final Duration FIRST_LIST = Duration.ofMinutes(2);

  /** Changes that come within this time share a reconcile. */
  private static final long BATCH_MILLIS = 200;

  private final KubernetesClient client;
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(Threads.named("observer"));
  private final AtomicBoolean triggered = new AtomicBoolean();
  private final List<SharedIndexInformer<? extends HasMetadata>> informers = new ArrayList<>();
  private final SharedIndexInformer<ConfigMap> configMaps;
  private final SharedIndexInformer<DaemonSet> daemonSets;
  private final SharedIndexInformer<DaemonSet> exporters;
  private final SharedIndexInformer<Pod> exporterPods;
  private final SharedIndexInformer<Pod> agentPods;
  private final SharedIndexInformer<Node> nodes;
  private final SharedIndexInformer<GpuNodeReport> reports;
  private final OptionalKind policies;
  private final OptionalKind podMonitors;
  private @Nullable ScheduledExecutorService discovery;

  public Observer(KubernetesClient client, String namespace) {
    super(Void.class, "cluster");
    this.client = client;
    configMaps =
        informer(
            client.configMaps().inAnyNamespace().withLabel(Names.COMPONENT_LABEL),
            object -> object);
    daemonSets =
        informer(
            client.apps().daemonSets().inNamespace(namespace).withLabel(Names.COMPONENT_LABEL),
            object -> object);
    exporters =
        informer(
            client
                .apps()
                .daemonSets()
                .inAnyNamespace()
                .withField("metadata.name", ExporterPods.NAME),
            object -> object);
    exporterPods =
        informer(
            client.pods().inAnyNamespace().withLabel("app", ExporterPods.NAME), Observer::prune);
    agentPods =
        informer(
            client
                .pods()
                .inNamespace(namespace)
                .withLabel(Names.COMPONENT_LABEL, Names.AGENT_COMPONENT),
            Observer::prune);
    nodes = informer(client.nodes(), Kube::labelsOnly);
    reports =
        informer(
            client.resources(GpuNodeReport.class),
            report -> {
              report.setMetadata(Kube.identity(report).build());
              return report;
            });
    policies =
        new OptionalKind(
            client,
            ClusterPolicy.KIND,
            () -> client.genericKubernetesResources(ClusterPolicy.KIND).runnableInformer(0),
            this::changed);
    podMonitors =
        new OptionalKind(
            client,
            Cluster.POD_MONITOR,
            () ->
                client
                    .genericKubernetesResources(Cluster.POD_MONITOR)
                    .inNamespace(namespace)
                    .withLabel(Names.COMPONENT_LABEL)
                    .runnableInformer(0),
            this::changed);
  }

  public Cluster observe() {
    ClusterPolicy policy = livePolicy();
    Optional<List<GenericKubernetesResource>> monitors = podMonitors.list();
    List<HasMetadata> ours = new ArrayList<>(configMaps(policy));
    ours.addAll(daemonSets.getStore().list());
    monitors.ifPresent(ours::addAll);
    // With no ClusterPolicy, pods of one that was just deleted may still mount a ConfigMap of ours.
    Predicate<HasMetadata> inStack =
        object ->
            policy == null
                || policy.namespace() == null
                || object.getMetadata().getNamespace().equals(policy.namespace());
    var exporter =
        new ExporterPods(
            exporters.getStore().list().stream().filter(inStack).findFirst().orElse(null),
            exporterPods.getStore().list().stream().filter(inStack).toList());
    return new Cluster(
        policy,
        exporter,
        ours,
        monitors.isPresent(),
        nodes.getStore().list(),
        agentPods.getStore().list(),
        reports.getStore().list());
  }

  /** Not from a cache: we must never write to it, or delete what it names, on an old view. */
  private @Nullable ClusterPolicy livePolicy() {
    String body = client.raw("/apis/nvidia.com/v1/clusterpolicies");
    return body == null
        ? null
        : ClusterPolicy.active(
                Kube.SERIALIZATION
                    .unmarshal(body, JsonNode.class)
                    .path("items")
                    .valueStream()
                    .toList())
            .orElse(null);
  }

  /**
   * The ConfigMap that we have just named holds the field's original value, and the cache may not
   * have it yet.
   */
  private List<ConfigMap> configMaps(@Nullable ClusterPolicy policy) {
    List<ConfigMap> cached = new ArrayList<>(configMaps.getStore().list());
    if (policy != null
        && policy.ownedByUs()
        && policy.namespace() != null
        && policy.configName() != null
        && !policy.configName().isEmpty()
        && cached.stream()
            .noneMatch(map -> map.getMetadata().getName().equals(policy.configName()))) {
      Optional.ofNullable(
              client
                  .configMaps()
                  .inNamespace(policy.namespace())
                  .withName(policy.configName())
                  .get())
          .ifPresent(cached::add);
    }
    return cached;
  }

  @Override
  public synchronized void start() {
    if (isRunning()) {
      return;
    }
    informers.forEach(
        informer ->
            Kube.startWatching(
                informer, informer.getApiTypeClass().getSimpleName(), this::changed));
    discover();
    if (!Threads.await(
        FIRST_LIST,
        () ->
            informers.stream().allMatch(SharedIndexInformer::hasSynced) && podMonitors.settled())) {
      throw new KubernetesClientException(
          "the first lists did not succeed; the warnings above say why");
    }
    discovery = Threads.repeat("discovery", DISCOVERY, this::discover);
    super.start();
  }

  @Override
  public synchronized void stop() {
    super.stop();
    if (discovery != null) {
      discovery.shutdownNow();
    }
    informers.forEach(SharedIndexInformer::close);
    policies.close();
    podMonitors.close();
  }

  @Override
  public Set<Void> getSecondaryResources(GpuMonitoring primary) {
    return Set.of();
  }

  private void discover() {
    policies.discover();
    podMonitors.discover();
  }

  private void changed() {
    if (triggered.compareAndSet(false, true)) {
      var unused =
          timer.schedule(
              () -> {
                triggered.set(false);
                getEventHandler().handleEvent(new Event(new ResourceID(Names.RESOURCE)));
              },
              BATCH_MILLIS,
              TimeUnit.MILLISECONDS);
    }
  }

  private <T extends HasMetadata> SharedIndexInformer<T> informer(
      Informable<T> source, UnaryOperator<T> prune) {
    SharedIndexInformer<T> informer =
        source.withLimit(200L).runnableInformer(0).itemStore(Kube.pruned(prune));
    informers.add(informer);
    return informer;
  }

  private static Pod prune(Pod pod) {
    var spec = new PodSpec();
    spec.setNodeName(pod.getSpec().getNodeName());
    spec.setVolumes(
        pod.getSpec().getVolumes().stream()
            .filter(volume -> volume.getConfigMap() != null)
            .toList());
    var status = new PodStatus();
    status.setConditions(
        pod.getStatus().getConditions().stream()
            .filter(condition -> condition.getType().equals("Ready"))
            .toList());
    return new Pod(
        "v1",
        "Pod",
        Kube.identity(pod)
            .withLabels(null)
            .withDeletionTimestamp(pod.getMetadata().getDeletionTimestamp())
            .build(),
        spec,
        status);
  }
}
