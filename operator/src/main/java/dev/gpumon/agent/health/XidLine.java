package dev.gpumon.agent.health;

import dev.gpumon.observability.Xid;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** An XID or SXid in the kernel log. */
record XidLine(String kind, int code, String pciAddress, Xid.Action action) {
  static final int FALLEN_OFF = 79;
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
      return Optional.of(new XidLine("Xid", code, address(xid), action(code, xid.group(3))));
    }
    Matcher sxid = SXID.matcher(text);
    if (sxid.find()) {
      return Optional.of(
          new XidLine(
              "SXid",
              Integer.parseInt(sxid.group(2)),
              address(sxid),
              sxid.group(3).equals("Fatal") ? Xid.Action.REBOOT : Xid.Action.NONE));
    }
    Matcher fallen = FALLEN.matcher(text);
    return fallen.find()
        ? Optional.of(new XidLine("Xid", FALLEN_OFF, address(fallen), Xid.Action.REBOOT))
        : Optional.empty();
  }

  private static Xid.Action action(int code, String detail) {
    if (code == 154) {
      String asked = detail.substring(detail.lastIndexOf('(') + 1);
      return asked.contains("Reboot")
          ? Xid.Action.REBOOT
          : asked.startsWith("None") ? Xid.Action.NONE : Xid.Action.RESET;
    }
    return code >= 144 && code <= 150 && detail.contains("Nonfatal")
        ? Xid.Action.NONE
        : Xid.of(code).action();
  }

  private static String address(Matcher match) {
    return match.group(1).toLowerCase(Locale.ROOT) + ".0";
  }
}
