package dev.gpumon.jobs.operator;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * What the operator keeps in memory of a job's report, stored or yet to be made.
 *
 * @param key its namespace and name
 * @param bytes about how much room it takes, with its metadata
 * @param version null if it is not stored
 */
record ReportEntry(
    String key, boolean over, Instant until, int bytes, @Nullable SourceVersion version) {
  String namespace() {
    return JobSources.namespaceOf(key);
  }
}
