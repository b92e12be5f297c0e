package dev.gpumon.ledger.cli;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;

import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.api.settings.Prices;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.ledger.BillingPeriod;
import dev.gpumon.ledger.PricedDay;
import dev.gpumon.ledger.Statement;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one context or one file has of a period. Several may be of the same cluster, and {@link
 * #distinct} joins those, so that a cluster counts once. Not thread-safe.
 */
final class ClusterHours {

  private final BillingPeriod period;
  private final boolean saved;

  /** The contexts and files that it was read from. */
  private final List<String> sources = new ArrayList<>();

  private final List<UsageDay> days = new ArrayList<>();

  /** The UIDs of kube-system that it has had. A cluster that was rebuilt has several. */
  private final Set<String> clusterIds = new HashSet<>();

  /** Other things that no other cluster has: its address, and the UIDs of its days' objects. */
  private final Set<String> marks = new HashSet<>();

  /** A restored day of format 1 can be recognised only by its content. */
  private final Set<Integer> format1Contents = new HashSet<>();

  private String name;

  /** The day that {@link #name} comes from; empty if it comes from no day. */
  private String namedOn = "";

  /** The UID of kube-system on the latest day that names the cluster. */
  private String latestId = "";

  /** The sources of the clusters from whose backups this one was restored. */
  private final List<String> forks = new ArrayList<>();

  private NamespaceStatus.@Nullable Month tenantMonth;
  private boolean readAsTenant;

  /** {@code saved} says whether the source is a file. */
  ClusterHours(String source, boolean saved, BillingPeriod period) {
    this.saved = saved;
    this.period = new BillingPeriod(period.first(), period.last());
    sources.add(source);
    name = source;
  }

  static ClusterHours read(Path file, BillingPeriod period) {
    var hours = new ClusterHours(file.toString(), /* saved= */ true, period);
    LedgerFile.read(
        file,
        new LedgerFile.Reader() {
          @Override
          public void day(UsageDay day, String objectUid) {
            hours.add(day, objectUid);
          }

          @Override
          public void cluster(ClusterName cluster) {
            hours.name(cluster, /* asOf= */ "");
          }
        });
    return hours;
  }

  /** The name of the latest day counts. */
  void name(ClusterName cluster, String asOf) {
    if (!cluster.name().isEmpty() && asOf.compareTo(namedOn) >= 0) {
      name = cluster.name();
      namedOn = asOf;
      latestId = cluster.id().isEmpty() ? latestId : cluster.id();
    }
    if (!cluster.id().isEmpty()) {
      clusterIds.add(cluster.id());
    }
  }

  boolean isIdentified() {
    return !clusterIds.isEmpty() || !marks.isEmpty();
  }

  void mark(String unique) {
    if (!unique.isEmpty()) {
      marks.add(unique);
    }
  }

  /** A day outside the period only helps to identify the cluster. */
  void add(UsageDay day, String objectUid) {
    mark(objectUid);
    ClusterName.of(day).ifPresent(cluster -> name(cluster, day.day()));
    if (day.format2() == null
        && day.rows().stream().anyMatch(row -> row.used() + row.joules() > 0)) {
      format1Contents.add(day.hashCode());
    }
    if (period.contains(LocalDate.parse(day.day()))) {
      days.add(day);
    }
  }

  /** {@code month} is null if the namespace's report has no hours of the period. */
  void setTenantMonth(NamespaceStatus.@Nullable Month month) {
    readAsTenant = true;
    tenantMonth = month;
    if (month != null && month.cluster() != null) {
      name(new ClusterName(month.cluster(), requireNonNullElse(month.clusterId(), "")), namedOn);
    }
  }

  /** Joins those that are of one cluster, and gives each of the others a name of its own. */
  static List<ClusterHours> distinct(List<ClusterHours> all) {
    List<ClusterHours> clusters = new ArrayList<>();
    for (ClusterHours next : all) {
      List<ClusterHours> related = clusters.stream().filter(next::sharesHistory).toList();
      List<ClusterHours> same = related.stream().filter(other -> !next.isForkOf(other)).toList();
      related.stream().filter(next::isForkOf).forEach(next::dropCopies);
      same.forEach(next::join);
      clusters.removeAll(same);
      clusters.add(next);
    }
    for (List<ClusterHours> namesakes :
        clusters.stream().collect(groupingBy(ClusterHours::name)).values()) {
      if (namesakes.size() > 1) {
        namesakes.forEach(each -> each.name += " (" + each.sources.get(0) + ")");
      }
    }
    clusters.sort(Comparator.comparing(ClusterHours::name));
    return clusters;
  }

  /** The keys of all labels that the clusters' days have, sorted. */
  static List<String> labelKeys(List<ClusterHours> clusters) {
    return clusters.stream()
        .flatMap(cluster -> cluster.days.stream())
        .flatMap(day -> day.lookup().labelSets().stream())
        .flatMap(labels -> labels.keySet().stream())
        .distinct()
        .sorted()
        .toList();
  }

  /** Whether both went on from one backup, so that they are two clusters now. */
  private boolean isForkOf(ClusterHours other) {
    if (latestId.isEmpty() || other.latestId.isEmpty() || latestId.equals(other.latestId)) {
      return false;
    }
    Map<String, String> closedBy = closedBy();
    return (!saved && !other.saved)
        || other.closedBy().entrySet().stream()
            .anyMatch(
                day -> !closedBy.getOrDefault(day.getKey(), day.getValue()).equals(day.getValue()));
  }

  /** By date, the id of the cluster that has closed each day. */
  private Map<String, String> closedBy() {
    Map<String, String> ids = new HashMap<>();
    days.stream()
        .filter(UsageDay::closed)
        .forEach(day -> ClusterName.of(day).ifPresent(cluster -> ids.put(day.day(), cluster.id())));
    return ids;
  }

  /** The days that both have stay with the cluster that the backup was made of. */
  private void dropCopies(ClusterHours other) {
    ClusterHours restored = other.clusterIds.contains(latestId) ? other : this;
    ClusterHours original = restored.equals(this) ? other : this;
    restored.days.removeIf(original.days::contains);
    restored.forks.add(original.sources.get(0));
  }

  private boolean sharesHistory(ClusterHours other) {
    boolean sameContent =
        (saved || other.saved) && !Collections.disjoint(format1Contents, other.format1Contents);
    return sameContent
        || !Collections.disjoint(clusterIds, other.clusterIds)
        || !Collections.disjoint(marks, other.marks);
  }

  private void join(ClusterHours other) {
    sources.addAll(0, other.sources);
    clusterIds.addAll(other.clusterIds);
    marks.addAll(other.marks);
    format1Contents.addAll(other.format1Contents);
    days.addAll(other.days);
    name(new ClusterName(other.name, other.latestId), other.namedOn);
    forks.addAll(other.forks);
    readAsTenant &= other.readAsTenant;
  }

  String name() {
    return name;
  }

  boolean hasRowsOf(String namespace) {
    return tenantMonth != null
        || days.stream()
            .flatMap(day -> day.rows().stream())
            .anyMatch(row -> row.namespace().equals(namespace));
  }

  /** Adds the hours to the statements, and returns what is missing. Call it once. */
  List<String> addTo(List<Statement> statements, Prices overrides) {
    if (readAsTenant) {
      NamespaceStatus.Month month = tenantMonth;
      if (month == null) {
        return List.of("The namespace's report has no hours of this month.");
      }
      statements.forEach(statement -> statement.add(name, month, overrides));
      return month.workloads() != null ? month.notes() : withOldReport(month.notes());
    }
    for (UsageDay day : withoutCopies()) {
      if (period.include(day)) {
        var priced = new PricedDay(name, day, overrides);
        List<UsageRow> rows = day.usage();
        statements.forEach(statement -> statement.add(priced, rows));
      }
    }
    List<String> missing = new ArrayList<>(period.notes());
    forks.forEach(
        source ->
            missing.add(
                "It was restored from a backup of "
                    + source
                    + ". Days that both clusters have are counted only for the original cluster,"
                    + " but the backup's last day may be counted twice."));
    return missing;
  }

  private static List<String> withOldReport(List<String> notes) {
    String note =
        "The operator or its CRDs are older than this command, so the report lacks workloads,"
            + " labels and underused hours.";
    return Stream.concat(notes.stream(), Stream.of(note)).toList();
  }

  /** Oldest first. Of two copies of a day, the one that was counted further is kept. */
  private List<UsageDay> withoutCopies() {
    days.sort(
        Comparator.comparing(UsageDay::day)
            .thenComparing(day -> !day.closed())
            .thenComparing(UsageDay::until, Comparator.reverseOrder()));
    List<UsageDay> kept = new ArrayList<>();
    for (UsageDay day : days) {
      if (kept.isEmpty() || !kept.get(kept.size() - 1).day().equals(day.day())) {
        kept.add(day);
      }
    }
    return kept;
  }

  List<String> remarks() {
    List<String> remarks = new ArrayList<>();
    if (sources.size() > 1) {
      remarks.add(String.join(" and ", sources) + " are one cluster, which counts once.");
    }
    if (readAsTenant && tenantMonth != null && tenantMonth.remarks() != null) {
      remarks.addAll(tenantMonth.remarks());
    }
    return remarks;
  }
}
