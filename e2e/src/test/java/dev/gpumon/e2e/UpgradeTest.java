package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static dev.gpumon.e2e.Probe.throughout;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.Names;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.Build;
import dev.gpumon.base.http.MetricsToken;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Http;
import dev.gpumon.e2e.harness.Pods;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Release;
import dev.gpumon.e2e.harness.Workload;
import dev.gpumon.e2e.standin.FakeHost;
import dev.gpumon.e2e.standin.GpuOperatorStandIn;
import dev.gpumon.e2e.standin.GpumonPod;
import dev.gpumon.e2e.standin.Hardware;
import dev.gpumon.fleet.StoredNodeReport;
import dev.gpumon.ledger.LedgerStore;
import dev.gpumon.ledger.StoredLedger;
import dev.gpumon.reconcile.install.ForeignKind;
import java.time.Duration;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;

/** From the last release to this tree, with all that it has stored. */
class UpgradeTest extends OnSimulatedNode {
  private static final String[] SPEC = {
    Probe.FAST[0],
    Probe.FAST[1],
    "gpuMonitoring.spec.exporter.conflictPolicy=Force",
    "gpuMonitoring.spec.usage.prices[0].model=A100",
    "gpuMonitoring.spec.usage.prices[0].perHour=3600.5",
    "nodeActions=Cordon"
  };
  private static final String[] CRASHING =
      Stream.concat(
              Stream.of(SPEC),
              Stream.of("name=" + RolloutTest.BAD, "type=gauge")
                  .map(part -> "gpuMonitoring.spec.exporter.metrics.extraFields[0]." + part))
          .toArray(String[]::new);

  private static final String[] BILL = {"usage", "--from=2026-01-02", "-o=json"};
  private static final String OLD_DAY = "2026-01-01";

  private GpuOperatorStandIn gpuOperator;

