package dev.gpumon.health;

import dev.gpumon.base.Resources;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** What an XID code means, and what to do about it. */
public record Xid(Action action, String meaning) {
  public enum Action {
    NONE("None"),
    UNKNOWN("Unknown"),
    RESTART_JOB("RestartJob"),
    RESET("Reset"),
    REBOOT("Reboot"),
    REPLACE("Replace");

    private final String id;

    Action(String id) {
      this.id = id;
    }

    /** The public spelling. */
    public String id() {
      return id;
    }

    /** Whether the node is unfit until someone acts. */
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

  public static final Map<Integer, Xid> KNOWN = read();

  public static Xid of(int code) {
    return KNOWN.getOrDefault(code, new Xid(Action.UNKNOWN, "Not in our table"));
  }

  private static Map<Integer, Xid> read() {
    Map<Integer, Xid> known = new TreeMap<>();
    for (List<String> row : Resources.table(Xid.class, "xids.tsv")) {
      for (String range : row.get(0).split(" ", -1)) {
        IntStream.rangeClosed(
                Integer.parseInt(range.replaceFirst("-.*", "")),
                Integer.parseInt(range.replaceFirst(".*-", "")))
            .forEach(code -> known.put(code, new Xid(Action.of(row.get(1)), row.get(2))));
      }
    }
    return Collections.unmodifiableMap(known);
  }
}
