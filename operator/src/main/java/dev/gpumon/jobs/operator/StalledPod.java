package dev.gpumon.jobs.operator;

import static java.util.Objects.requireNonNull;

import java.time.Instant;
import java.util.Comparator;
import java.util.stream.Stream;

/** A pod of a job that is busy but not working. {@code job} is the name of the job's report. */
record StalledPod(String namespace, String job, String name, String uid, Instant since) {
  /** A job of hundreds of pods needs no Event on each. */
  private static final int MAX_PER_JOB = 8;

  static Stream<StalledPod> of(JobSources job, HeldPods pods) {
    return job.stalledPods(pods).stream()
        .sorted(
            Comparator.comparing((RecordDigest.OpenPod pod) -> pod.name().length())
                .thenComparing(RecordDigest.OpenPod::name))
        .limit(MAX_PER_JOB)
        .map(
            pod ->
                new StalledPod(
                    JobSources.namespaceOf(job.key()),
                    JobSources.nameOf(job.key()),
                    pod.name(),
                    pod.uid(),
                    requireNonNull(pod.stalledSince())));
  }
}
