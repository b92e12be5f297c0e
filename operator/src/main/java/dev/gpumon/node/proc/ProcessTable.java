package dev.gpumon.node.proc;

import dev.gpumon.base.Text;
import dev.gpumon.verdict.Owner;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The GPU processes of the last poll, kept so that the next one reads less. For one thread. */
public final class ProcessTable {
  private static final int MAX_ANCESTORS = 32;

  /**
   * A process is moved soon after its start if at all, so later its cgroups are read on one poll in
   * this many.
   */
  private static final int RECHECK_POLLS = 12;

  private static final Owner.Host NOBODY = new Owner.Host(null, null, null);

  private static final class Entry {
    final Stat stat;
    final String cgroups;
    final HostProcess process;
    long poll;
    int age;

    Entry(Stat stat, String cgroups, HostProcess process) {
      this.stat = stat;
      this.cgroups = cgroups;
      this.process = process;
    }
  }

  private final ProcFs proc;
  private final HostUsers users;
  private final Map<Integer, Entry> entries = new HashMap<>();
  private long poll;

  public ProcessTable(ProcFs proc, HostUsers users) {
    this.proc = proc;
    this.users = users;
  }

  public ProcFs proc() {
    return proc;
  }

  /** Forgets the processes that the last poll did not ask for. */
  public void startPoll() {
    entries.values().removeIf(entry -> entry.poll != poll);
    poll++;
  }

  /**
   * Null if the process has ended or is hidden. An unchanged process is the same object each time.
   */
  public @Nullable HostProcess find(int pid) {
    Entry entry = entries.get(pid);
    if (entry == null || entry.poll != poll) {
      entry = refresh(pid, entry);
      if (entry == null) {
        return null;
      }
      entry.poll = poll;
      entry.age = Math.min(RECHECK_POLLS + 1, entry.age + 1);
      entries.put(pid, entry);
    }
    return entry.process;
  }

  private @Nullable Entry refresh(int pid, @Nullable Entry known) {
    Stat stat = proc.stat(pid);
    boolean same = known != null && stat != null && known.stat.startTime() == stat.startTime();
    if (known != null && stat != null && same) {
      // Under cgroup v1 an exiting process shows the root group, which would read as the host.
      if (stat.exiting()) {
        return known;
      }
      boolean settled =
          (known.age > RECHECK_POLLS || !known.process.placement().pods().isEmpty())
              && (poll + pid) % RECHECK_POLLS != 0;
      if (stat.name().equals(known.stat.name())
          && (settled || proc.text(pid, "cgroup").equals(known.cgroups))) {
        return known;
      }
    }
    Entry fresh = read(pid, stat);
    return fresh == null && same ? known : fresh;
  }

  private @Nullable Entry read(int pid, @Nullable Stat before) {
    String cgroups = proc.text(pid, "cgroup");
    if (cgroups.isEmpty()) {
      return null;
    }
    // A copy of /proc that was saved for a scan may lack stat.
    Stat stat =
        before != null ? before : new Stat(proc.text(pid, "comm").stripTrailing(), false, 0, 0);
    CgroupPlacement placement = place(pid, stat, Cgroups.parse(cgroups));
    boolean inPod = !placement.pods().isEmpty();
    var process =
        new HostProcess(
            pid,
            stat.startTime(),
            Text.printable(stat.name(), 64),
            placement,
            inPod
                ? NOBODY
                : new Owner.Host(
                    users.name(proc.uid(pid)), placement.unit(), users.name(placement.loginUid())),
            (inPod || placement.container() != null) && proc.environmentNamesDevices(pid));
    Stat after = proc.stat(pid);
    // It ended, or its PID passed to another process, while we were reading.
    boolean changed =
        before == null ? after != null : after == null || after.startTime() != before.startTime();
    return changed || (!inPod && after != null && after.exiting())
        ? null
        : new Entry(stat, cgroups, process);
  }

  private CgroupPlacement place(int pid, Stat stat, CgroupPlacement own) {
    if (!own.pods().isEmpty() || own.slurmJob() != null) {
      return own;
    }
    if (own.container() != null) {
      return podOfAncestor(stat).orElse(own);
    }
    // The root group is either the host's or, in a cgroup namespace, our own container's.
    return own.named() || !proc.sharesMountsWithInit(pid)
        ? own
        : new CgroupPlacement(List.of(), null, null, null, null, true);
  }

  /** Privileged docker in a pod can put its containers outside the pod's cgroup. */
  private Optional<CgroupPlacement> podOfAncestor(Stat child) {
    Stat stat = child;
    for (int depth = 0; stat != null && stat.parent() > 1 && depth < MAX_ANCESTORS; depth++) {
      CgroupPlacement placement = Cgroups.parse(proc.text(stat.parent(), "cgroup"));
      if (!placement.pods().isEmpty()) {
        return Optional.of(placement);
      }
      stat = proc.stat(stat.parent());
    }
    return Optional.empty();
  }
}
