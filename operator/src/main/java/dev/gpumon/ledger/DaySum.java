package dev.gpumon.ledger;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.api.usage.RowLookup;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.kube.Timestamps;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import org.jspecify.annotations.Nullable;

/**
 * Adds up the agents' accounts to one day of the ledger. Each pass of the operator makes a new one
 * and starts from zero, so no pass can count anything twice. Call {@link #add} for each account,
 * and then {@link #finish} once. Not thread-safe.
 */
public final class DaySum {

  /**
   * A stored day names this many workloads, counted once for each model that they ran on. The
   * smallest of the rest are merged into rows named (other).
   */
  public static final int MOST_WORKLOADS = 2000;

  public static final Duration PERIOD = LedgerTime.ACCOUNT_INTERVAL;

  /** Of the 1.5 MiB that etcd takes, this leaves room for the object's metadata. */
  private static final int MAX_STORED_BYTES = 1_300_000;

  private static final int MAX_ROWS_IN_MEMORY = 40_000;
  private static final int MAX_BYTES_IN_MEMORY = 16 << 20;
  private static final Duration MAX_CLOCK_SKEW = Duration.ofMinutes(5);

  /** An agent and the operator learn at slightly different times that a Node has come or gone. */
  private static final long TOLERANCE_SECONDS = 60;

  /**
   * What limits the account of a node that the operator does not know.
   *
   * @param written when the account was stored; none of its hours can be later
   * @param maxSeconds how long the node can have lived on this day; null if no operator has seen it
   */
  public record Limits(Instant written, @Nullable Long maxSeconds) {
    public static final Limits NONE = new Limits(Instant.MAX.minus(MAX_CLOCK_SKEW), null);
  }

  private final LocalDate day;
  private final Instant midnight;
  private final Instant endOfDay;

  /** The present time, or the end of the day if that is earlier. */
  private final Instant until;

  private final Map<String, GpuNode> knownNodes;
  private final RowSums rows = new RowSums();
  private final FleetDay fleet = new FleetDay();
  private Instant earliestCounted;
  private boolean hasFormat1;
  private int foldAtRows = MAX_ROWS_IN_MEMORY;

  /** {@code knownNodes} are by UID. */
  public DaySum(LocalDate day, Instant now, Map<String, GpuNode> knownNodes) {
    this.day = day;
    this.knownNodes = knownNodes;
    midnight = LedgerTime.startOf(day);
    endOfDay = LedgerTime.endOf(day);
    until = TimeSpan.earlier(now, endOfDay);
    earliestCounted = until;
  }

  /** Adds an account that is limited only by the life of its node, if that is known. */
  public boolean add(String nodeUid, int gpus, NodeAccount.Part part) {
    return add(nodeUid, gpus, part, Limits.NONE);
  }

  /**
   * Adds this day's part of an account. It leaves out time that another account of the node covers
   * too, and time that does not fit in the node's life on this day.
   *
   * @return false if more was left out than rounding and small delays explain
   */
  public boolean add(String nodeUid, int gpus, NodeAccount.Part part, Limits limits) {
    var span = new TimeSpan(Instant.parse(part.from()), Instant.parse(part.until()));
    TimeSpan life = lifeOf(nodeUid);
    NodeDay node = fleet.node(nodeUid);
    if (knownNodes.containsKey(nodeUid) || limits.maxSeconds() != null) {
      node.markSeen();
    }

    List<UsageRow> usage = inPool(part.usage(), knownNodes.get(nodeUid));
    hasFormat1 |= part.format2() == null;
    long roomOnNode = node.noteAccount(span, gpus, usage, maxLifeSeconds(life, limits));
    var beforeWrite = new TimeSpan(midnight, limits.written().plus(MAX_CLOCK_SKEW));
    long room = Math.max(0, Math.min(roomOnNode, gpus * life.overlapSeconds(beforeWrite)));
    long excess = Math.max(0, RowSums.capacity(usage) - room);
    long tolerance = gpus * TOLERANCE_SECONDS;

    for (UsageRow row : withoutExcess(usage, excess, tolerance)) {
      node.addCounted(row.capacity());
      rows.add(row);
    }
    earliestCounted = TimeSpan.earlier(earliestCounted, TimeSpan.later(span.from(), life.from()));
    limitMemory();
    return excess <= tolerance;
  }

  /** Rows that were counted by an older agent, or before the node had a pool, get its pool now. */
  private static List<UsageRow> inPool(List<UsageRow> rows, @Nullable GpuNode node) {
    if (node == null || node.pool().isEmpty()) {
      return rows;
    }
    return rows.stream()
        .map(row -> row.pool().isEmpty() ? row.under(row.key().withPool(node.pool())) : row)
        .toList();
  }

  private TimeSpan lifeOf(String nodeUid) {
    GpuNode node = knownNodes.get(nodeUid);
    return node == null
        ? new TimeSpan(midnight, Instant.MAX)
        : new TimeSpan(node.created(), requireNonNullElse(node.gone(), Instant.MAX));
  }

  /** How long the node can have lived on this day so far. */
  private long maxLifeSeconds(TimeSpan life, Limits limits) {
    Instant latest = TimeSpan.earlier(until.plus(MAX_CLOCK_SKEW), endOfDay);
    long seconds = life.overlapSeconds(new TimeSpan(midnight, latest));
    return Math.min(seconds, requireNonNullElse(limits.maxSeconds(), seconds));
  }

