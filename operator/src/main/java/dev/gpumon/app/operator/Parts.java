package dev.gpumon.app.operator;

import dev.gpumon.api.settings.NodeActions;
import dev.gpumon.app.operator.install.InstallObserver;
import dev.gpumon.app.operator.install.InstallPart;
import dev.gpumon.app.operator.install.InstallPlanner;
import dev.gpumon.base.Build;
import dev.gpumon.base.Timings;
import dev.gpumon.capacity.operator.CapacityPart;
import dev.gpumon.exporter.operator.ExporterPart;
import dev.gpumon.exporter.operator.ExporterStateReader;
import dev.gpumon.fleet.InstalledCrds;
import dev.gpumon.fleet.PodList;
import dev.gpumon.health.operator.ClusterCheckWorker;
import dev.gpumon.health.operator.ClusterChecksPart;
import dev.gpumon.health.operator.CordonTimers;
import dev.gpumon.health.operator.NodeActionsPart;
import dev.gpumon.health.operator.NodeWriteListener;
import dev.gpumon.health.operator.NodeWriteWorker;
import dev.gpumon.health.operator.NodeWriter;
import dev.gpumon.health.operator.cards.CardsPart;
import dev.gpumon.holders.operator.NamespaceReportClient;
import dev.gpumon.holders.operator.TenantsPart;
import dev.gpumon.illegal.operator.NodeEventsWorker;
import dev.gpumon.jobs.operator.JobsPart;
import dev.gpumon.jobs.operator.OwnerEventsWorker;
import dev.gpumon.ledger.operator.LedgerPart;
import dev.gpumon.reconcile.Applier;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.EventRecorder;
import dev.gpumon.reconcile.Part;
import dev.gpumon.reconcile.PlanWriter;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Clock;
import java.util.List;

/**
 * The list of the operator's parts, with the things that they share. A new feature adds its part
 * here, and edits nothing else in this folder.
 *
 * @param nodeActions what the chart has given the operator the rights to do to a Node
 * @param onWrite counts a write to the API server
 * @param onChange asks for a reconcile soon
 * @param onFleetChange asks for a reconcile within a second, for changes that come in large numbers
 */
record Parts(
    KubernetesClient client,
    ChartSettings chart,
    NodeActions nodeActions,
    Clock clock,
    Timings timings,
    EventRecorder events,
    Runnable onWrite,
    Runnable onChange,
    Runnable onFleetChange) {

  /** The status lists the parts' conditions in this order. */
  List<Part> create() {
    var podList = new PodList(client);
    var capacity = new CapacityPart(podList, clock, timings);
    var podCheck = ClusterCheckWorker.pods(podList, clock, timings, onFleetChange);
    var controlPlaneCheck = ClusterCheckWorker.controlPlane(client, clock, timings, onFleetChange);
    var cordonTimers = new CordonTimers(timings.cordonInterval());
    var nodeWrites = nodeWrites(cordonTimers);
    var ledger = LedgerPart.on(client, clock, timings, onWrite);
    var jobs = JobsPart.on(client, clock, timings, onWrite);
    return List.of(
        exporter(),
        install(),
        new FleetPart(),
        new ClusterChecksPart(List.of(podCheck, controlPlaneCheck)),
        podCheck,
        controlPlaneCheck,
        new NodeActionsPart(nodeActions, cordonTimers, nodeWrites, clock),
        nodeWrites,
        CardsPart.on(client, clock, timings, onWrite),
        new NodeEventsWorker(events, clock, timings),
        ledger,
        new TenantsPart(
            new NamespaceReportClient(client, timings, onWrite),
            ledger::months,
            capacity::waits,
            clock,
            timings),
        jobs,
        capacity,
        OwnerEventsWorker.on(client, jobs, events, clock, timings),
        new CrdsPart(() -> InstalledCrds.olderThan(Build.VERSION, client), clock),
        new StaleReportMarker(client, clock, timings, onWrite));
  }

  private Part exporter() {
    var reader = new ExporterStateReader(client, chart.namespace(), timings, onChange);
    return new ExporterPart(reader, planWriter(), chart, clock);
  }

  private Part install() {
    var observer = new InstallObserver(client, chart.namespace(), timings, onChange);
    return new InstallPart(client, observer, new InstallPlanner(chart), planWriter(), clock);
  }

  /** Each part gets its own, since an {@link Applier} is not thread-safe. */
  private PlanWriter planWriter() {
    return new PlanWriter(new Applier(client), events, onWrite);
  }

  private NodeWriteWorker nodeWrites(CordonTimers timers) {
    var listener = new NodeWriteListener(timers, events, onWrite, clock);
    return new NodeWriteWorker(new NodeWriter(client, nodeActions, clock, listener), onFleetChange);
  }
}
