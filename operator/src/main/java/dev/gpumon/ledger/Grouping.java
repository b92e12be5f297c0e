package dev.gpumon.ledger;

import dev.gpumon.api.monitoring.GpuMonitoringSpec;
import dev.gpumon.api.settings.SpecChecks;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.ledger.Statement.State;
import java.time.LocalDate;
import java.time.YearMonth;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;

/**
 * One thing that the lines of a {@link Statement} are grouped by.
 *
 * @param label the label's key; empty unless it is by label
 */
public record Grouping(By by, String label) {

  /** The name of a line whose hours have no pool, or lack the label. */
  public static final String NONE = "(none)";

  private static final String LABEL_PREFIX = "label:";

  public enum By {
    TEAM,
    NAMESPACE,
    WORKLOAD,
    MODEL,
    POOL,
    CLUSTER,
    DAY,
    WEEK,
    MONTH,
    LABEL
  }

  public static List<Grouping> of(By... all) {
    return Stream.of(all).map(by -> new Grouping(by, "")).toList();
  }

  public static Grouping byLabel(String key) {
    return new Grouping(By.LABEL, key);
  }

  /** Reads one word of {@code --by}. */
  public static Grouping parse(String text) {
    if (StringUtils.left(text, LABEL_PREFIX.length()).equalsIgnoreCase(LABEL_PREFIX)) {
      return byLabel(
          SpecChecks.matching(
              "--by label",
              text.substring(LABEL_PREFIX.length()),
              GpuMonitoringSpec.LABEL_KEY,
              "a valid label key"));
    }
    return of(By.values()).stream()
        .filter(each -> each.by != By.LABEL && each.id().equalsIgnoreCase(text))
        .findFirst()
        .orElseThrow(
            () ->
                new BadInputException(
                    "--by: '"
                        + text
                        + "' is none of team, namespace, workload, model, pool, cluster, day, week,"
                        + " month and label:KEY. For a label, write it like label:project"));
  }

  /** As {@code --by} has it, which is also its field in CSV and JSON. */
  public String id() {
    return by == By.LABEL ? LABEL_PREFIX + label : by.name().toLowerCase(Locale.ROOT);
  }

  /** For a heading. A label goes without its prefix. */
  public String title() {
    return by == By.LABEL ? label.replaceFirst(".*/", "") : id();
  }

  public boolean isTime() {
    return by == By.DAY || by == By.WEEK || by == By.MONTH;
  }

  /** Whether its names show that a line is no team's, as (unseen) does. */
  public boolean namesOwner() {
    return Set.of(By.TEAM, By.NAMESPACE, By.WORKLOAD, By.LABEL).contains(by);
  }

  String nameOf(UsageRow row, String cluster, LocalDate day) {
    return switch (by) {
      case TEAM -> row.team();
      case NAMESPACE -> StringUtils.defaultIfEmpty(row.namespace(), row.team());
      case WORKLOAD -> workloadName(row);
      case MODEL -> row.model();
      case POOL -> StringUtils.defaultIfEmpty(row.pool(), NONE);
      case CLUSTER -> cluster;
      case DAY -> day.toString();
      case WEEK -> weekOf(day);
      case MONTH -> YearMonth.from(day).toString();
      case LABEL -> labelValue(row);
    };
  }

  private String labelValue(UsageRow row) {
    return State.of(row) == State.ALLOCATED
        ? row.key().labels().getOrDefault(label, NONE)
        : row.team();
  }

  /** An ISO week, which starts on Monday, such as 2026-W45. */
  private static String weekOf(LocalDate day) {
    return StringUtils.substringBeforeLast(DateTimeFormatter.ISO_WEEK_DATE.format(day), "-");
  }

  private static String workloadName(UsageRow row) {
    if (row.workload().isEmpty()) {
      return row.team();
    }
    return row.namespace().isEmpty() ? row.workload() : row.namespace() + "/" + row.workload();
  }
}
