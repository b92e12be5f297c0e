package dev.gpumon.controller.observe;

import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.CheckResult;
import dev.gpumon.api.Fleet;
import dev.gpumon.api.GpuMonitoring;
import dev.gpumon.api.GpuNodeReport;
import dev.gpumon.api.IllegalProcess;
import dev.gpumon.api.Names;
import dev.gpumon.api.NodeFacts;
import dev.gpumon.api.NodeStatus;
import dev.gpumon.api.Settings;
import dev.gpumon.support.Kube;
import dev.gpumon.support.Threads;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Namespace;
import io.fabric8.kubernetes.api.model.NamespaceBuilder;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.Informable;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import io.fabric8.kubernetes.client.informers.cache.ItemStore;
import io.javaoperatorsdk.operator.processing.event.Event;
import io.javaoperatorsdk.operator.processing.event.ResourceID;
import io.javaoperatorsdk.operator.processing.event.source.AbstractEventSource;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.stream.Stream;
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

  /** A large fleet is never still, and this bounds its reconciles. */
  private static final long FLEET_BATCH_MILLIS = 1000;

  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(Threads.named("observer"));
  private final Runnable changed = batched(BATCH_MILLIS);
  private final Runnable fleetChanged = batched(FLEET_BATCH_MILLIS);
  private final List<SharedIndexInformer<? extends HasMetadata>> informers = new ArrayList<>();
  private final SharedIndexInformer<ConfigMap> configMaps;
  private final SharedIndexInformer<DaemonSet> daemonSets;
  private final List<SharedIndexInformer<DaemonSet>> exporters;
  private final SharedIndexInformer<Namespace> namespaces;
  private final SharedIndexInformer<Pod> exporterPods;
  private final SharedIndexInformer<Pod> agentPods;
  private final SharedIndexInformer<Node> nodes;
  private final SharedIndexInformer<GpuNodeReport> reports;
  private final OptionalKinds optional;
  private final NamedObjects<ConfigMap> namedMaps;
  private final NamedObjects<Secret> secrets;
  private final SharedIndexInformer<Deployment> deployments;
  private final StackReader stackReader;
  private final ClusterProbe probe;
  private final String namespace;
  private final List<ScheduledExecutorService> chores = new ArrayList<>();

  public Observer(KubernetesClient client, String namespace) {
    super(Void.class, "cluster");
    this.namespace = namespace;
    configMaps =
        informer(
            client.configMaps().inAnyNamespace().withLabel(Names.COMPONENT_LABEL),
            Kube.pruned(object -> object));
    daemonSets =
        informer(
            client.apps().daemonSets().inNamespace(namespace).withLabel(Names.COMPONENT_LABEL),
            Kube.pruned(object -> object));
    exporters =
        Stream.of(ExporterPods.NAME, ExporterPods.DRA_NAME)
            .map(
                name ->
                    informer(
                        client
                            .apps()
                            .daemonSets()
                            .inAnyNamespace()
                            .withField("metadata.name", name),
                        Kube.pruned(object -> object)))
            .toList();
    exporterPods =
        informer(
            client
                .pods()
                .inAnyNamespace()
                .withLabelIn("app", ExporterPods.NAME, ExporterPods.DRA_NAME),
            Kube.reduced(Pod::new, ExporterPod::of));
    namespaces =
        informer(
            client.namespaces(),
            Kube.pruned(
                object ->
                    new NamespaceBuilder().withMetadata(Kube.identity(object).build()).build()));
    agentPods =
        informer(
            client
                .pods()
                .inNamespace(namespace)
                .withLabel(Names.COMPONENT_LABEL, Names.AGENT_COMPONENT),
            Kube.reduced(Pod::new, Fleet::agentKey));
    nodes = informer(client.nodes(), Kube.reduced(Node::new, NodeFacts::of));
    reports =
        informer(
            client.resources(GpuNodeReport.class),
            Kube.reduced(GpuNodeReport::new, Observer::essentials));
    optional =
        new OptionalKinds(
            client,
            kind -> {
              var objects = client.genericKubernetesResources(kind.context());
              return switch (kind) {
                case CLUSTER_POLICY, GPU_CLUSTER -> objects;
                case PROMETHEUS, SERVICE_MONITOR, POD_MONITOR -> objects.inAnyNamespace();
                case PROMETHEUS_RULE, GRAFANA_DASHBOARD ->
                    objects.inNamespace(namespace).withLabel(Names.COMPONENT_LABEL);
              };
            },
            changed);
    namedMaps = new NamedObjects<>(client, ConfigMap.class, changed);
    secrets = new NamedObjects<>(client, Secret.class, changed);
    deployments =
        informer(
            client.apps().deployments().inNamespace(namespace).withLabel(Names.COMPONENT_LABEL),
            Kube.pruned(object -> object));
    stackReader = new StackReader(client);
    probe = new ClusterProbe(client, changed);
  }

  /** {@code settings} is null where the spec is broken or no longer counts. */
  public Cluster observe(GpuMonitoring resource, @Nullable Settings settings, Instant now) {
    ClusterPolicy policy = stackReader.policy();
    List<ConfigMap> maps = stackReader.withLiveMetricsMaps(configMaps.getStore().list(), policy);
    var stack =
        new Stack(
            policy,
            exporter(policy),
            stackReader.metricsMaps(maps, policy),
            resource.getMetadata().getAnnotations().getOrDefault(Names.RETRY, ""));
    Map<Kind, List<GenericKubernetesResource>> served = optional.list();
    List<HasMetadata> ours = new ArrayList<>(maps);
    ours.addAll(daemonSets.getStore().list());
    ours.addAll(deployments.getStore().list());
    served.values().stream()
        .flatMap(List::stream)
        .filter(object -> object.getMetadata().getLabels().containsKey(Names.COMPONENT_LABEL))
        .forEach(ours::add);
    Stream<String> usersCsv =
        Stream.ofNullable(settings)
            .flatMap(each -> Stream.ofNullable(each.exporter().csv()))
            .map(ref -> namespace + "/" + ref.name());
    List<HasMetadata> named =
        new ArrayList<>(
            namedMaps.read(Stream.concat(usersCsv, StackReader.theirMaps(stack)).collect(toSet())));
    named.addAll(
        secrets.read(
            Stream.ofNullable(settings)
                .flatMap(each -> each.secrets().stream())
                .map(ref -> namespace + "/" + ref.name())
                .collect(toSet())));
    return new Cluster(
        now,
        Optional.ofNullable(namespaces.getStore().getByKey("kube-system"))
            .map(system -> system.getMetadata().getUid())
            .orElse(""),
        stack,
        ours,
        named,
        served,
        namespaces.getStore().list().stream()
            .map(Namespace::getMetadata)
            .collect(toMap(ObjectMeta::getName, ObjectMeta::getLabels)),
        Kube.kept(nodes, NodeFacts.class).toList(),
        Kube.kept(agentPods, String.class).collect(toSet()),
        Kube.kept(reports, Report.class)
            .filter(report -> report.status() != null)
            .collect(toMap(Report::node, Report::status)),
        settings == null ? List.of() : probe.latest(settings.health().disabled()));
  }

  /**
   * With no ClusterPolicy, pods of one that was just deleted may still mount a ConfigMap of ours.
   */
  private ExporterPods exporter(@Nullable ClusterPolicy policy) {
    Predicate<String> inStack =
        name -> policy == null || policy.namespace() == null || name.equals(policy.namespace());
    return new ExporterPods(
        exporters.stream()
            .flatMap(informer -> informer.getStore().list().stream())
            .filter(
                set ->
                    inStack.test(set.getMetadata().getNamespace())
                        && (policy == null
                            || set.getMetadata().getName().equals(policy.exporterName())))
            .findFirst()
            .orElse(null),
        Kube.kept(exporterPods, ExporterPod.class)
            .filter(pod -> inStack.test(pod.namespace()))
            .toList());
  }

  @Override
  public synchronized void start() {
    if (isRunning()) {
      return;
    }
    informers.forEach(
        informer ->
            Kube.startWatching(
                informer,
                informer.getApiTypeClass().getSimpleName(),
                Set.of(nodes, agentPods, reports).contains(informer) ? fleetChanged : changed));
    optional.discover();
    if (!Threads.await(
        FIRST_LIST,
        () -> informers.stream().allMatch(SharedIndexInformer::hasSynced) && optional.settled())) {
      throw new KubernetesClientException(
          "the first lists did not succeed; the warnings above say why");
    }
    chores.add(Threads.repeat("discovery", DISCOVERY, optional::discover));
    chores.add(Threads.repeat("probe", Duration.ofSeconds(1), probe::runIfDue));
    super.start();
  }

  @Override
  public synchronized void stop() {
    super.stop();
    chores.forEach(ScheduledExecutorService::shutdownNow);
    informers.forEach(SharedIndexInformer::close);
    optional.close();
    namedMaps.close();
    secrets.close();
    timer.shutdownNow();
  }

  @Override
  public Set<Void> getSecondaryResources(GpuMonitoring primary) {
    return Set.of();
  }

  /** Asks for one reconcile, however often it is run within this time. */
  private Runnable batched(long millis) {
    var triggered = new AtomicBoolean();
    return () -> {
      if (!timer.isShutdown() && triggered.compareAndSet(false, true)) {
        var unused =
            timer.schedule(
                () -> {
                  triggered.set(false);
                  getEventHandler().handleEvent(new Event(new ResourceID(Names.RESOURCE)));
                },
                millis,
                TimeUnit.MILLISECONDS);
      }
    };
  }

  private <T extends HasMetadata> SharedIndexInformer<T> informer(
      Informable<T> source, ItemStore<T> store) {
    SharedIndexInformer<T> informer = source.withLimit(200L).runnableInformer(0).itemStore(store);
    informers.add(informer);
    return informer;
  }

  private record Report(String node, @Nullable NodeStatus status) {}

  /** Only what the status is made of: whole reports of a large fleet would fill the heap. */
  private static Report essentials(GpuNodeReport report) {
    NodeStatus all = report.getStatus();
    return new Report(
        report.getMetadata().getName(),
        all == null
            ? null
            : new NodeStatus(
                all.agentPod(),
                all.coverage(),
                List.copyOf(all.blindSpots()),
                all.gpuCount(),
                null,
                List.of(),
                all.illegalProcessCount(),
                all.illegalProcesses().stream().map(IllegalProcess::shared).toList(),
                List.of(),
                Stream.ofNullable(all.health())
                    .flatMap(List::stream)
                    .map(
                        check ->
                            check.result() == CheckResult.Result.FAIL
                                ? check
                                : new CheckResult("", check.result(), ""))
                    .distinct()
                    .toList(),
                null));
  }
}
