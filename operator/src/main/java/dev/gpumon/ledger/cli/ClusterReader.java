package dev.gpumon.ledger.cli;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.fleet.StoredNamespaceReport;
import dev.gpumon.fleet.cli.ReadScope;
import dev.gpumon.fleet.cli.ScopeOptions;
import dev.gpumon.ledger.BillingPeriod;
import dev.gpumon.ledger.StoredLedger;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.LocalDate;
import java.time.YearMonth;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads a period from a running cluster for {@code gpumon usage}: from the ledger, or for a tenant
 * from its namespace's report.
 *
 * @param alone whether this is the only cluster that is read, so that the namespace must exist in
 *     it
 * @param tenantMayAsk whether a namespace's report can answer the question
 */
record ClusterReader(
    BillingPeriod period,
    @Nullable String namespace,
    boolean alone,
    boolean tenantMayAsk,
    LocalDate today) {

  /** {@code source} names the cluster in notes. */
  ClusterHours read(KubernetesClient client, String source) {
    var hours = new ClusterHours(source, /* saved= */ false, period);
    boolean mayReadLedger = tryReadLedger(client, hours);
    ClusterName name = ClusterName.read(client, today);
    // A name from spec.usage.cluster is the latest. A UID or an address counts only if no day of
    // the period names the cluster.
    boolean chosen = !name.id().isEmpty() && !name.name().equals(name.id());
    hours.name(name, chosen ? today.toString() : "");
    if (!mayReadLedger) {
      hours.setTenantMonth(readAsTenant(client));
    }
    if (!hours.isIdentified()) {
      // A proxy may serve several clusters at one address, so the address is the last resort.
      hours.mark(client.getMasterUrl().toString());
    }
    if (alone && namespace != null && !hours.hasRowsOf(namespace)) {
      ScopeOptions.requireNamespace(client, namespace);
    }
    return hours;
  }

  /** Returns false if the user may not read the ledger, but has named a namespace. */
  private boolean tryReadLedger(KubernetesClient client, ClusterHours hours) {
    try {
      new StoredLedger(client)
          .read(period.dates(), object -> hours.add(object.toDay(), object.metadata().uid()));
      return true;
    } catch (KubernetesClientException e) {
      if (e.getCode() == 404) {
        throw new IllegalStateException(
            "this cluster has no ledger: the CRD GpuUsage is missing; see docs/tasks/install.md");
      }
      if (e.getCode() != 403) {
        throw e;
      }
      if (namespace == null) {
        throw ReadScope.needsNamespace(e, "gpumon-usage");
      }
      return false;
    }
  }

  private NamespaceStatus.@Nullable Month readAsTenant(KubernetesClient client) {
    YearMonth wanted = YearMonth.from(period.first());
    YearMonth thisMonth = YearMonth.from(today);
    if (!tenantMayAsk || !(wanted.equals(thisMonth) || wanted.equals(thisMonth.minusMonths(1)))) {
      throw new IllegalStateException(
          "a namespace's report has only this month and last month, as whole months, and no figures"
              + " for the fleet; for more, you need the ClusterRole gpumon-usage");
    }
    return StoredNamespaceReport.read(client, requireNonNull(namespace))
        .map(NamespaceStatus::usage)
        .orElse(List.of())
        .stream()
        .filter(month -> month.month().equals(wanted.toString()))
        .findFirst()
        .orElse(null);
  }
}
