package dev.gpumon.ledger.operator;

import static dev.gpumon.base.Timings.hasPassed;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.base.Text;
import dev.gpumon.base.Timings;
import dev.gpumon.base.kube.ServerClock;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.ledger.DaySum;
import dev.gpumon.ledger.GpuNode;
import dev.gpumon.ledger.LedgerStore;
import dev.gpumon.ledger.StoredLedger;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.Part;
import dev.gpumon.reconcile.PartReport;
import dev.gpumon.reconcile.Result;
import dev.gpumon.reconcile.Snapshot;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.LocalDate;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the ledger of GPU hours, and sets the condition UsageRecorded. It remembers the GPU nodes,
 * checks from time to time whether anything has changed, and only then has the {@link Bookkeeper}
 * do a pass, which reads every account.
 */
public final class LedgerPart implements Part {
  private static final String CONDITION = "UsageRecorded";

  /** Until a node's last day has closed, its lifetime limits what its accounts may claim. */
  private static final Duration KEEP_GONE_NODES = Duration.ofDays(2);

  /**
   * What the last pass worked from, and what it found.
   *
   * @param accounts the fingerprint of the accounts
   * @param days the stored days; they are listed only while some are over the retention
   */
  private record LastPass(
      Instant at,
      UsageSettings settings,
      int accounts,
      Set<LocalDate> days,
      Bookkeeper.Pass outcome) {}

  private final LedgerStore store;
  private final IntSupplier accountsFingerprint;
  private final Bookkeeper bookkeeper;
  private final NamespaceCache namespaces;
  private final InstantSource clock;
  private final Timings timings;

  /** By UID, the GPU nodes that exist or have gone lately. */
  private final Map<String, GpuNode> knownNodes = new HashMap<>();

  private Instant nodesUpdatedAt = Instant.EPOCH;
  private Instant checkedAt = Instant.EPOCH;
  private @Nullable LastPass lastPass;
  private Result<ConditionUpdate> lastCheck = new Result.Starting<>();
  private volatile @Nullable Map<String, List<NamespaceStatus.Month>> months;

  /** {@code accountsFingerprint} is cheap to ask for, and changes when any account does. */
  LedgerPart(
      LedgerStore store,
      IntSupplier accountsFingerprint,
      Bookkeeper bookkeeper,
      NamespaceCache namespaces,
      InstantSource clock,
      Timings timings) {
    this.store = store;
    this.accountsFingerprint = accountsFingerprint;
    this.bookkeeper = bookkeeper;
    this.namespaces = namespaces;
    this.clock = clock;
    this.timings = timings;
  }

  public static LedgerPart on(
      KubernetesClient client, InstantSource clock, Timings timings, Runnable onWrite) {
    var store = new StoredLedger(client);
    return new LedgerPart(
        store,
        store::accountsFingerprint,
        new Bookkeeper(store, () -> ServerClock.now(client), onWrite),
        NamespaceCache.on(client),
        clock,
        timings);
  }

  @Override
  public String name() {
    return "ledger";
  }

  @Override
  public Schedule schedule() {
    return Schedule.BACKGROUND;
  }

  @Override
  public List<String> conditions() {
    return List.of(CONDITION);
  }

  /**
   * Returns the hours by namespace, or null until the first try has ended. Any thread may call it.
   */
  public @Nullable Map<String, List<NamespaceStatus.Month>> months() {
    return months;
  }

  @Override
  public PartReport run(Snapshot snapshot) {
    try {
      UsageSettings settings = snapshot.resource().usage();
      if (!settings.enabled()) {
        months = Map.of();
        lastPass = null;
        return PartReport.EMPTY;
      }
      if (snapshot.resource().suspended()) {
        return PartReport.of(
            new ConditionUpdate(
                CONDITION,
                false,
                "Suspended",
                "spec.suspend is set. Agents go on counting, and the ledger catches up"
                    + " afterwards."));
      }
      ConditionUpdate condition = checkIfDue(snapshot, settings);
      return PartReport.of(condition)
          .withSamples(lastPass == null ? List.of() : lastPass.outcome().teamSamples());
    } finally {
      // The tenants' reports must not wait for a ledger that fails.
      months = requireNonNullElse(months, Map.of());
    }
  }

