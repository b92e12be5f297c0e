package dev.gpumon.ledger.operator;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.base.Text;
import dev.gpumon.base.Timings;
import dev.gpumon.base.kube.ApiStream;
import dev.gpumon.base.kube.Fields;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.ledger.DaySum;
import dev.gpumon.ledger.GpuNode;
import dev.gpumon.ledger.StoredLedger;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.Follower;
import dev.gpumon.reconcile.Result;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the list of GPU nodes that the ledger needs, and runs the {@link Bookkeeper} when there is
 * something to add. For one thread.
 */
public final class LedgerPart {

  public static final String CONDITION = "UsageRecorded";

  /** Until a node's last day has closed, its life limits what its accounts may claim. */
  private static final Duration REMEMBERED = Duration.ofDays(2);

  private static final String NOT_WRITTEN = "DayNotWritten";
  private static final String OVER_RETENTION = "OverRetention";

  private final KubernetesClient client;
  private final Clock clock;
  private final Timings timings;
  private final StoredLedger store;
  private final Bookkeeper bookkeeper;
  private final Map<String, GpuNode> roster = new HashMap<>();
  private final Teams teams = new Teams(this::listTeams);
  private Instant lastLook = Instant.EPOCH;
  private Instant lastPass = Instant.EPOCH;
  private Instant lastRoll = Instant.EPOCH;
  private @Nullable UsageSettings passedWith;
  private int fingerprint;
  private Result<ConditionUpdate> outcome = new Result.Starting<>();
  private volatile @Nullable Map<String, List<NamespaceStatus.Month>> months;

  public LedgerPart(KubernetesClient client, Clock clock, Timings timings, Runnable onWrite) {
    this.client = client;
    this.clock = clock;
    this.timings = timings;
    store = new StoredLedger(client);
    bookkeeper = new Bookkeeper(store, () -> Kube.serverTime(client), onWrite);
  }

  /** By namespace; null until the first try has ended. For any thread. */
  public @Nullable Map<String, List<NamespaceStatus.Month>> months() {
    return months;
  }

  public List<ConditionUpdate> run(Follower.Input input) {
    try {
      UsageSettings settings = input.resource().usage();
      if (!settings.enabled()) {
        months = Map.of();
        passedWith = null;
        return List.of();
      }
      return List.of(
          input.resource().suspended()
              ? new ConditionUpdate(
                  CONDITION,
                  false,
                  "Suspended",
                  "spec.suspend is set. Agents go on counting, and the ledger catches up"
                      + " afterwards.")
              : keep(input, settings));
    } finally {
      months = requireNonNullElse(months, Map.of());
    }
  }

  private ConditionUpdate keep(Follower.Input input, UsageSettings settings) {
    Instant now = clock.instant();
    boolean sound =
        outcome
            .known()
            .filter(finding -> !finding.reason().equals(ConditionUpdate.CRD_MISSING))
            .isPresent();
    Duration pause =
        sound
            ? Collections.min(
                List.of(
                    DaySum.PERIOD,
                    timings.ledgerPausePerNode().multipliedBy(1L + input.fleet().nodes().size())))
            : timings.slowRetry();
    boolean look =
        isPast(lastLook, pause, now)
            || (sound && (!settings.equals(passedWith) || isPast(lastPass, DaySum.PERIOD, now)));
    if (look || isPast(lastRoll, timings.slowRetry(), now)) {
      callTheRoll(input, now);
      // The next roll, or the next pass, tries again.
      var unused = Result.of(() -> teams.learn(holdingNamespaces(input), settings.teamLabel()));
    }
    if (look) {
      lastLook = now;
      outcome = Result.of(() -> look(settings, now, sound));
    }
    return outcome
        .known()
        .orElseThrow(
            () ->
                new IllegalStateException(
                    outcome instanceof Result.Failed<ConditionUpdate> failed
                        ? failed.cause()
                        : outcome.excuse(CONDITION).message()));
  }

  /** Also once the clock has been set back. */
  private static boolean isPast(Instant start, Duration time, Instant now) {
    return Duration.between(start, now).abs().compareTo(time) >= 0;
  }

