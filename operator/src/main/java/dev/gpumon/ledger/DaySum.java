package dev.gpumon.ledger;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;

import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.Kube;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Adds the agents' accounts up to one day of the ledger. It starts from nothing each time, so no
 * pass can count anything twice.
 */
public final class DaySum {

  /**
   * Past this many workloads, counted once for each model that they ran on, the smallest are
   * folded.
   */
  public static final int MOST_WORKLOADS = 2000;

  /** How often an agent hands in its account. */
  public static final Duration PERIOD = Duration.ofMinutes(15);

  /** Of the 1.5 MiB that etcd takes, with room for the object's metadata. */
  private static final int MOST_BYTES = 1_300_000;

  private static final int MOST_IN_MEMORY = 40_000;
  private static final int MOST_BYTES_IN_MEMORY = 16 << 20;
  private static final int MOST_NODES = 15_000;
  private static final Duration SKEW = Duration.ofMinutes(5);

  /** An agent and the operator learn a moment apart that a Node has come or gone. */
  private static final long SLACK_SECONDS = 60;

  /**
   * What is still known of a node that is not in the roster.
   *
   * @param handedIn no hour of the account can be later
   * @param seconds the most that the node can have lived on this day; null if it was never seen
   */
  public record Limits(Instant handedIn, @Nullable Long seconds) {
    public static final Limits NONE = new Limits(Instant.MAX.minus(SKEW), null);
  }

  private record Span(Instant from, Instant until) {

    long secondsWithin(Instant start, Instant end) {
      return Math.max(
          0,
          Math.min(until.getEpochSecond(), end.getEpochSecond())
              - Math.max(from.getEpochSecond(), start.getEpochSecond()));
    }
  }

  /** One node's day. */
  private static final class Tab {
    final List<Span> spans = new ArrayList<>(1);
    String model = GpuNode.UNKNOWN_MODEL;
    int gpus;
    long counted;
    long present;
    long pending;

    /** Whether an operator has seen the Node, and not only its accounts. */
    boolean seen;
  }

  private final LocalDate day;
  private final Instant midnight;
  private final Instant until;
  private final Map<String, GpuNode> roster;
  private final Rows rows = new Rows();
  private final Map<String, Tab> tabs = new HashMap<>();
  private Instant earliest;
  private int foldAt = MOST_IN_MEMORY;

  /** {@code roster} is by UID. */
  public DaySum(LocalDate day, Instant now, Map<String, GpuNode> roster) {
    this.day = day;
    this.roster = roster;
    midnight = start(day);
    until = Collections.min(List.of(now, start(day.plusDays(1))));
    earliest = until;
  }

  public static Instant start(LocalDate day) {
    return day.atStartOfDay(ZoneOffset.UTC).toInstant();
  }

  public static LocalDate dayOf(Instant time) {
    return LocalDate.ofInstant(time, ZoneOffset.UTC);
  }

  /**
   * Time that another account of the node covers too, or that the node's life on this day has no
   * room for, is left out. Returns false if any was.
   */
  public boolean add(String nodeUid, int gpus, NodeAccount.Part part) {
    return add(nodeUid, gpus, part, Limits.NONE);
  }

