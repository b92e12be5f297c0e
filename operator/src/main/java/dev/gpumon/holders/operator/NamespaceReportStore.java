package dev.gpumon.holders.operator;

import dev.gpumon.api.Names;
import dev.gpumon.api.namespacereport.GpuNamespaceReport;
import dev.gpumon.base.kube.NotKnownException;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Where the {@link TenantsPart} keeps the GpuNamespaceReports. {@link NamespaceReportClient} is the
 * real one.
 */
interface NamespaceReportStore {
  /**
   * The annotation that holds a hash of the report that we wanted, so that only a change is
   * written.
   */
  String HASH = Names.GROUP + "/desired-hash";

  /**
   * False if the CRD is missing. Throws {@link NotKnownException} while the reports cannot be read.
   */
  boolean isServed();

  /** Returns the namespaces that have a report. */
  List<String> namespaces();

  /** Returns the namespaces whose stored report has changed or gone since the last call. */
  Set<String> takeChanged();

  /** Returns the {@link #HASH} of the namespace's report, or empty if it has no report. */
  Optional<String> storedHash(String namespace);

  /** Throws {@link KubernetesClientException}, as does {@link #delete}. */
  void write(GpuNamespaceReport report);

  void delete(String namespace);
}
