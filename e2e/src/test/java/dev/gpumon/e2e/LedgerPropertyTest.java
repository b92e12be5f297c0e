package dev.gpumon.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.e2e.standin.CountedNode;
import dev.gpumon.ledger.GpuNode;
import dev.gpumon.ledger.LedgerStore;
import dev.gpumon.ledger.LedgerTime;
import dev.gpumon.ledger.operator.Bookkeeper;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Runs the agents' and the operator's own code through three days of random restarts, wrong clocks
 * and restores, on a store in memory. Each node has two cards, and a namespace of its own holds one
 * of them.
 */
class LedgerPropertyTest {
  private static final Instant START = Instant.parse("2026-03-01T12:00:00Z");
  private static final int STEP = 180;
  private static final int STEPS = 3 * 86_400 / STEP;

  /** How late the operator may learn that a node has left. */
  private static final long SLACK = LedgerTime.ACCOUNT_INTERVAL.toSeconds();

  private static final UsageSettings SETTINGS = UsageSettings.of(null, null);

  /** A node, and what really happened to it. */
  private static final class Machine {
    CountedNode node;
    Instant created;
    Instant left;

    /** When an operator first found it gone. */
    Instant missed;

    long counted;

    /** Its accounts as the agent last wrote them. */
    final Map<String, NodeAccount> written = new HashMap<>();
  }

  private final Store store = new Store();
  private final List<Machine> machines = new ArrayList<>();
  private final Map<String, GpuNode> knownNodes = new HashMap<>();
  private final Set<String> nodesWithRefusedAccounts = new HashSet<>();
  private final Map<String, Long> maxStored = new HashMap<>();
  private final List<LedgerStore.Account> awaitingRestore = new ArrayList<>();
  private final Map<String, String> names = new HashMap<>();
  private Bookkeeper bookkeeper;
  private Instant now = START;
  private Instant operatorBack = START;

