package dev.gpumon.health.operator.cards;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.base.Text;
import dev.gpumon.base.Timings;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.health.cards.CardDigest;
import dev.gpumon.health.cards.RepeatRule;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.Part;
import dev.gpumon.reconcile.PartReport;
import dev.gpumon.reconcile.Result;
import dev.gpumon.reconcile.Snapshot;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;

/**
 * Copies the agents' incidents into GpuCards, decides which cards are repeat offenders, and sets
 * the condition CardHistory. The agents read that decision, and raise the fault.
 */
public final class CardsPart implements Part {

  private static final String CONDITION = "CardHistory";
  private static final long MAX_CHARACTERS = 64L << 20;
  private static final int MAX_WRITES_PER_PASS = 200;
  private static final int MAX_SERIES = 500;

  /** A pass looks at every record, so each adds this to the pause between two passes. */
  private static final Duration PAUSE_PER_RECORD = Duration.ofNanos(500_000);

  private final CardStore store;
  private final long maxCharacters;
  private final InstantSource clock;

  /**
   * An incident stays in its report for as long as it lasts, and is read again only if it changes.
   */
  private final Set<CardChanges.Filed> filed = new HashSet<>();

  private Instant lastPass = Instant.EPOCH;
  private Duration pause = Duration.ZERO;
  private Result<PartReport> lastReport = new Result.Starting<>();

  CardsPart(CardStore store, long maxCharacters, InstantSource clock) {
    this.store = store;
    this.maxCharacters = maxCharacters;
    this.clock = clock;
  }

  public static CardsPart on(
      KubernetesClient client, InstantSource clock, Timings timings, Runnable onWrite) {
    return new CardsPart(CardStore.on(client, timings, onWrite), MAX_CHARACTERS, clock);
  }

  @Override
  public String name() {
    return "cards";
  }

  @Override
  public Schedule schedule() {
    return Schedule.BACKGROUND;
  }

  @Override
  public List<String> conditions() {
    return List.of(CONDITION);
  }

  @Override
  public PartReport run(Snapshot snapshot) {
    if (Timings.hasPassed(pause, lastPass, clock.instant())) {
      lastReport = Result.of(() -> pass(snapshot));
      lastPass = clock.instant();
    }
    return lastReport.get();
  }

  private PartReport pass(Snapshot snapshot) {
    List<CardDigest> cards = store.digests().orElse(null);
    if (cards == null) {
      return PartReport.of(ConditionUpdate.crdMissing(CONDITION, "GpuCard"));
    }
    pause = PAUSE_PER_RECORD.multipliedBy(cards.size());
    var plan = new CardChanges(cards, snapshot, clock.instant());
    ConditionUpdate condition =
        snapshot.resource().suspended()
            ? new ConditionUpdate(
                CONDITION,
                false,
                "Suspended",
                "spec.suspend is set, so new incidents wait in the nodes' reports.")
            : write(planned(plan, snapshot));
    return PartReport.of(condition).withSamples(samples(cards, plan::isHeldInCluster));
  }

  private CardChanges planned(CardChanges plan, Snapshot snapshot) {
    filed.retainAll(plan.fileIncidents(filed));
    plan.fileInspections();
    plan.judge(
        new RepeatRule(
            snapshot.resource().repeatLimit(), RepeatRule.WINDOW, snapshot.resource().cordonOn()));
    plan.endAbandoned(snapshot.nodes().get().stream().map(NodeFacts::name).collect(toSet()));
    plan.prune(maxCharacters);
    return plan;
  }

  /** One record that cannot be written costs no other. */
  private ConditionUpdate write(CardChanges plan) {
    List<String> failures = new ArrayList<>();
    plan.changes.entrySet().stream()
        .limit(MAX_WRITES_PER_PASS)
        .forEach(
            each -> {
              CardChanges.Change change = each.getValue();
              try {
                store.update(each.getKey(), change.uuid, change::applyTo);
                filed.addAll(change.filed);
              } catch (RuntimeException e) {
                failures.add(each.getKey() + " (" + Text.cause(e) + ")");
              }
            });
    return failures.isEmpty()
        ? new ConditionUpdate(
            CONDITION, true, "Recorded", "Incidents are kept in GpuCards. gpumon cards ranks them.")
        : new ConditionUpdate(
            CONDITION,
            false,
            "WriteFailed",
            "Cannot write the GpuCard " + Text.some(failures) + ".");
  }

  private List<PartReport.Sample> samples(List<CardDigest> cards, Predicate<CardDigest> held) {
    long oldest = clock.instant().minus(RepeatRule.WINDOW).getEpochSecond();
    ToLongFunction<CardDigest> recent =
        card -> card.entries().stream().filter(each -> each.start() > oldest).count();
    List<PartReport.Sample> samples =
        new ArrayList<>(
            List.of(
                new PartReport.Sample(
                    Metric.RECENT_INCIDENTS,
                    List.of(),
                    (double) cards.stream().mapToLong(recent).sum())));
    cards.stream()
        .filter(held)
        .sorted(Comparator.comparingLong(recent).reversed().thenComparing(CardDigest::name))
        .limit(MAX_SERIES)
        .forEach(
            card ->
                samples.add(
                    new PartReport.Sample(
                        Metric.REPEAT_OFFENDER,
                        List.of(card.node(), requireNonNullElse(card.uuid(), "")),
                        (double) recent.applyAsLong(card))));
    return samples;
  }
}
