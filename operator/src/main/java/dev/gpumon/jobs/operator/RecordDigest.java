package dev.gpumon.jobs.operator;

import dev.gpumon.api.jobreport.JobIncident;
import dev.gpumon.api.nodeusage.PodRecord;
import java.time.Instant;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The little that the operator keeps in memory of a {@link PodRecord}: enough to tell which reports
 * are out of date, and which accounts to read for them. A large cluster has over 100,000 of these.
 * Times are in seconds from 1970.
 *
 * @param job the namespace and name of the job's report
 * @param hash changes when the record does
 * @param news changes when something happens that should be in the report at once
 * @param hit whether an XID or a fault hit the pod
 * @param open null once the pod has ended
 */
record RecordDigest(
    String job,
    String account,
    long scheduled,
    long until,
    int day,
    int hash,
    int news,
    boolean hit,
    @Nullable OpenPod open) {

  /**
   * A pod that had not ended when its record was written.
   *
   * @param listed whether its node's report lists it as a holder, which it does not while its GPUs
   *     are only reserved
   */
  record OpenPod(String uid, String name, boolean listed, @Nullable Instant stalledSince) {}

  static RecordDigest of(String account, PodRecord record) {
    boolean onlyReserved =
        !record.gpus().isEmpty() && record.gpus().stream().allMatch(gpu -> gpu.recent() == null);
    return new RecordDigest(
        record.pod().jobKey(),
        account,
        record.scheduled().getEpochSecond(),
        record.until().getEpochSecond(),
        (int) record.day().toEpochDay(),
        record.hashCode(),
        record.incidents().isEmpty() && record.stalledSince() == null
            ? 0
            : Objects.hash(record.incidents(), record.stalledSince()),
        record.incidents().stream().anyMatch(JobIncident::ofGpu),
        record.exit() != null
            ? null
            : new OpenPod(
                record.pod().uid().intern(),
                record.pod().name().intern(),
                !onlyReserved,
                record.stalledSince()));
  }
}