  /**
   * Takes {@code excess} GPU seconds from the rows, from each in proportion. A small excess is
   * taken from the largest row alone, so that one second from rounding does not cost every row a
   * second.
   */
  private static List<UsageRow> withoutExcess(List<UsageRow> rows, long excess, long tolerance) {
    if (excess == 0) {
      return rows;
    }
    UsageRow largest = Collections.max(rows, Comparator.comparingLong(UsageRow::capacity));
    if (excess <= Math.min(largest.capacity(), tolerance)) {
      UsageRow reduced = largest.scaled(1 - (double) excess / (double) largest.capacity());
      return rows.stream().map(row -> row.equals(largest) ? reduced : row).toList();
    }
    double factor = 1 - (double) excess / (double) RowSums.capacity(rows);
    return rows.stream().map(row -> row.scaled(factor)).toList();
  }

  private void limitMemory() {
    if (rows.size() > foldAtRows) {
      rows.fold(MAX_ROWS_IN_MEMORY / 4, MAX_BYTES_IN_MEMORY);
      foldAtRows = rows.size() + MAX_ROWS_IN_MEMORY;
    }
  }

  /** The GPU seconds of the accounts that were added so far. */
  public long countedGpuSeconds() {
    return fleet.countedGpuSeconds();
  }

  /**
   * Returns the day as it should be stored.
   *
   * @param stored what the last pass wrote
   * @param continues whether the ledger has the day before
   * @param namespaces those that exist now
   * @param close whether the day closes with this write
   */
  public UsageDay finish(
      @Nullable UsageDay stored,
      boolean continues,
      UsageSettings settings,
      Map<String, NamespaceFacts> namespaces,
      boolean close) {
    var covered = new TimeSpan(coveredFrom(stored, continues), until);
    // Once the day is over, it keeps the teams and prices that it ended with.
    boolean over = until.equals(endOfDay);
    DayTerms terms = DayTerms.of(stored, over, settings, namespaces);
    var dayTeams = new DayTeams(stored, over, settings, namespaces);
    var dayLabels = new DayLabels(stored, over, dayTeams.sharedNamespaces(), namespaces);

    fleet.notePresence(covered, storedPresence(stored), knownNodes.values());
    Shortfall shortfall =
        Shortfall.of(
            stored == null ? List.of() : stored.usage(),
            rows.sorted().stream().map(dayTeams::billed).map(dayLabels::labelled).toList(),
            dayTeams,
            fleet.uncountedGpuSeconds());
    SortedMap<UsageRow.Key, Long> unseen = fleet.unseen(close);
    // Hours that are kept without an account must not count as unseen too.
    shortfall.secondsByModel().forEach((model, seconds) -> deduct(unseen, model, seconds));
    long unseenSeconds = unseen.values().stream().mapToLong(Long::longValue).sum();

    Map<String, String> teamsToStore = dayTeams.toStore(shortfall.rows());
    var withoutRows =
        new UsageDay(
            UsageDay.versionFor(terms.prices()),
            day.toString(),
            Timestamps.format(covered.from()),
            Timestamps.format(covered.until()),
            close,
            terms.currency(),
            terms.prices(),
            /* rows= */ List.of(),
            close ? null : teamsToStore,
            close ? null : fleet.toStore(),
            close ? null : dayTeams.sharedNamespaces(),
            stored == null ? null : shortfall.unseenBeforeLoss(stored, unseenSeconds),
            new UsageDay.Format2(
                terms.cluster(),
                terms.clusterId(),
                isMixed(stored, shortfall),
                stored != null && stored.restored(),
                RowLookup.EMPTY,
                close ? null : dayLabels.toStore(shortfall.rows())));
    // The teams count twice, because the API server lists a map's keys again in managedFields.
    int room = MAX_STORED_BYTES - StoredSize.of(withoutRows) - StoredSize.of(teamsToStore);
    return withoutRows.withUsage(rowsToStore(shortfall.rows(), unseen, terms, room));
  }

  private boolean isMixed(@Nullable UsageDay stored, Shortfall shortfall) {
    boolean keepsStoredRows = !shortfall.secondsByModel().isEmpty();
    return hasFormat1 || (keepsStoredRows && stored != null && !stored.allInFormat2());
  }

  /** A day starts at midnight, except the day on which the ledger began. */
  private Instant coveredFrom(@Nullable UsageDay stored, boolean continues) {
    if (continues) {
      return midnight;
    }
    return TimeSpan.later(
        midnight, stored == null ? earliestCounted : Instant.parse(stored.from()));
  }

  private static List<UsageDay.Presence> storedPresence(@Nullable UsageDay stored) {
    return stored == null ? List.of() : requireNonNullElse(stored.nodes(), List.of());
  }

  /**
   * Takes the seconds from this model's unseen time, and any rest from the other models'. A Node's
   * label may spell a model differently from its driver.
   */
  private static void deduct(SortedMap<UsageRow.Key, Long> unseen, String model, long seconds) {
    long left = seconds;
    Comparator<UsageRow.Key> thisModelFirst =
        Comparator.comparing(key -> !key.model().equals(model));
    for (UsageRow.Key each : unseen.keySet().stream().sorted(thisModelFirst).toList()) {
      long taken = Math.min(left, unseen.getOrDefault(each, 0L));
      unseen.merge(each, -taken, Long::sum);
      left -= taken;
    }
  }

  private static List<UsageRow> rowsToStore(
      List<UsageRow> counted, Map<UsageRow.Key, Long> unseen, DayTerms terms, int maxBytes) {
    var all = new RowSums();
    counted.forEach(all::add);
    unseen.forEach(
        (key, seconds) -> {
          if (seconds > 0) {
            all.add(new RowBuilder(key).unseen(seconds).build());
          }
        });
    all.foldPools(terms.pricedPools());
    all.fold(MOST_WORKLOADS, maxBytes);
    return all.sorted();
  }
}
