package dev.gpumon.e2e.demo;

import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.e2e.harness.Wait;
import dev.gpumon.ledger.DaySum;
import dev.gpumon.ledger.GpuNode;
import dev.gpumon.ledger.LedgerStore;
import dev.gpumon.ledger.LedgerTime;
import dev.gpumon.ledger.NamespaceFacts;
import dev.gpumon.ledger.StoredLedger;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.LocalDate;
import java.util.HashMap;
import java.util.Map;

/**
 * Puts the made-up nodes' past into the ledger. The operator takes hours to close a day, so the
 * days are closed here, with its own arithmetic.
 */
final class DemoLedger {
  private final StoredLedger store;
  private final Schedule schedule;
  private final UsageSettings settings;
  private final Map<String, NamespaceFacts> namespaces;
  private final Map<String, GpuNode> nodes = new HashMap<>();

  /** By name, which begins with the Node's UID. */
  private final Map<String, NodeAccount> accounts = new HashMap<>();

  private final LocalDate firstRecentDay;

  DemoLedger(
      StoredLedger store,
      Schedule schedule,
      UsageSettings settings,
      Map<String, NamespaceFacts> namespaces) {
    this.store = store;
    this.schedule = schedule;
    this.settings = settings;
    this.namespaces = namespaces;
    firstRecentDay = LedgerTime.dayOf(schedule.recent);
  }

  /** Takes the accounts of a node that has replayed its past. */
  void take(DemoNode node) {
    nodes.put(node.uid, node.inLedger());
    accounts.putAll(node.accounts);
    node.accounts.clear();
  }

  /**
   * Stores the older days closed. Of the recent ones it stores the accounts, from which the
   * operator makes the jobs' reports.
   */
  void storePast() {
    LedgerTime.dayOf(schedule.begin)
        .datesUntil(firstRecentDay)
        .forEach(day -> store.write(closed(day), /* version= */ null));
    accounts.forEach(
        (name, account) -> {
          if (!LocalDate.parse(account.days().get(0).day()).isBefore(firstRecentDay)) {
            store.write(name, account);
          }
        });
  }

  /** The operator then deletes those days' accounts, so the jobs' reports must exist first. */
  void closeRecentDays() {
    firstRecentDay
        .datesUntil(LedgerTime.dayOf(schedule.now))
        .forEach(day -> Wait.until("the day " + day, () -> tryToClose(day)));
  }

  private boolean tryToClose(LocalDate day) {
    try {
      store.write(closed(day), store.read(day).map(LedgerStore.Day::version).orElse(null));
      return true;
    } catch (KubernetesClientException e) {
      if (e.getCode() != 409) {
        throw e;
      }
      return false;
    }
  }

  private UsageDay closed(LocalDate day) {
    var sum = new DaySum(day, schedule.now, nodes);
    accounts.forEach(
        (name, account) ->
            account.days().stream()
                .filter(part -> part.day().equals(day.toString()))
                .forEach(
                    part -> sum.add(name.substring(0, name.indexOf('.')), account.gpus(), part)));
    return sum.finish(
        /* stored= */ null, /* continues= */ true, settings, namespaces, /* close= */ true);
  }
}
