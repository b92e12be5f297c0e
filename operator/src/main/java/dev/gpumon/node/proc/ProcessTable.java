package dev.gpumon.node.proc;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.base.Text;
import dev.gpumon.verdict.Owner;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Looks up GPU processes in /proc. It remembers them between polls, so that a process's environment
 * is read only once, and a process that is exiting keeps its owner. Not thread-safe.
 */
public final class ProcessTable {
  private static final int MAX_ANCESTORS = 32;

  /**
   * A process changes its cgroup soon after its start, if at all. After that, only one poll in this
   * many reads its cgroups.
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

  /** Null if the process has ended or is hidden. */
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
    if (known == null || stat == null || known.stat.startTime() != stat.startTime()) {
      return read(pid, stat);
    }
    // Under cgroup v1 an exiting process shows the root group, and would be taken for a host
    // process.
    if (stat.exiting() || isUnchanged(pid, known, stat)) {
      return known;
    }
    return requireNonNullElse(read(pid, stat), known);
  }

  private boolean isUnchanged(int pid, Entry known, Stat stat) {
    boolean settled = known.age > RECHECK_POLLS || !known.process.placement().pods().isEmpty();
    boolean recheck = !settled || (poll + pid) % RECHECK_POLLS == 0;
    return stat.name().equals(known.stat.name())
        && (!recheck || proc.text(pid, "cgroup").equals(known.cgroups));
  }

  private @Nullable Entry read(int pid, @Nullable Stat before) {
    String cgroups = proc.text(pid, "cgroup");
    if (cgroups.isEmpty()) {
      return null;
    }
    // A copy of /proc that was saved for a scan may lack stat.
    Stat stat = before != null ? before : Stat.ofName(proc.text(pid, "comm").stripTrailing());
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
    boolean exitingOutsidePod = !inPod && after != null && after.exiting();
    return isSameProcess(before, after) && !exitingOutsidePod
        ? new Entry(stat, cgroups, process)
        : null;
  }

  /** False if the process ended, or its PID passed to another, between the two reads. */
  private static boolean isSameProcess(@Nullable Stat before, @Nullable Stat after) {
    if (before == null) {
      return after == null;
    }
    return after != null && after.startTime() == before.startTime();
  }

  private CgroupPlacement place(int pid, Stat stat, CgroupPlacement own) {
    if (!own.pods().isEmpty() || own.slurmJob() != null) {
      return own;
    }
    if (own.container() != null) {
      return podOfAncestor(stat).orElse(own);
    }
    // The root group is either the host's or, in a cgroup namespace, our own container's.
    return own.named() || !proc.sharesMountsWithInit(pid) ? own : CgroupPlacement.HOST_ROOT;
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