  static IntStream seeds() {
    return IntStream.range(0, Integer.getInteger("seeds", 12));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void noHourIsCountedTwiceOrLostInSilenceAndCapacityFitsTheNodesLives(int seed) {
    var random = new Random(seed);
    restartOperator();
    join();
    join();
    pass();
    for (int step = 0; step < STEPS + 200; step++) {
      now = now.plusSeconds(STEP);
      for (Machine machine : living()) {
        machine.node.poll(now);
        machine.counted += STEP;
      }
      if (step < STEPS) {
        // After a restore has lost hours, no node can be checked for silent losses. So half of the
        // runs have no restore.
        randomEvent(random, seed % 2 == 0);
      } else if (step == STEPS) {
        living().forEach(this::leave);
        restore(awaitingRestore.size());
      }
      if (step % 5 == 4 && !now.isBefore(operatorBack)) {
        pass();
      }
    }
    for (int quarter = 0; quarter < 120; quarter++) {
      now = now.plus(LedgerTime.ACCOUNT_INTERVAL);
      pass();
    }

    long lives = 0;
    for (Machine machine : machines) {
      String name = machine.node.uid;
      long billed = stored(row -> row.namespace().equals(name));
      long written =
          machine.written.values().stream()
              .flatMap(account -> account.days().stream())
              .flatMap(part -> part.usage().stream())
              .mapToLong(UsageRow::allocated)
              .sum();
      assertThat(billed)
          .as("%s is billed for no more than it held", name)
          .isLessThanOrEqualTo(Math.min(machine.counted, written));
      if (!nodesWithRefusedAccounts.contains(name)
          && store.days.values().stream()
              .allMatch(day -> day.content().unseenBeforeLoss() == null)) {
        assertThat(billed)
            .as("%s loses nothing in silence", name)
            .isGreaterThanOrEqualTo(written - 2 * SLACK);
      }
      lives += Duration.between(machine.created, machine.missed).toSeconds();
    }
    assertThat(stored(row -> true)).as("capacity, seed %d", seed).isLessThanOrEqualTo(2 * lives);
    assertThat(stored(row -> row.team().equals(UsageRow.OTHER))).isZero();
    assertThat(store.accounts.values())
        .as("accounts of closed days")
        .noneMatch(
            account ->
                !account.uncounted()
                    && store.index().getOrDefault(LocalDate.parse(account.lastDay()), false));
  }

  private void randomEvent(Random random, boolean restores) {
    Machine machine = living().get(random.nextInt(living().size()));
    int event = random.nextInt(400);
    switch (event == 11 && !restores ? 0 : event) {
      case 0, 1 -> {
        machine.node.stopAgent(now);
        machine.node.poll(now);
      }
      case 2 -> {
        machine.node.killAgent();
        machine.node.poll(now);
      }
      // A restore hides when an account was written, and so that its clock was fast:
      // docs/reference/ledger.md.
      case 3 ->
          machine.node.skew =
              Duration.ofMinutes(
                  random.nextInt(-3000, restores ? 0 : 3000) / (1 << random.nextInt(6)));
      case 4, 5, 6 -> machine.node.skew = Duration.ZERO;
      case 7 -> join().node.skew = Duration.ofHours(-random.nextInt(4));
      case 8 -> {
        if (living().size() > 1) {
          leave(machine);
        }
      }
      case 9, 10 -> {
        restartOperator();
        operatorBack = now.plusSeconds(random.nextInt(20_000));
      }
      case 11 -> {
        // A restore begins: the days are there, and the accounts come later, one by one.
        awaitingRestore.addAll(store.accounts.values());
        store.accounts.clear();
        Collections.shuffle(awaitingRestore, random);
      }
      default -> {
        if (random.nextInt(10) == 0) {
          restore(Math.min(1, awaitingRestore.size()));
          machine.node.start(
              0,
              machine.node.uid,
              "<\"\u2028é".repeat(random.nextInt(40)) + random.nextInt(),
              random.nextDouble());
        }
      }
    }
  }

  private void restore(int accounts) {
    for (int i = 0; i < accounts; i++) {
      LedgerStore.Account saved = awaitingRestore.remove(0);
      store.accounts.putIfAbsent(
          saved.name(),
          new LedgerStore.Account(
              saved.name(),
              saved.nodeUid(),
              saved.content(),
              saved.lastDay(),
              now,
              saved.markedOn()));
    }
  }

  private Machine join() {
    var machine = new Machine();
    machine.created = now;
    machine.node =
        new CountedNode(
            "n" + machines.size(),
            2,
            (name, account) -> {
              machine.written.put(name, account);
              // The agents' own names are random, and would order the accounts anew in each run.
              String stable =
                  names.computeIfAbsent(name, unused -> account.node() + "." + names.size());
              store.accounts.put(
                  stable,
                  new LedgerStore.Account(
                      stable,
                      account.node(),
                      account,
                      account.days().get(account.days().size() - 1).day(),
                      now,
                      store.accounts.containsKey(stable)
                          ? store.accounts.get(stable).markedOn()
                          : null));
            });
    machine.node.start(0, machine.node.uid, "first", 1);
    machine.node.poll(now);
    machines.add(machine);
    knownNodes.put(machine.node.uid, machine.node.seenAt(now, now));
    return machine;
  }

  private void leave(Machine machine) {
    machine.node.stopAgent(now);
    machine.left = now;
  }

  private List<Machine> living() {
    return machines.stream().filter(machine -> machine.left == null).toList();
  }

  /** A new operator knows only the nodes that exist. */
  private void restartOperator() {
    knownNodes.values().removeIf(node -> node.gone() != null);
    bookkeeper = new Bookkeeper(store, () -> now, () -> {});
  }

  private void pass() {
    knownNodes.replaceAll((uid, node) -> node.missingAt(now));
    machines.stream()
        .filter(machine -> machine.left != null && machine.missed == null)
        .forEach(machine -> machine.missed = now);
    living()
        .forEach(
            machine -> knownNodes.put(machine.node.uid, machine.node.seenAt(now, machine.created)));
    Bookkeeper.Pass pass = bookkeeper.pass(now, SETTINGS, knownNodes, Map.of());
    assertThat(pass.failures()).isEmpty();
    pass.refused().forEach(account -> nodesWithRefusedAccounts.add(account.split("\\.", 2)[0]));
    for (Machine machine : machines) {
      String name = machine.node.uid;
      long billed = stored(row -> row.namespace().equals(name));
      assertThat(billed)
          .as("the hours of %s never shrink", name)
          .isGreaterThanOrEqualTo(maxStored.merge(name, billed, Math::max) - SLACK);
    }
  }

  private long stored(Predicate<UsageRow> which) {
    return store.days.values().stream()
        .flatMap(day -> day.content().usage().stream())
        .filter(which)
        .mapToLong(UsageRow::capacity)
        .sum();
  }

  /** As strict as the API server about versions and closed days. */
  private final class Store implements LedgerStore {
    final Map<LocalDate, Day> days = new TreeMap<>();
    final Map<String, Account> accounts = new TreeMap<>();
    private int version;

    @Override
    public NavigableMap<LocalDate, Boolean> index() {
      NavigableMap<LocalDate, Boolean> index = new TreeMap<>();
      days.forEach((day, stored) -> index.put(day, stored.content().closed()));
      return index;
    }

    @Override
    public Optional<Day> read(LocalDate day) {
      return Optional.ofNullable(days.get(day));
    }

    @Override
    public void write(UsageDay day, String expected) {
      Day before =
          days.put(LocalDate.parse(day.day()), new Day(day, String.valueOf(++version), now));
      assertThat(before == null ? null : before.version()).isEqualTo(expected);
      assertThat(before != null && before.content().closed()).isFalse();
    }

    @Override
    public void delete(LocalDate day) {
      throw new AssertionError("no day is past the retention: " + day);
    }

    @Override
    public void accounts(Consumer<Account> each) {
      accounts.values().forEach(each);
    }

    @Override
    public void markUncounted(String name, LocalDate today) {
      accounts.computeIfPresent(
          name,
          (unused, was) ->
              new Account(name, was.nodeUid(), was.content(), was.lastDay(), now, today));
    }

    @Override
    public void deleteAccounts(LocalDate lastDay) {
      accounts
          .values()
          .removeIf(
              account -> !account.uncounted() && account.lastDay().equals(lastDay.toString()));
    }
  }
}
