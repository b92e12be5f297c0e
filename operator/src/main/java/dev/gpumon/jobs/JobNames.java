package dev.gpumon.jobs;

import static java.util.stream.Collectors.toMap;

import dev.gpumon.base.Resources;
import dev.gpumon.base.Text;
import dev.gpumon.verdict.Workload;
import java.util.Locale;
import java.util.Map;
import org.apache.commons.lang3.StringUtils;

/**
 * Names a job's report. A job is one run of a workload, or the life of a service. Every agent works
 * out the same name from its own pod, and a workload's name that is used again gives another.
 */
public final class JobNames {
  private static final Map<String, String> RUN_LABELS =
      Resources.table(JobNames.class, "runs.tsv").stream()
          .collect(toMap(row -> row.get(0), row -> row.get(1)));

  private static final int MAX_READABLE_PART = 52;

  private JobNames() {}

  public static String reportOf(Workload workload, Map<String, String> podLabels, String ownerUid) {
    String label = RUN_LABELS.get(workload.kind());
    String run = label == null ? ownerUid : podLabels.getOrDefault(label, "");
    String readable =
        StringUtils.left(
            workload.name().toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9]+", "-"),
            MAX_READABLE_PART);
    return StringUtils.strip(
        StringUtils.strip(readable, "-") + "-" + Text.hash(workload.id() + "/" + run), "-");
  }
}
