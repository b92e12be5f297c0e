package dev.gpumon.ledger;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;

import dev.gpumon.api.NodeAccount;
import dev.gpumon.api.UsageDay;
import dev.gpumon.api.UsageRow;
import dev.gpumon.api.UsageSettings;
import dev.gpumon.support.Kube;
import dev.gpumon.support.Text;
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
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.LongStream;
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

  private static final int MOST_IN_MEMORY = 40_000;
  private static final int MOST_NODES = 15_000;
  private static final Duration SKEW = Duration.ofMinutes(5);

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
  }

  private final LocalDate day;
  private final Instant midnight;
  private final Instant until;
  private final Map<String, GpuNode> roster;
  private final Rows rows = new Rows();
  private final Map<String, Tab> tabs = new HashMap<>();
  private Instant earliest;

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
   * Time that another account of the node covers too, or that the day has no room for, is left out.
   */
  public void add(String nodeUid, int gpus, NodeAccount.Part part) {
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
    long seconds =
        Math.min(
            Duration.ofDays(1).toSeconds(),
            Duration.between(midnight, until.plus(SKEW)).toSeconds());
    // A clock that was wrong for a moment stretches a span over another's, with no time counted
    // twice.
    long room =
        tab.gpus * (overlaps ? Math.min(seconds, covered(tab.spans)) : seconds) - tab.counted;
    double keep = claimed <= room ? 1 : Math.max(0, (double) room / (double) Math.max(1, claimed));
    for (UsageRow row : part.rows()) {
      UsageRow kept = keep == 1 ? row : scaled(row, keep);
      tab.counted += kept.capacity();
      rows.add(kept);
    }
    earliest =
        Collections.min(
            List.of(
                earliest,
                Collections.max(
                    List.of(
                        span.from(),
                        Optional.ofNullable(roster.get(nodeUid))
                            .map(GpuNode::created)
                            .orElse(Instant.MIN)))));
    if (rows.size() > MOST_IN_MEMORY) {
      rows.fold(MOST_IN_MEMORY / 4);
    }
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

  private static UsageRow scaled(UsageRow row, double keep) {
    long[] parts =
        LongStream.of(
                row.used(),
                row.idle(),
                row.unmeasured(),
                row.unallocated(),
                row.illegal(),
                row.joules())
            .map(part -> (long) ((double) part * keep))
            .toArray();
    return row.key().row(parts[0], parts[1], parts[2], parts[3], 0, parts[4], parts[5]);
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
    Map<String, String> known =
        new HashMap<>(stored == null ? Map.of() : requireNonNullElse(stored.teams(), Map.of()));
    teams.forEach(over ? known::putIfAbsent : known::put);
    Map<String, String> used = new TreeMap<>();
    var all = new Rows();
    for (UsageRow row : rows.sorted()) {
      all.add(
          row.team().isEmpty()
              ? row.under(
                  new UsageRow.Key(
                      used.computeIfAbsent(row.namespace(), name -> known.getOrDefault(name, name)),
                      row.namespace(),
                      row.workload(),
                      row.model()))
              : row);
    }
    notePresence(stored, from);
    for (Tab tab : tabs.values()) {
      long unseen = tab.gpus * (tab.present - (close ? 0 : tab.pending)) - tab.counted;
      if (unseen > 0) {
        all.add(new UsageRow.Key(UsageRow.UNSEEN, "", "", tab.model).row(0, 0, 0, 0, unseen, 0, 0));
      }
    }
    known.forEach(
        (namespace, team) -> {
          if (!team.equals(namespace)) {
            used.put(namespace, team);
          }
        });
    return new UsageDay(
        UsageDay.VERSION,
        day.toString(),
        Kube.timestamp(from),
        Kube.timestamp(until),
        close,
        over && stored != null ? stored.currency() : settings.currency(),
        over && stored != null ? stored.prices() : settings.prices().written(),
        all.fold(MOST_WORKLOADS).sorted(),
        close ? null : used,
        close ? null : presence());
  }

  /**
   * A node was there for as long as the last pass, the operator or its own accounts say, whichever
   * is longest.
   */
  private void notePresence(@Nullable UsageDay stored, Instant from) {
    Map<String, String> models =
        tabs.values().stream()
            .map(tab -> tab.model)
            .distinct()
            .collect(
                toMap(model -> model.replace(' ', '-'), model -> model, (first, second) -> first));
    for (Tab tab : tabs.values()) {
      tab.present =
          new Span(
                  Collections.min(tab.spans, Comparator.comparing(Span::from)).from(),
                  lastCounted(tab, from))
              .secondsWithin(from, until);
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
    if (tab.spans.isEmpty() && gpus > 0) {
      tab.gpus = gpus;
      tab.model = model;
    }
  }

  /** In a day of very many nodes, those with the least unseen time are forgotten first. */
  private List<UsageDay.Presence> presence() {
    Map<String, UsageDay.Presence> alike = new TreeMap<>();
    tabs.entrySet().stream()
        .sorted(
            Comparator.comparingLong(
                each -> each.getValue().counted - each.getValue().gpus * each.getValue().present))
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