  public boolean add(String nodeUid, int gpus, NodeAccount.Part part, Limits limits) {
    var span = new Span(Instant.parse(part.from()), Instant.parse(part.until()));
    long claimed = part.rows().stream().mapToLong(UsageRow::capacity).sum();
    Tab tab = tab(Text.hash(nodeUid));
    tab.gpus = Math.max(tab.gpus, gpus);
    part.rows().stream()
        .max(Comparator.comparingLong(UsageRow::capacity))
        .ifPresent(row -> tab.model = row.model().intern());
    boolean overlaps =
        tab.spans.stream().anyMatch(other -> other.secondsWithin(span.from(), span.until()) > 0);
    tab.spans.add(span);
    GpuNode node = roster.get(nodeUid);
    Span life =
        node == null
            ? new Span(midnight, Instant.MAX)
            : new Span(node.created(), node.gone() == null ? Instant.MAX : node.gone());
    long seconds =
        life.secondsWithin(
            midnight, Collections.min(List.of(until.plus(SKEW), start(day.plusDays(1)))));
    seconds = Math.min(seconds, requireNonNullElse(limits.seconds(), seconds));
    tab.seen |= node != null || limits.seconds() != null;
    // A clock that was wrong for a moment stretches a span over another's, with no time counted
    // twice.
    long room =
        tab.gpus * (overlaps ? Math.min(seconds, covered(tab.spans)) : seconds) - tab.counted;
    room = Math.min(room, gpus * life.secondsWithin(midnight, limits.handedIn().plus(SKEW)));
    long excess = Math.max(0, claimed - Math.max(0, room));
    // Rounding leaves a second too many, which must not cost every row one.
    UsageRow largest =
        part.rows().stream()
            .max(Comparator.comparingLong(UsageRow::capacity))
            .filter(row -> excess <= Math.min(row.capacity(), gpus * SLACK_SECONDS))
            .orElse(null);
    for (UsageRow row : part.rows()) {
      UsageRow kept = row;
      if (excess > 0 && (largest == null || row.equals(largest))) {
        kept =
            row.scaled(1 - (double) excess / (double) (largest == null ? claimed : row.capacity()));
      }
      tab.counted += kept.capacity();
      rows.add(kept);
    }
    earliest =
        Collections.min(List.of(earliest, Collections.max(List.of(span.from(), life.from()))));
    if (rows.size() > foldAt) {
      foldAt = MOST_IN_MEMORY + rows.fold(MOST_IN_MEMORY / 4, MOST_BYTES_IN_MEMORY).size();
    }
    return excess <= gpus * SLACK_SECONDS;
  }

  /** The GPU seconds of the accounts so far. */
  public long counted() {
    return tabs.values().stream().mapToLong(tab -> tab.counted).sum();
  }

  /** The seconds that lie in any of them. */
  private static long covered(List<Span> spans) {
    long seconds = 0;
    Instant reached = Instant.MIN;
    for (Span span : spans.stream().sorted(Comparator.comparing(Span::from)).toList()) {
      seconds += span.secondsWithin(reached, Instant.MAX);
      reached = Collections.max(List.of(reached, span.until()));
    }
    return seconds;
  }

  private Tab tab(String key) {
    return tabs.computeIfAbsent(key, unused -> new Tab());
  }

  /**
   * The day as it should be stored.
   *
   * @param stored what the last pass wrote
   * @param continues whether the ledger has the day before
   * @param teams of the namespaces that exist now
   */
  public UsageDay finish(
      @Nullable UsageDay stored,
      boolean continues,
      UsageSettings settings,
      Map<String, String> teams,
      boolean close) {
    Instant from =
        continues
            ? midnight
            : Collections.max(
                List.of(midnight, stored == null ? earliest : Instant.parse(stored.from())));
    boolean over = until.equals(start(day.plusDays(1)));
    // Once the day is over, its teams and prices are those that it ended with.
    var payers = new DayTeams(stored, over, settings, teams);
    notePresence(stored, from);
    Map<String, Long> unseen = new TreeMap<>();
    long uncounted = 0;
    for (Tab tab : tabs.values()) {
      uncounted += Math.max(0, tab.gpus * tab.present - tab.counted);
      unseen.merge(
          tab.model,
          Math.max(0, tab.gpus * (tab.present - (close ? 0 : tab.pending)) - tab.counted),
          Long::sum);
    }
    Shortfall kept =
        Shortfall.of(
            stored == null ? List.of() : stored.rows(),
            rows.sorted().stream().map(payers::billed).toList(),
            payers,
            uncounted);
    kept.seconds().forEach((model, seconds) -> deduct(unseen, model, seconds));

    var all = new Rows();
    kept.rows().forEach(all::add);
    unseen.forEach(
        (model, seconds) -> {
          if (seconds > 0) {
            all.add(
                new UsageRow.Key(UsageRow.UNSEEN, "", "", model).row(0, 0, 0, 0, seconds, 0, 0));
          }
        });
    Map<String, String> remembered = payers.toStore(kept.rows());
    var frame =
        new UsageDay(
            UsageDay.VERSION,
            day.toString(),
            Kube.timestamp(from),
            Kube.timestamp(until),
            close,
            over && stored != null ? stored.currency() : settings.currency(),
            over && stored != null ? stored.prices() : settings.prices().written(),
            List.of(),
            close ? null : remembered,
            close ? null : presence(),
            close ? null : payers.sharedNamespaces(),
            stored == null
                ? null
                : kept.unseenBeforeLoss(
                    stored, unseen.values().stream().mapToLong(Long::longValue).sum()));
    // The API server lists a map's keys once more, in managedFields.
    int room = MOST_BYTES - StoredSize.of(frame) - StoredSize.of(remembered);
    return frame.withRows(all.fold(MOST_WORKLOADS, room).sorted());
  }