  /** Throws for as long as the last check has failed. */
  private ConditionUpdate checkIfDue(Snapshot snapshot, UsageSettings settings) {
    Instant now = clock.instant();
    Fleet fleet = snapshot.fleet().get();
    boolean due = isCheckDue(settings, fleet.nodes().size(), now);
    if (due || hasPassed(timings.slowRetry(), nodesUpdatedAt, now)) {
      updateKnownNodes(snapshot, settings, now);
      // If this fails, the next update or the next pass tries again.
      var unused = Result.of(() -> namespaces.learn(namespacesHoldingGpus(fleet), settings));
    }
    if (due) {
      checkedAt = now;
      lastCheck = Result.of(() -> check(settings, now));
    }
    if (lastCheck instanceof Result.Invalid<ConditionUpdate> invalid) {
      // The error is in something stored and not in the spec, so it must not read InvalidSpec.
      throw new IllegalStateException(invalid.error());
    }
    return lastCheck.get();
  }

  private boolean isCheckDue(UsageSettings settings, int nodes, Instant now) {
    if (!lastCheckSucceeded()) {
      return hasPassed(timings.slowRetry(), checkedAt, now);
    }
    // A small fleet's accounts show in the ledger within moments, and a large one's go in together.
    Duration pause = timings.ledgerPausePerNode().multipliedBy(1L + nodes);
    return hasPassed(Collections.min(List.of(pause, DaySum.PERIOD)), checkedAt, now)
        || lastPass == null
        || isOutdated(lastPass, settings, now);
  }

  private boolean lastCheckSucceeded() {
    return lastCheck
        .known()
        .filter(condition -> !condition.reason().equals(ConditionUpdate.CRD_MISSING))
        .isPresent();
  }

  private static boolean isOutdated(LastPass pass, UsageSettings settings, Instant now) {
    return !settings.equals(pass.settings()) || hasPassed(DaySum.PERIOD, pass.at(), now);
  }

  /** Does a pass if its input has changed, and returns the condition. */
  private ConditionUpdate check(UsageSettings settings, Instant now) {
    try {
      int accounts = accountsFingerprint.getAsInt();
      LastPass last = lastPass;
      // A prune changes no account, so only the list of days shows it.
      boolean overRetention = last != null && last.outcome().retention().needsAPerson();
      Set<LocalDate> days = overRetention ? Set.copyOf(store.index().keySet()) : Set.of();
      if (last != null
          && accounts == last.accounts()
          && days.equals(last.days())
          && !mustRepeat(last, settings, now)) {
        return condition(last.outcome());
      }
      Bookkeeper.Pass outcome = pass(settings, now);
      lastPass =
          new LastPass(
              now,
              settings,
              accounts,
              outcome.retention().needsAPerson() ? days : Set.of(),
              outcome);
      return condition(outcome);
    } catch (KubernetesClientException e) {
      if (e.getCode() != 404) {
        throw e;
      }
      return ConditionUpdate.crdMissing(CONDITION, "GpuUsage or GpuNodeUsage");
    }
  }

  /** Whether a pass is needed although nothing stored has changed. */
  private boolean mustRepeat(LastPass last, UsageSettings settings, Instant now) {
    boolean retryWrites =
        !last.outcome().failures().isEmpty() && hasPassed(timings.slowRetry(), last.at(), now);
    return retryWrites || !lastCheckSucceeded() || isOutdated(last, settings, now);
  }

  private Bookkeeper.Pass pass(UsageSettings settings, Instant now) {
    Bookkeeper.Pass outcome =
        bookkeeper.pass(now, settings, knownNodes, namespaces.forPass(settings));
    if (outcome.failures().isEmpty()) {
      namespaces.stored();
    }
    months = outcome.months();
    knownNodes.values().removeIf(node -> hasPassed(KEEP_GONE_NODES, node.lastSeen(), now));
    return outcome;
  }

