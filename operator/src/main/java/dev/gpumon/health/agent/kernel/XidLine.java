package dev.gpumon.health.agent.kernel;

import dev.gpumon.base.Text;
import dev.gpumon.health.Xid;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A line of the kernel log that reports an XID of a GPU, or an SXid of an NVSwitch.
 *
 * <p>A tenant must not be able to forge one. Other lines quote text that a tenant chose, such as a
 * file name, so each pattern must match from the start of the line. A line can also start with the
 * name of a process, and an XID quotes such a name before its own text. That name has at most 15
 * bytes, which is too few to match any pattern.
 *
 * @param kind {@link Xid#GPU_KIND} or {@link Xid#SWITCH_KIND}
 * @param resolves which of the GPU's earlier XIDs are over, according to this line
 */
public record XidLine(
    String kind, int code, String pciAddress, Xid.Action action, Resolves resolves) {
  /** The XIDs that a recovery of the GPU ends. */
  public enum Resolves {
    NOTHING,
    LINK_XIDS,
    ALL_XIDS;

    public boolean includes(int code) {
      return switch (this) {
        case NOTHING -> false;
        case LINK_XIDS -> code == RECOVERY_CHANGED || isNvLinkError(code);
        case ALL_XIDS -> true;
      };
    }
  }

  /** The text of XID 154: the action that the driver asked for before, and asks for now. */
  private record RecoveryChange(String before, String now) {
    private static final Pattern TEXT =
        Pattern.compile("recovery action changed from \\w+ \\(([^)]*)\\) to \\w+ \\(([^)]*)\\)");

    static RecoveryChange parse(String detail) {
      Matcher change = TEXT.matcher(detail);
      return change.find()
          ? new RecoveryChange(change.group(1), change.group(2))
          : new RecoveryChange("", "");
    }

    Xid.Action action() {
      return switch (now) {
        case "GPU Reset Required", "Drain and Reset" -> Xid.Action.RESET;
        case "Node Reboot Required" -> Xid.Action.REBOOT;
        case "None", "Drain P2P", "Recover IMEX Domain" -> Xid.Action.NONE;
        default -> Xid.Action.UNKNOWN;
      };
    }

    /** A lesser action than a reset, such as draining peer-to-peer traffic, repairs only links. */
    Resolves resolves() {
      if (!now.equals("None")) {
        return Resolves.NOTHING;
      }
      return before.contains("Reset") || before.contains("Reboot")
          ? Resolves.ALL_XIDS
          : Resolves.LINK_XIDS;
    }
  }

  public static final int FALLEN_OFF_BUS = 79;
  public static final int RECOVERY_CHANGED = 154;
  private static final int LINK_EVENT = 149;
  private static final int JOB_STOPPED = 43;

  private static final String ADDRESS = "(\\p{XDigit}{4}:\\p{XDigit}{2}:\\p{XDigit}{2})";
  private static final Pattern XID =
      Pattern.compile("NVRM: Xid \\((?:PCI:)?" + ADDRESS + "[^)]*\\): ([0-9]{1,4}),(.*)");

  private static final Pattern SXID_START =
      Pattern.compile("(?:nvidia-nvswitch[0-9]+: )?SXid \\(PCI:");

  /** Only the line with the severity counts. Other lines with the same code just add detail. */
  private static final Pattern SXID =
      Pattern.compile(
          SXID_START.pattern() + ADDRESS + "[^)]*\\): ([0-9]{1,6}), (Fatal|Non-fatal|Correctable)");

  private static final Pattern FALLEN_OFF =
      Pattern.compile(
          "NVRM: (?:GPU |GPU at |The NVIDIA GPU )(?:PCI:)?" + ADDRESS + ".*fallen off the bus");

  /** A name has up to 15 bytes, which may be commas or escaped. So this rather takes too much. */
  private static final Pattern PROCESS =
      Pattern.compile("pid=[^,]*,? ?|name=(?:(?:\\\\x..|.){0,15}, |.*)");

  /** Finds the last such word, because the name of a process may be such a word too. */
  private static final Pattern SEVERITY = Pattern.compile(".*\\b(Fatal|Nonfatal)\\b");

  /** The end of XID 94: whether the GPU needs a reset now, or after its other work has drained. */
  private static final Pattern RESET_NEEDED =
      Pattern.compile("RST: Yes, D-RST: \\w+|RST: No, D-RST: Yes");

  /**
   * Captures the first data word of a link event, under its older or its newer name. Bits 25 to 20
   * of that word are a subcode.
   */
  private static final Pattern LINK_EVENT_DATA =
      Pattern.compile("NETIR_LINK_(?:EVT|DOWN) +(?:Fatal|Nonfatal) .*?\\(0x(\\p{XDigit}{8})");

  /** NVIDIA's catalog of XIDs says to ignore the link events with these subcodes. */
  private static final Set<Long> HARMLESS_SUBCODES = Set.of(38L, 40L);

  /** Returns empty for any other line. */
  public static Optional<XidLine> parse(String text) {
    Matcher xid = XID.matcher(text);
    if (xid.lookingAt()) {
      return Optional.of(ofGpu(Integer.parseInt(xid.group(2)), address(xid), xid.group(3)));
    }
    Matcher sxid = SXID.matcher(text);
    if (sxid.lookingAt()) {
      int code = Integer.parseInt(sxid.group(2));
      Xid.Action action = sxid.group(3).equals("Fatal") ? Xid.Action.REBOOT : Xid.Action.NONE;
      return Optional.of(
          new XidLine(Xid.SWITCH_KIND, code, address(sxid), action, Resolves.NOTHING));
    }
    Matcher fallen = FALLEN_OFF.matcher(text);
    if (fallen.lookingAt()) {
      return Optional.of(
          new XidLine(
              Xid.GPU_KIND, FALLEN_OFF_BUS, address(fallen), Xid.Action.REBOOT, Resolves.NOTHING));
    }
    return Optional.empty();
  }

  /** Returns the line as a vendor may see it: without the number and the name of a process. */
  static String withoutProcess(String text) {
    return Text.printable(PROCESS.matcher(text).replaceAll(""), 400);
  }

  /** Whether an NVSwitch wrote the line. All of its lines have the level "error". */
  static boolean isPartOfSxid(String text) {
    return SXID_START.matcher(text).lookingAt();
  }

  boolean isOfSwitch() {
    return kind.equals(Xid.SWITCH_KIND);
  }

  /** Whether it ends only the process that it names, and leaves the GPU's other work alone. */
  boolean hitsOneProcess() {
    return !isOfSwitch() && (action == Xid.Action.RESTART_JOB || code == JOB_STOPPED);
  }

  private static XidLine ofGpu(int code, String pciAddress, String detail) {
    if (code == RECOVERY_CHANGED) {
      RecoveryChange change = RecoveryChange.parse(detail);
      return new XidLine(Xid.GPU_KIND, code, pciAddress, change.action(), change.resolves());
    }
    if (code == Xid.CONTAINED_ECC && RESET_NEEDED.matcher(detail).find()) {
      return new XidLine(Xid.GPU_KIND, code, pciAddress, Xid.Action.RESET, Resolves.NOTHING);
    }
    boolean harmless =
        (isNvLinkError(code) && isNonfatal(detail))
            || (code == LINK_EVENT && hasHarmlessSubcode(detail));
    Xid.Action action = harmless ? Xid.Action.NONE : Xid.of(code).action();
    return new XidLine(Xid.GPU_KIND, code, pciAddress, action, Resolves.NOTHING);
  }

  private static boolean isNvLinkError(int code) {
    return code >= 144 && code <= 150;
  }

  private static boolean isNonfatal(String detail) {
    Matcher severity = SEVERITY.matcher(detail);
    return severity.lookingAt() && severity.group(1).equals("Nonfatal");
  }

  private static boolean hasHarmlessSubcode(String detail) {
    Matcher data = LINK_EVENT_DATA.matcher(detail);
    return data.find()
        && HARMLESS_SUBCODES.contains((Long.parseLong(data.group(1), 16) >> 20) & 0x3f);
  }

  /** The log leaves out the PCI function, which is 0 for these devices. */
  private static String address(Matcher match) {
    return match.group(1).toLowerCase(Locale.ROOT) + ".0";
  }
}