  /** From that model's time first. A node's label may spell its model otherwise than its driver. */
  private static void deduct(Map<String, Long> unseen, String model, long seconds) {
    long left = seconds;
    for (String each : Stream.concat(Stream.of(model), unseen.keySet().stream()).toList()) {
      long taken = Math.min(left, unseen.getOrDefault(each, 0L));
      unseen.merge(each, -taken, Long::sum);
      left -= taken;
    }
  }

  /**
   * A node was there for as long as the last pass or the operator says, or as its agent has
   * counted, whichever is longest. An account's dates are no measure: its clock may have been set
   * meanwhile.
   */
  private void notePresence(@Nullable UsageDay stored, Instant from) {
    Map<String, String> models =
        tabs.values().stream()
            .map(tab -> tab.model)
            .distinct()
            .collect(
                toMap(model -> model.replace(' ', '-'), model -> model, (first, second) -> first));
    for (Tab tab : tabs.values()) {
      tab.present = Math.min(tab.counted / tab.gpus, Duration.between(from, until).toSeconds());
    }
    for (UsageDay.Presence alike :
        stored == null
            ? List.<UsageDay.Presence>of()
            : requireNonNullElse(stored.nodes(), List.<UsageDay.Presence>of())) {
      alike
          .seconds()
          .forEach(
              (key, seconds) ->
                  note(
                      tab(key),
                      alike.model(),
                      alike.gpus(),
                      Math.min(seconds, Duration.between(from, until).toSeconds())));
    }
    for (GpuNode node : roster.values()) {
      long present = new Span(node.created(), node.lastSeen()).secondsWithin(from, until);
      if (present > 0) {
        Tab tab = tab(Text.hash(node.uid()));
        note(tab, models.getOrDefault(node.model(), node.model()), node.gpus(), present);
        tab.pending =
            node.reporting()
                ? new Span(
                        Collections.max(
                            List.of(lastCounted(tab, from), node.lastSeen().minus(PERIOD))),
                        node.lastSeen())
                    .secondsWithin(from, until)
                : 0;
      }
    }
  }

  private static Instant lastCounted(Tab tab, Instant otherwise) {
    return tab.spans.stream().map(Span::until).max(Comparator.naturalOrder()).orElse(otherwise);
  }

  /** The node's own agent knows its cards best. */
  private static void note(Tab tab, String model, int gpus, long seconds) {
    tab.present = Math.max(tab.present, seconds);
    tab.seen = true;
    if (tab.spans.isEmpty() && gpus > 0) {
      tab.gpus = gpus;
      tab.model = model;
    }
  }

  /** In a day of very many nodes, those with the least unseen time are forgotten first. */
  private List<UsageDay.Presence> presence() {
    Map<String, UsageDay.Presence> alike = new TreeMap<>();
    tabs.entrySet().stream()
        .filter(each -> each.getValue().seen)
        .sorted(
            Comparator.comparingLong(
                (Map.Entry<String, Tab> each) ->
                    each.getValue().counted - each.getValue().gpus * each.getValue().present))
        .limit(MOST_NODES)
        .forEach(
            each -> {
              Tab tab = each.getValue();
              alike
                  .computeIfAbsent(
                      tab.gpus + " " + tab.model,
                      unused -> new UsageDay.Presence(tab.model, tab.gpus, new TreeMap<>()))
                  .seconds()
                  .put(each.getKey(), tab.present);
            });
    return List.copyOf(alike.values());
  }
}
