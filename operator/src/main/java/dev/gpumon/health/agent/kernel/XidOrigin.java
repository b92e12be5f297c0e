package dev.gpumon.health.agent.kernel;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Where on its GPU an XID happened, as far as its line says. Both parts come before the name of the
 * process, which a tenant chooses.
 *
 * @param pid the process that the driver blames. With none to blame, it names the one that happened
 *     to call it, which may be this agent.
 */
record XidOrigin(@Nullable Integer gpuInstance, @Nullable Integer pid) {
  static final XidOrigin UNKNOWN = new XidOrigin(null, null);

  private static final Pattern START =
      Pattern.compile(
          "NVRM: Xid \\([^ )]*(?: GPU-I:([0-9]{1,4}))?[^)]*\\): [0-9]+,(?: pid=([0-9]{1,9}),)?");

  static XidOrigin parse(String text) {
    Matcher start = START.matcher(text);
    return start.lookingAt()
        ? new XidOrigin(number(start.group(1)), number(start.group(2)))
        : UNKNOWN;
  }

  private static @Nullable Integer number(@Nullable String digits) {
    return digits == null ? null : Integer.valueOf(digits);
  }
}
