package dev.gpumon.jobs.operator;

import dev.gpumon.api.jobreport.JobStatus;
import dev.gpumon.api.nodeusage.PodRecord;
import dev.gpumon.fleet.NamespaceTeam;
import dev.gpumon.fleet.StoredJobReport;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Where {@link JobsPart} finds the agents' records and keeps the reports. {@link JobClient} is the
 * real one. A job's key is its report's namespace and name, joined by a slash.
 */
interface JobStore {
  /** False if a CRD is missing. Throws {@link NotKnownException} while a cache is stale. */
  boolean isServed();

  /** The digests of each account's records. */
  List<List<RecordDigest>> digests();

  List<ReportEntry> reports();

  /** By the namespace's name. */
  Map<String, NamespaceTeam> teams(String teamLabel);

  /** Hands over each record of an account, with its node. */
  void readRecords(String account, BiConsumer<String, PodRecord> each);

  Optional<StoredJobReport> read(String key);

  /** Fails if the report has changed since {@code before} was read. */
  void write(String key, JobStatus status, SourceVersion version, @Nullable StoredJobReport before);

  void delete(String key);
}
