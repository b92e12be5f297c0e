package dev.gpumon.health;

import dev.gpumon.base.Resources;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * What an XID code means, and what to do about it. An XID is an error that NVIDIA's driver writes
 * to the kernel log. The table is the resource xids.tsv, from which docs/reference/xids.md is
 * generated.
 */
public record Xid(Action action, String meaning) {
  /** What to do, from the least to the most. Faults are sorted in this order. */
  public enum Action {
    NONE("None"),
    UNKNOWN("Unknown"),
    RESTART_JOB("RestartJob"),
    RESET("Reset"),
    REBOOT("Reboot"),
    /** For a repeat offender. No XID asks for it. */
    INSPECT("Inspect"),
    REPLACE("Replace");

    private final String id;

    Action(String id) {
      this.id = id;
    }

    /** Returns the spelling that reports and metrics use. */
    public String id() {
      return id;
    }

    /** Returns whether the node is unfit for work until someone acts. */
    public boolean needsRepair() {
      return compareTo(RESET) >= 0;
    }

    public static Action of(String id) {
      return Arrays.stream(values())
          .filter(action -> action.id.equals(id))
          .findFirst()
          .orElse(UNKNOWN);
    }
  }

  /** The kind of an error of a GPU, as reports and metrics spell it. */
  public static final String GPU_KIND = "Xid";

  /** The kind of an error of an NVSwitch. The table does not have these codes. */
  public static final String SWITCH_KIND = "SXid";

  /** The one XID that ends only a process, and is a fault of the hardware all the same. */
  public static final int CONTAINED_ECC = 94;

  public static final Map<Integer, Xid> KNOWN = readTable();

  public static Xid of(int code) {
    return KNOWN.getOrDefault(code, new Xid(Action.UNKNOWN, "Not in our table"));
  }

  /** The first column of a row lists codes and ranges of codes, such as "13 144-150". */
  private static Map<Integer, Xid> readTable() {
    Map<Integer, Xid> known = new TreeMap<>();
    for (List<String> row : Resources.table(Xid.class, "xids.tsv")) {
      var xid = new Xid(Action.of(row.get(1)), row.get(2));
      for (String range : row.get(0).split(" ", -1)) {
        int first = Integer.parseInt(range.replaceFirst("-.*", ""));
        int last = Integer.parseInt(range.replaceFirst(".*-", ""));
        IntStream.rangeClosed(first, last).forEach(code -> known.put(code, xid));
      }
    }
    return Collections.unmodifiableMap(known);
  }
}