  @Test
  void nothingStoredIsLostAndNothingStopsHalfway() {
    if (!Release.available(cluster.programs)) {
      String why = "The upgrade test is SKIPPED: this clone lacks commit " + Release.COMMIT + ".";
      System.err.println(why);
      Assumptions.abort(why);
    }
    var chart = new Chart(cluster, 4);
    JsonNode originalPolicy = runTheRelease(chart);
    Map<String, List<Object>> stored = stored();
    long policyWrites = probe.policyWrites();
    long restarts = exporterGeneration();
    long hours = ledgerSeconds();
    List<Double> billed = assertBothReleasesBillAlike();
    String closedDay = cluster.kubectl("get", "gpuusage", OLD_DAY, "-o=yaml");
    List<String> marks = marks();
    assertThat(
            probe
                .gpumon(
                    "plan",
                    "-f",
                    Disk.write(
                            cluster.dir.resolve("pinned.yaml"),
                            "image: {tag: " + Release.COMMIT + "}")
                        .toString())
                .out()
                .replaceAll("\\s+", " "))
        .contains("which is gpumon 0.2.0, and does not fit");

    // Helm leaves the CRDs as they are. A new agent is not available for an hour, so the second
    // stays old.
    node.headStart = Duration.ofMinutes(4);
    cluster.kubectl(
        "patch",
        "daemonset",
        Names.AGENT,
        "-n",
        Chart.NAMESPACE,
        "--patch=spec: {minReadySeconds: 3600}");
    chart.upgrade(CRASHING);
    eventually(() -> assertThat(agentTags()).containsExactlyInAnyOrder(Release.COMMIT, "test"));

    probe.awaitCondition("CrdsCurrent", "False CrdsTooOld");
    assertThat(probe.gpumon("version").out())
        .contains("too old for " + Build.VERSION, "gpunodereports.gpumon.dev");
    probe.awaitCondition("FullCoverage", "True AllSeen");
    // The old CRDs drop the new fields of an account, and none of its hours.
    int accounts = accounts().size();
    cluster.kubectl("delete", "pod", agentPodOf("test"), "-n", Chart.NAMESPACE);
    eventually(() -> assertThat(accounts()).hasSizeGreaterThan(accounts));
    eventually(() -> assertThat(agentTags()).containsExactlyInAnyOrder(Release.COMMIT, "test"));
    probe.awaitCondition("FullCoverage", "True AllSeen");
    probe.awaitCondition("TenantReports", "True Written");
    eventually(
        () -> {
          int before = probe.writes().size();
          throughout(12, () -> assertThat(probe.writes()).hasSize(before));
        });
    assertThat(stored()).isEqualTo(stored);
    assertThat(probe.status().illegalProcesses()).isEqualTo(2);
    assertThat(marks()).isEqualTo(marks);
    assertThat(probe.gpumon("ps", "--timeout=20s").err()).isEmpty();
    // Prometheus has yet to load the PodMonitor that brings the token.
    assertThat(Http.get(agentOf("test").address(), "/metrics")).isPresent();
    cluster.kubectl(
        "patch",
        "secret",
        MetricsToken.SECRET,
        "-n",
        Chart.NAMESPACE,
        "--patch=stringData: {open-until: '2020-01-01T00:00:00Z'}");
    eventually(() -> assertThat(Http.get(agentOf("test").address(), "/metrics")).isEmpty());
    for (String tag : agentTags()) {
      assertThat(Http.get(agentOf(tag).address(), "/metrics", "Bearer " + probe.token()))
          .as(tag)
          .isPresent();
    }
    assertThat(probe.gpumon("ps", "--timeout=20s").err()).isEmpty();

    cluster.kubectl("apply", "--server-side", "--force-conflicts", "-f", "crds");
    cluster.kubectl(
        "patch",
        "daemonset",
        Names.AGENT,
        "-n",
        Chart.NAMESPACE,
        "--patch=spec: {minReadySeconds: 0}");
    eventually(() -> assertThat(agentTags()).containsExactly("test", "test"));

    probe.awaitCondition("ExporterRolledOut", "True Complete");
    probe.awaitCondition("ExporterServing", "True Serving");
    probe.awaitPhase("RolledBack");

    assertThat(stored()).isEqualTo(stored);
    assertThat(probe.condition("Stalled").getMessage()).contains("crashed on node");
    assertThat(Http.get(node.exporter().address(), "/metrics").orElseThrow())
        .contains("DCGM_FI_DEV_MAX_SM_CLOCK");
    assertThat(exporterGeneration()).isEqualTo(restarts);
    assertThat(probe.policyWrites()).isEqualTo(policyWrites);
    assertThat(marks()).isEqualTo(marks);
    eventually(() -> assertThat(ledgerSeconds()).isGreaterThan(hours));
    cluster.kubectl("delete", "pod", agentPodOf("test"), "-n", Chart.NAMESPACE);
    eventually(this::assertAgentsOfBothFormatsHaveCounted);
    eventually(() -> assertThat(agentTags()).containsExactly("test", "test"));
    assertThat(assertBothReleasesBillAlike())
        .zipSatisfy(billed, (now, before) -> assertThat(now).isGreaterThanOrEqualTo(before));
    List<Double> upgraded = bill(probe.gpumon(BILL));
    assertThat(cluster.kubectl("get", "gpuusage", OLD_DAY, "-o=yaml")).isEqualTo(closedDay);
    assertThat(probe.gpumon("usage", "--month=2026-01").out()).containsPattern("vision +2.00");
    assertThat(probe.events("IllegalGpuProcess")).hasSize(2);
    probe.awaitCondition("CrdsCurrent", "True Current");
    probe.awaitCondition("UsageRecorded", "True Recording");

    // The way back, as docs/upgrade.md has it. The CRDs stay new.
    chart.helm(List.of("rollback", "gpumon", "2"));
    eventually(() -> assertThat(agentTags()).containsExactly(Release.COMMIT, Release.COMMIT));
    eventually(() -> assertThat(probe.status().version()).isEqualTo("0.2.0"));
    probe.awaitCondition("FullCoverage", "True AllSeen");
    probe.awaitCondition("ExporterRolledOut", "True Complete");
    assertThat(stored()).isEqualTo(stored);
    assertThat(marks()).isEqualTo(marks);
    probe.awaitCondition("UsageRecorded", "True Recording");
    eventually(() -> assertThat(bill(probe.gpumon(BILL)).get(0)).isGreaterThan(upgraded.get(0)));
    assertBothReleasesBillAlike();

    chart.uninstall();
    assertThat(gpuOperator.policy().path("spec")).isEqualTo(originalPolicy);
  }

