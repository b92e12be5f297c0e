package dev.gpumon.agent.health;

import dev.gpumon.observability.Xid;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * An XID or SXid in the kernel log.
 *
 * @param ends which of the card's earlier XIDs the driver takes back in it
 */
record XidLine(String kind, int code, String pciAddress, Xid.Action action, Ends ends) {
  enum Ends {
    NONE,
    OF_LINKS,
    ALL
  }

  static final int FALLEN_OFF = 79;
  static final int RECOVERY_CHANGED = 154;

  /**
   * Bits 25 to 20 of its first word are a subcode, and NVIDIA's catalog says to ignore these two.
   */
  private static final Pattern LINK_EVENT =
      Pattern.compile("NETIR_LINK_EVT .*?\\(0x(\\p{XDigit}{8})");

  private static final Set<Long> HARMLESS_LINK_EVENTS = Set.of(38L, 40L);

  private static final String ADDRESS = "(\\p{XDigit}{4}:\\p{XDigit}{2}:\\p{XDigit}{2})";
  private static final Pattern XID =
      Pattern.compile("NVRM: Xid \\((?:PCI:)?" + ADDRESS + "[^)]*\\): ([0-9]{1,4}),(.*)");

  /** Other lines with the same code only add detail. */
  private static final Pattern SXID =
      Pattern.compile("SXid \\(PCI:" + ADDRESS + "[^)]*\\): ([0-9]{1,6}), (Fatal|Non-fatal)");

  private static final Pattern FALLEN =
      Pattern.compile("NVRM: .*?" + ADDRESS + ".*fallen off the bus");

  static Optional<XidLine> parse(String text) {
    Matcher xid = XID.matcher(text);
    if (xid.find()) {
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
    if (sxid.find()) {
      return Optional.of(
          new XidLine(
              "SXid",
              Integer.parseInt(sxid.group(2)),
              address(sxid),
              sxid.group(3).equals("Fatal") ? Xid.Action.REBOOT : Xid.Action.NONE,
              Ends.NONE));
    }
    Matcher fallen = FALLEN.matcher(text);
    return fallen.find()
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
    boolean harmless =
        detail.contains("Nonfatal")
            || (code == 149
                && event.find()
                && HARMLESS_LINK_EVENTS.contains(Long.parseLong(event.group(1), 16) >> 20 & 0x3f));
    return code >= 144 && code <= 150 && harmless ? Xid.Action.NONE : Xid.of(code).action();
  }

  /** A drain of peer-to-peer traffic mends only the links. */
  private static Ends ends(String detail) {
    return !asked(detail).equals("None")
        ? Ends.NONE
        : detail.contains("Reset") || detail.contains("Reboot") ? Ends.ALL : Ends.OF_LINKS;
  }

  static boolean isOfALink(int code) {
    return code == RECOVERY_CHANGED || (code >= 144 && code <= 150);
  }

  private static String asked(String detail) {
    return detail.substring(detail.lastIndexOf('(') + 1).replaceFirst("\\).*", "");
  }

  private static String address(Matcher match) {
    return match.group(1).toLowerCase(Locale.ROOT) + ".0";
  }
}