  private void updateKnownNodes(Snapshot snapshot, UsageSettings settings, Instant now) {
    nodesUpdatedAt = now;
    knownNodes.replaceAll((uid, node) -> node.missingAt(now));
    Map<String, Fleet.Member> members =
        snapshot.fleet().get().nodes().stream()
            .collect(toMap(Fleet.Member::name, member -> member));
    Map<String, NodeStatus> reports = snapshot.reports().get();
    for (NodeFacts node : snapshot.nodes().get()) {
      Fleet.Member member = members.get(node.name());
      if (member != null) {
        String pool = node.labels().getOrDefault(settings.poolLabel(), "");
        knownNodes.put(
            node.uid(), gpuNode(node, member, reports.get(node.name()), now).inPool(pool));
      }
    }
  }

  /** The count of cards comes from the last report, current or not, and else from the Node. */
  private static GpuNode gpuNode(
      NodeFacts node, Fleet.Member member, @Nullable NodeStatus lastReport, Instant now) {
    int reported = lastReport == null ? 0 : lastReport.gpuCount();
    int gpus = reported > 0 ? Math.min(reported, NodeStatus.MAX_GPUS) : node.gpus();
    String model =
        node.labels()
            .getOrDefault(NodeFacts.PRODUCT, GpuNode.UNKNOWN_MODEL)
            .replaceFirst("-(SHARED|MIG-.*)$", "");
    boolean reporting = member.report() != null && member.report().currentHolders() != null;
    return new GpuNode(node.uid(), model, gpus, node.created(), now, reporting);
  }

  private static Set<String> namespacesHoldingGpus(Fleet fleet) {
    return fleet.nodes().stream()
        .flatMap(node -> Stream.ofNullable(node.report()))
        .flatMap(report -> Stream.ofNullable(report.holders()))
        .flatMap(List::stream)
        .flatMap(holder -> Stream.ofNullable(holder.namespace()))
        .collect(toSet());
  }

  /** The reason is that of the worst problem, and the message names them all. */
  private static ConditionUpdate condition(Bookkeeper.Pass pass) {
    Map<String, String> problems = problems(pass);
    if (problems.isEmpty()) {
      return new ConditionUpdate(
          CONDITION, true, "Recording", "The ledger is kept. gpumon usage reads it.");
    }
    String worst = problems.keySet().iterator().next();
    return new ConditionUpdate(
        CONDITION,
        false,
        worst,
        problems.values().stream().map(Text::sentence).collect(joining(" ")));
  }

  /** Returns the messages by reason, the worst first. */
  private static Map<String, String> problems(Bookkeeper.Pass pass) {
    Map<String, String> problems = new LinkedHashMap<>();
    if (!pass.failures().isEmpty()) {
      List<String> days =
          pass.failures().entrySet().stream()
              .map(day -> day.getKey() + " (" + day.getValue() + ")")
              .toList();
      problems.put(
          "DayNotWritten",
          "These days could not be written, and their accounts are kept: " + Text.some(days) + ".");
    }
    if (!pass.accountsMissing().isEmpty()) {
      problems.put(
          "AccountsMissing",
          "GpuNodeUsages of "
              + Text.some(pass.accountsMissing().stream().map(LocalDate::toString).toList())
              + " are missing. The stored hours stay, but the same number of newer hours may be"
              + " counted as unseen. Restore the GpuNodeUsages if you have them.");
    }
    if (!pass.refused().isEmpty()) {
      problems.put(
          "AccountsRefused",
          "These GpuNodeUsages have impossible figures or dates, or came after their day had"
              + " closed, so some of their hours may be on no bill: "
              + Text.some(pass.refused())
              + ". Check their nodes' clocks. They are kept. Once their days have closed, delete"
              + " them: kubectl delete gpunodeusages -l "
              + StoredLedger.UNCOUNTED);
    }
    if (pass.retention().needsAPerson()) {
      problems.put(
          "OverRetention",
          pass.retention().sentence()
              + " None is deleted until you raise the limit or run: gpumon ledger prune");
    }
    return problems;
  }
}
