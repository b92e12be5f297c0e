package dev.gpumon.fleet;

import dev.gpumon.api.Names;
import dev.gpumon.api.jobreport.GpuJobReport;
import dev.gpumon.api.jobreport.JobStatus;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.base.kube.ApiStream;
import dev.gpumon.base.kube.Metadata;
import dev.gpumon.base.kube.ResourceQuery;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A GpuJobReport as it was read from the API server, for the operator and for commands. */
public record StoredJobReport(Metadata metadata, JobStatus status) {
  /** A label with a hash of the workload's name, which may itself be too long for one. */
  public static final String WORKLOAD_LABEL = Names.GROUP + "/workload";

  /** A label of a job that is over: the day of its end, such as 20261130. */
  public static final String ENDED_LABEL = Names.GROUP + "/ended";

  /** A report without its figures by day, which are most of its size. */
  public record Brief(Metadata metadata, Status status) {
    public record Status(int format, JobStatus.Summary summary) {}
  }

  /** Null stands for all namespaces. */
  public static ResourceQuery<StoredJobReport> in(@Nullable String namespace) {
    return query(namespace, StoredJobReport.class, report -> report);
  }

  public static <R, T> ResourceQuery<T> query(
      @Nullable String namespace, Class<R> type, Function<R, @Nullable T> keep) {
    return ResourceQuery.of(
        "the GpuJobReports", ApiPaths.of(GpuJobReport.class, namespace), type, keep);
  }

  /** The value of {@link #WORKLOAD_LABEL}. It leaves out the kind, as people do. */
  public static String labelFor(String workload) {
    return Text.hash(workload.substring(workload.indexOf('/') + 1));
  }

  /** The value of {@link #ENDED_LABEL}. It is a number, so that a selector can compare it. */
  public static String labelFor(Instant end) {
    return LocalDate.ofInstant(end, ZoneOffset.UTC).format(DateTimeFormatter.BASIC_ISO_DATE);
  }

  /** False too if the server does not answer, or has no such kind. */
  public static boolean exists(KubernetesClient client, String namespace, String name) {
    try {
      return ApiStream.get(
              client,
              ApiPaths.of(GpuJobReport.class, namespace) + "/" + name,
              Metadata.OnlyBasic.class)
          .isPresent();
    } catch (KubernetesClientException e) {
      return false;
    }
  }

  /** Whether this release can add its days up. */
  public boolean isReadable() {
    return status.format() <= JobStatus.FORMAT && !status.days().isEmpty();
  }
}
