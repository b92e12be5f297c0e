package dev.gpumon.health.agent.kernel;

import dev.gpumon.health.Xid;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * An XID or SXid in the kernel log. Other lines quote what a tenant chose, such as a file name, so
 * each pattern starts at the start of the line. A line can also start with a process's name, and an
 * XID quotes one before its own text. That name has at most 15 bytes, too few to fit any pattern.
 *
 * @param ends which of the card's earlier XIDs the driver takes back in it
 */
public record XidLine(String kind, int code, String pciAddress, Xid.Action action, Ends ends) {
  public enum Ends {
    NONE,
    OF_LINKS,
    ALL
  }

  public static final int FALLEN_OFF = 79;
  static final int RECOVERY_CHANGED = 154;

  /**
   * Bits 25 to 20 of its first word are a subcode, and NVIDIA's catalog says to ignore these two.
   */
  private static final Pattern LINK_EVENT =
      Pattern.compile("NETIR_LINK_EVT +(?:Fatal|Nonfatal) .*?\\(0x(\\p{XDigit}{8})");

  /** The last such word, since a process's name may be one too. */
  private static final Pattern SEVERITY = Pattern.compile(".*\\b(Fatal|Nonfatal)\\b");

  private static final Pattern RECOVERY =
      Pattern.compile("recovery action changed from \\w+ \\(([^)]*)\\) to \\w+ \\(([^)]*)\\)");

  private static final Set<Long> HARMLESS_LINK_EVENTS = Set.of(38L, 40L);

  private static final String ADDRESS = "(\\p{XDigit}{4}:\\p{XDigit}{2}:\\p{XDigit}{2})";
  private static final Pattern XID =
      Pattern.compile("NVRM: Xid \\((?:PCI:)?" + ADDRESS + "[^)]*\\): ([0-9]{1,4}),(.*)");

  /** Other lines with the same code only add detail. */
  private static final Pattern SXID =
      Pattern.compile(
          "(?:nvidia-nvswitch[0-9]+: )?SXid \\(PCI:"
              + ADDRESS
              + "[^)]*\\): ([0-9]{1,6}), (Fatal|Non-fatal)");

  private static final Pattern FALLEN =
      Pattern.compile(
          "NVRM: (?:GPU |GPU at |The NVIDIA GPU )(?:PCI:)?" + ADDRESS + ".*fallen off the bus");

  public static Optional<XidLine> parse(String text) {
    Matcher xid = XID.matcher(text);
    if (xid.lookingAt()) {
      int code = Integer.parseInt(xid.group(2));
      return Optional.of(
          new XidLine(
              "Xid",
              code,
              address(xid),
              action(code, xid.group(3)),
              code == RECOVERY_CHANGED ? ends(xid.group(3)) : Ends.NONE));
    }
    Matcher sxid = SXID.matcher(text);
    if (sxid.lookingAt()) {
      return Optional.of(
          new XidLine(
              "SXid",
              Integer.parseInt(sxid.group(2)),
              address(sxid),
              sxid.group(3).equals("Fatal") ? Xid.Action.REBOOT : Xid.Action.NONE,
              Ends.NONE));
    }
    Matcher fallen = FALLEN.matcher(text);
    return fallen.lookingAt()
        ? Optional.of(new XidLine("Xid", FALLEN_OFF, address(fallen), Xid.Action.REBOOT, Ends.NONE))
        : Optional.empty();
  }

  private static Xid.Action action(int code, String detail) {
    if (code == RECOVERY_CHANGED) {
      return switch (asked(detail)) {
        case "GPU Reset Required", "Drain and Reset" -> Xid.Action.RESET;
        case "Node Reboot Required" -> Xid.Action.REBOOT;
        case "None", "Drain P2P", "Recover IMEX Domain" -> Xid.Action.NONE;
        default -> Xid.Action.UNKNOWN;
      };
    }
    Matcher event = LINK_EVENT.matcher(detail);
    Matcher severity = SEVERITY.matcher(detail);
    boolean harmless =
        (severity.lookingAt() && severity.group(1).equals("Nonfatal"))
            || (code == 149
                && event.find()
                && HARMLESS_LINK_EVENTS.contains(Long.parseLong(event.group(1), 16) >> 20 & 0x3f));
    return code >= 144 && code <= 150 && harmless ? Xid.Action.NONE : Xid.of(code).action();
  }

  /** A drain of peer-to-peer traffic mends only the links. */
  private static Ends ends(String detail) {
    Matcher change = RECOVERY.matcher(detail);
    if (!change.find() || !change.group(2).equals("None")) {
      return Ends.NONE;
    }
    String before = change.group(1);
    return before.contains("Reset") || before.contains("Reboot") ? Ends.ALL : Ends.OF_LINKS;
  }

  public static boolean isOfALink(int code) {
    return code == RECOVERY_CHANGED || (code >= 144 && code <= 150);
  }

  private static String asked(String detail) {
    Matcher change = RECOVERY.matcher(detail);
    return change.find() ? change.group(2) : "";
  }

  private static String address(Matcher match) {
    return match.group(1).toLowerCase(Locale.ROOT) + ".0";
  }
}