  private void callTheRoll(Follower.Input input, Instant now) {
    lastRoll = now;
    roster.replaceAll((uid, node) -> node.missingAt(now));
    Map<String, Fleet.Member> members =
        input.fleet().nodes().stream().collect(toMap(Fleet.Member::name, member -> member));
    Map<String, NodeStatus> reports = input.census().statuses();
    for (NodeFacts node : input.census().nodes()) {
      Fleet.Member member = members.get(node.name());
      if (member != null) {
        int reported =
            Optional.ofNullable(reports.get(node.name())).map(NodeStatus::gpuCount).orElse(0);
        String model =
            node.labels()
                .getOrDefault(NodeFacts.PRODUCT, GpuNode.UNKNOWN_MODEL)
                .replaceFirst("-(SHARED|MIG-.*)$", "");
        roster.put(
            node.uid(),
            new GpuNode(
                node.uid(),
                model,
                reported > 0 ? Math.min(reported, NodeStatus.MAX_GPUS) : node.gpus(),
                node.created(),
                now,
                member.report() != null && member.report().currentHolders() != null));
      }
    }
  }

  private static Set<String> holdingNamespaces(Follower.Input input) {
    return input.fleet().nodes().stream()
        .flatMap(node -> Stream.ofNullable(node.report()))
        .flatMap(report -> Stream.ofNullable(report.holders()))
        .flatMap(List::stream)
        .flatMap(holder -> Stream.ofNullable(holder.namespace()))
        .collect(toSet());
  }

  private ConditionUpdate look(UsageSettings settings, Instant now, boolean sound) {
    try {
      int accounts = store.accountsFingerprint();
      // A failed write is tried again, and a prune changes no account.
      if (sound
          && !Set.of(NOT_WRITTEN, OVER_RETENTION).contains(outcome.known().orElseThrow().reason())
          && accounts == fingerprint
          && settings.equals(passedWith)
          && !isPast(lastPass, DaySum.PERIOD, now)) {
        return outcome.known().orElseThrow();
      }
      Bookkeeper.Pass pass =
          bookkeeper.pass(now, settings, roster, teams.forPass(settings.teamLabel()));
      if (pass.failures().isEmpty()) {
        teams.stored();
      }
      fingerprint = accounts;
      passedWith = settings;
      lastPass = now;
      months = pass.months();
      roster.values().removeIf(node -> isPast(node.lastSeen(), REMEMBERED, now));
      return finding(pass);
    } catch (KubernetesClientException e) {
      if (e.getCode() != 404) {
        throw e;
      }
      return ConditionUpdate.crdMissing(CONDITION, "GpuUsage or GpuNodeUsage");
    }
  }

  /** The reason is the worst problem's, and the message names them all. */
  private static ConditionUpdate finding(Bookkeeper.Pass pass) {
    Map<String, String> problems = new LinkedHashMap<>();
    if (!pass.failures().isEmpty()) {
      problems.put(
          NOT_WRITTEN,
          "These days could not be written, and their accounts are kept: "
              + Text.some(
                  pass.failures().entrySet().stream()
                      .map(each -> each.getKey() + " (" + each.getValue() + ")")
                      .toList())
              + ".");
    }
    if (!pass.accountsMissing().isEmpty()) {
      problems.put(
          "AccountsMissing",
          "GpuNodeUsages of "
              + Text.some(pass.accountsMissing().stream().map(LocalDate::toString).toList())
              + " are missing. The stored hours stay, but as many newer ones may count as unseen."
              + " Restore the GpuNodeUsages if you have them.");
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
          OVER_RETENTION,
          pass.retention().sentence()
              + " None is deleted until you raise the limit or run: gpumon ledger prune");
    }
    return problems.isEmpty()
        ? new ConditionUpdate(
            CONDITION, true, "Recording", "The ledger is kept. gpumon usage reads it.")
        : new ConditionUpdate(
            CONDITION,
            false,
            problems.keySet().iterator().next(),
            problems.values().stream().map(Text::sentence).collect(Collectors.joining(" ")));
  }

  private Map<String, String> listTeams(String label) {
    Map<String, String> found = new HashMap<>();
    ApiStream.listMetadata(
        client,
        "/api/v1/namespaces",
        Fields.of("metadata/labels"),
        namespace -> {
          String name = namespace.at("/metadata/name").asText();
          String team = namespace.at("/metadata/labels").path(label).asText();
          found.put(name, team.isEmpty() ? name : team);
        });
    return found;
  }
}
