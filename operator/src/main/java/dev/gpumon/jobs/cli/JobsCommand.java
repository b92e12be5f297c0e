package dev.gpumon.jobs.cli;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.jobreport.JobPhase;
import dev.gpumon.api.jobreport.JobStatus;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Durations;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.ExitCodes;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.fleet.StoredJobReport;
import dev.gpumon.fleet.cli.NamespaceOption;
import dev.gpumon.fleet.cli.ScopeOptions;
import dev.gpumon.jobs.JobWords;
import dev.gpumon.jobs.Threshold;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code gpumon jobs}: lists the jobs' reports. */
@Command(
    name = "jobs",
    description = {
      "Lists running and finished jobs, those that wasted the most first.",
      "HOURS are the GPU hours that a job held, and WASTED those that it left unused. gpumon job"
          + " explains the NOTES."
    },
    footerHeading = "%nExamples:%n",
    footer = {
      "  gpumon jobs -n research --sort start  the newest first",
      "  gpumon jobs --team vision --since 7d  one team's week"
    })
public final class JobsCommand implements Callable<Integer> {
  private static final int TABLE_ROWS = 40;

  /** The largest or newest comes first. */
  enum Order {
    WASTED,
    HOURS,
    START
  }

  @Mixin ClusterOptions cluster = new ClusterOptions();
  @Mixin NamespaceOption scope = new NamespaceOption();

  @Option(names = "--team", paramLabel = "TEAM", description = "Only this team's jobs.")
  @Nullable String team;

  @Option(
      names = "--since",
      paramLabel = "D",
      description = "Only jobs that ran within this time, such as 7d.")
  @Nullable String since;

  @Option(names = "--running", description = "Only jobs that are not over.")
  boolean running;

  @Option(names = "--sort", paramLabel = "BY", description = "wasted (default), hours or start.")
  Order order = Order.WASTED;

  @Option(
      names = "--limit",
      paramLabel = "N",
      description = "Only the first N; 0 for all (default: 40 in a table, and else all).")
  @Nullable Integer limit;

  @Mixin Output output = new Output(Format.TABLE, Format.WIDE, Format.JSON, Format.CSV);

  @Override
  public Integer call() {
    Instant now = Instant.now();
    Instant earliest = since == null ? Instant.MIN : now.minus(Durations.parse("--since", since));
    boolean table = output.format() == Format.TABLE || output.format() == Format.WIDE;
    int rows = requireNonNullElse(limit, table ? TABLE_ROWS : 0);
    if (rows < 0) {
      throw new BadInputException("--limit: must be at least 0");
    }
    List<JobColumns.Row> all = read(earliest);
    List<JobColumns.Row> shown = rows == 0 ? all : all.stream().limit(rows).toList();
    if (output.format() == Format.JSON) {
      output.printJson(Map.of("jobs", JobColumns.ofJobs(now, /* wide= */ true).toJson(shown)));
    } else if (table && all.isEmpty()) {
      output.println(
          "No job is listed. A job gets a report when it has held a GPU for "
              + JobWords.time(Threshold.SHORTEST_JOB.value())
              + ".");
    } else {
      output.printRows(JobColumns.ofJobs(now, output.format() == Format.WIDE), shown);
    }
    if (table && shown.size() < all.size()) {
      output.println(
          "These are " + shown.size() + " of " + all.size() + " jobs. For all, add --limit 0.");
    }
    return ExitCodes.OK;
  }

  private List<JobColumns.Row> read(Instant earliest) {
    String namespace = scope.namespace();
    ResourceQuery<JobColumns.Row> query =
        StoredJobReport.query(
            namespace,
            StoredJobReport.Brief.class,
            report ->
                isWanted(report.status().summary(), earliest)
                    ? new JobColumns.Row(
                        report.metadata().namespace(),
                        report.metadata().name(),
                        report.status().summary())
                    : null);
    try (KubernetesClient client = cluster.connect()) {
      List<JobColumns.Row> rows = ReportAccess.explained(namespace, () -> query.listCached(client));
      if (rows.isEmpty()) {
        ScopeOptions.requireNamespace(client, namespace);
      }
      return rows.stream()
          .sorted(
              Comparator.comparingDouble(this::size).reversed().thenComparing(JobColumns.Row::name))
          .toList();
    }
  }

  private boolean isWanted(JobStatus.Summary job, Instant earliest) {
    boolean over = JobPhase.of(job.phase()).isOver();
    return (team == null || team.equals(job.team()))
        && (!over || (!running && !job.until().isBefore(earliest)));
  }

  private double size(JobColumns.Row row) {
    return switch (order) {
      case WASTED -> row.job().wastedHours();
      case HOURS -> row.job().gpuHours();
      case START -> (double) row.job().start().getEpochSecond();
    };
  }
}
