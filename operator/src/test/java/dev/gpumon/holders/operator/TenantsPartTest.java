package dev.gpumon.holders.operator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.namespacereport.GpuNamespaceReport;
import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.Timings;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.ManualClock;
import dev.gpumon.reconcile.SnapshotBuilder;
import dev.gpumon.testing.Reports;
import io.fabric8.kubernetes.api.model.StatusBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;

class TenantsPartTest {
  private final ManualClock clock = new ManualClock();
  private final FakeStore store = new FakeStore();
  private final SnapshotBuilder cluster = new SnapshotBuilder().reporting("n", heldBy("vision", 0));
  private Map<String, List<NamespaceStatus.Month>> months = Map.of();
  private TenantsPart part = restarted();

  @Test
  void aSettledNamespaceIsNotWrittenAgainEvenAfterARestart() {
    assertThat(runAfter(0).reason()).isEqualTo("Written");
    runAfter(60);
    part = restarted();
    runAfter(60);

    assertThat(store.attempts).containsExactly("write vision");
  }

  @Test
  void theChangesOfABusyNamespaceGoOutTogether() {
    runAfter(0);
    cluster.reporting("n", heldBy("vision", 1));
    runAfter(2);
    cluster.reporting("n", heldBy("vision", 2));
    runAfter(2);
    assertThat(store.attempts).hasSize(1);

    runAfter(1);
    assertThat(store.attempts).hasSize(2);
    assertThat(store.reports.get("vision").getStatus().idleGpus()).isEqualTo(1.0);
  }

  @Test
  void aReportWithNothingToSayGoesAndOneThatSomeoneDeletesComesBack() {
    runAfter(0);
    store.reports.remove("vision");
    store.changed.add("vision");
    runAfter(5);
    cluster.reporting("n", SnapshotBuilder.cleanReport());
    runAfter(5);

    assertThat(store.attempts).containsExactly("write vision", "write vision", "delete vision");
  }

  @Test
  void aNodeWhoseAgentIsNotReadyIsShownAsUnseen() {
    runAfter(0);
    cluster.agentNotReady("n");
    runAfter(5);

    assertThat(store.reports.get("vision").getStatus().coverage())
        .isEqualTo(NodeStatus.Coverage.NONE);
  }

  @Test
  void aNewResourceBecomesTheOwnerOfEveryReport() {
    runAfter(0);
    cluster.uid("uid-2");
    runAfter(5);

    assertThat(store.reports.get("vision").getMetadata().getOwnerReferences().get(0).getUid())
        .isEqualTo("uid-2");
  }

  @Test
  void aFailedWriteIsNamedAndRetriedAfterAPause() {
    store.failure = new KubernetesClientException("quota exceeded");
    assertThat(runAfter(0).message())
        .isEqualTo("Cannot write the report of vision: quota exceeded");
    store.failure = null;

    assertThat(runAfter(29).reason()).isEqualTo("WriteFailed");
    assertThat(runAfter(1).reason()).isEqualTo("Written");
  }

  @Test
  void aDeletedNamespaceThatTheLedgerStillNamesIsTriedOnce() {
    cluster.reporting("n", SnapshotBuilder.cleanReport());
    store.failure =
        new KubernetesClientException(
            new StatusBuilder()
                .withCode(404)
                .withNewDetails()
                .withKind("namespaces")
                .endDetails()
                .build());
    months = Map.of("deleted", List.of());
    assertThat(runAfter(0).reason()).isEqualTo("Written");

    store.failure = null;
    months = Map.of("deleted", List.of(), "other", List.of());
    runAfter(60);
    assertThat(store.attempts).containsExactly("write deleted", "write other");
  }

  @Test
  void nothingIsWrittenBeforeTheLedgerHasStartedWhileSuspendedOrWithNoCrd() {
    months = null;
    assertThat(runAfter(0).isStarting()).isTrue();
    months = Map.of();
    cluster.spec("{suspend: true}");
    assertThat(runAfter(0).reason()).isEqualTo("Suspended");
    cluster.spec("{}");
    store.served = false;
    assertThat(runAfter(0).reason()).isEqualTo("CrdMissing");

    assertThat(store.attempts).isEmpty();
  }

  private TenantsPart restarted() {
    return new TenantsPart(store, () -> months, Map::of, clock, Timings.fromSystemProperties());
  }

  private ConditionUpdate runAfter(int seconds) {
    clock.advanceSeconds(seconds);
    return part.run(cluster.build()).conditions().get(0);
  }

  private static NodeStatus heldBy(String namespace, int idleHours) {
    return Reports.of(
        List.of(Reports.holder(0, namespace, "train", idleHours, 0)), List.of(), List.of());
  }

  private static final class FakeStore implements NamespaceReportStore {
    final Map<String, GpuNamespaceReport> reports = new HashMap<>();
    final Set<String> changed = new HashSet<>();
    final List<String> attempts = new ArrayList<>();
    boolean served = true;
    KubernetesClientException failure;

    @Override
    public boolean isServed() {
      return served;
    }

    @Override
    public List<String> namespaces() {
      return List.copyOf(reports.keySet());
    }

    @Override
    public Set<String> takeChanged() {
      Set<String> taken = Set.copyOf(changed);
      changed.clear();
      return taken;
    }

    @Override
    public Optional<String> storedHash(String namespace) {
      return Optional.ofNullable(reports.get(namespace))
          .map(report -> report.getMetadata().getAnnotations().get(HASH));
    }

    @Override
    public void write(GpuNamespaceReport report) {
      String namespace = report.getMetadata().getNamespace();
      attempts.add("write " + namespace);
      if (failure != null) {
        throw failure;
      }
      reports.put(namespace, report);
      changed.add(namespace);
    }

    @Override
    public void delete(String namespace) {
      attempts.add("delete " + namespace);
      reports.remove(namespace);
      changed.add(namespace);
    }
  }
}