  /**
   * It takes over someone's fields, passes one content and blames another, finds a process and an
   * XID, cordons a node, and keeps a ledger.
   */
  private JsonNode runTheRelease(Chart chart) {
    node.headStart = Duration.ofHours(2);
    cluster.crds.install(ForeignKind.POD_MONITOR);
    node.exporterFault = (name, csv) -> csv.contains(RolloutTest.BAD);
    node.addNode("gpu-node-2", "nvidia.com/gpu.present", GpuOperatorStandIn.NODE_LABEL);
    gpuOperator = cluster.own(new GpuOperatorStandIn(cluster));
    cluster.apply(
        "helm",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs, namespace: nvidia-stack}, data:"
            + " {dcgm-metrics.csv: 'DCGM_FI_DEV_MAX_SM_CLOCK, gauge,'}}");
    cluster.apply("helm", GpuOperatorStandIn.policyWith("config: {name: theirs}"));
    JsonNode original = gpuOperator.policy().path("spec");
    chart.installRelease(SPEC);
    // Both nodes share one host, so only a process outside pods is at home on both.
    node.host.run(1, "train", "/system.slice/slurmstepd.scope/job_7/step_0");
    cluster.createNamespaces(Workload.NAMESPACE);
    cluster
        .client
        .resource(
            Workload.pod(
                "notebook",
                Workload.asking("main", "nvidia.com/gpu").withCommand("sleep", "infinity").build()))
        .create();
    eventually(
        () ->
            assertThat(
                    cluster.kubectl(
                        "get", "configmaps", "-n", GpuOperatorStandIn.NAMESPACE, "-o=yaml"))
                .contains("rolled-out-at"));
    cluster.apply(
        "test",
        "---\n{apiVersion: gpumon.dev/v1alpha1, kind: GpuUsage, metadata: {name: '%s', labels: {gpumon.dev/closed: 'true'}}, spec: {version: 1, day: '%1$s', from: '%1$sT00:00:00Z', until: '2026-01-02T00:00:00Z', closed: true, currency: USD, prices: [], rows: [{team: vision, namespace: speech, workload: Job/a, model: T4, used: 7200}]}}"
            .formatted(OLD_DAY));
    probe.awaitCondition("FullCoverage", "True AllSeen");
    // An agent hands in its account when it stops.
    cluster.kubectl(
        "delete", "pods", "-n", Chart.NAMESPACE, "-l", Names.COMPONENT_LABEL + "=agent");
    eventually(() -> assertThat(agentTags()).hasSize(2));
    eventually(() -> assertThat(ledgerSeconds()).isPositive());
    probe.awaitCondition("FullCoverage", "True AllSeen");
    node.host.run(1, "miner", FakeHost.LOGIN);
    node.host.logKernel("NVRM: Xid (PCI:0000:1a:00): 48, pid=1, an uncorrectable error");
    chart.installRelease(CRASHING);
    probe.awaitCondition("Stalled", "True RolledBack");
    probe.awaitCondition("ExporterRolledOut", "True Complete");
    eventually(() -> assertThat(probe.events("IllegalGpuProcess")).hasSize(2));
    eventually(
        () -> assertThat(stored().values()).allSatisfy(facts -> assertThat(facts).hasSize(2)));
    eventually(
        () ->
            assertThat(marks())
                .containsExactlyInAnyOrder("False NeedsReset cordoned", "False NeedsReset"));
    return original;
  }

  /** Both nodes have the fault, and the cap allows one cordon. */
  private List<String> marks() {
    return List.of(probe.marks(Hardware.NODE), probe.marks("gpu-node-2"));
  }

  /** What the agents have counted, as the open days have it. */
  private long ledgerSeconds() {
    var store = new StoredLedger(cluster.client);
    return store.index().tailMap(LocalDate.parse(OLD_DAY), false).keySet().stream()
        .flatMap(day -> store.read(day).orElseThrow().content().usage().stream())
        .mapToLong(UsageRow::unallocated)
        .sum();
  }

  /** This release's command and the last one's find the same hours and cost in the same objects. */
  private List<Double> assertBothReleasesBillAlike() {
    var ours = new AtomicReference<List<Double>>();
    // The operator may write between the two.
    eventually(
        () -> {
          ours.set(bill(probe.gpumon(BILL)));
          assertThat(
                  bill(
                      cluster.programs.attempt(
                          Programs.gpumon(Release.jar(Release.COMMIT), List.of(BILL)), "")))
              .isEqualTo(ours.get())
              .allMatch(figure -> figure > 0);
        });
    return ours.get();
  }

  private static List<Double> bill(Programs.Result usage) {
    JsonNode total = Kube.SERIALIZATION.unmarshal(usage.out(), JsonNode.class).get("total");
    return Stream.of("allocatedHours", "usedHours", "cost")
        .map(field -> total.get(field).asDouble())
        .toList();
  }

  private void assertAgentsOfBothFormatsHaveCounted() {
    assertThat(accounts())
        .flatExtracting(account -> account.content().days())
        .anyMatch(part -> part.format2() == null)
        .anyMatch(part -> part.format2() != null);
  }

  private List<LedgerStore.Account> accounts() {
    List<LedgerStore.Account> all = new ArrayList<>();
    new StoredLedger(cluster.client).accounts(all::add);
    return all;
  }

  private GpumonPod agentOf(String tag) {
    return node.pod(agentPodOf(tag), GpumonPod.class);
  }

  private String agentPodOf(String tag) {
    return cluster
        .client
        .pods()
        .inNamespace(Chart.NAMESPACE)
        .withLabel(Names.COMPONENT_LABEL, Names.AGENT_COMPONENT)
        .list()
        .getItems()
        .stream()
        .filter(pod -> pod.getSpec().getContainers().get(0).getImage().endsWith(":" + tag))
        .findFirst()
        .orElseThrow()
        .getMetadata()
        .getName();
  }

  /** Each node's findings and XIDs. */
  private Map<String, List<Object>> stored() {
    return StoredNodeReport.WHOLE.list(cluster.client).stream()
        .collect(
            toMap(
                StoredNodeReport::node,
                report ->
                    Stream.<Object>concat(
                            report.status().illegalProcesses().stream()
                                .map(each -> List.of(each.id(), each.firstSeen(), each.reason())),
                            report.status().xids().stream()
                                .map(
                                    each ->
                                        List.of(
                                            each.code(),
                                            each.count(),
                                            each.gpuUuid(),
                                            each.lastSeen())))
                        .toList()));
  }

  private List<String> agentTags() {
    return cluster
        .client
        .pods()
        .inNamespace(Chart.NAMESPACE)
        .withLabel(Names.COMPONENT_LABEL, Names.AGENT_COMPONENT)
        .list()
        .getItems()
        .stream()
        .filter(Pods::isReady)
        .map(pod -> pod.getSpec().getContainers().get(0).getImage().replaceFirst(".*:", ""))
        .toList();
  }

  private long exporterGeneration() {
    return cluster
        .client
        .apps()
        .daemonSets()
        .inNamespace(GpuOperatorStandIn.NAMESPACE)
        .list()
        .getItems()
        .get(0)
        .getMetadata()
        .getGeneration();
  }
}
