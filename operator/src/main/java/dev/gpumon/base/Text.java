package dev.gpumon.base;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.fabric8.kubernetes.client.KubernetesClientException;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import org.apache.commons.lang3.StringUtils;

/** Helpers for messages. Most of them make text from elsewhere safe for labels and terminals. */
public final class Text {
  private Text() {}

  /** Replaces whatever could move a cursor, break a line or reorder text with a question mark. */
  public static String printable(String text) {
    var out = new StringBuilder(text.length());
    for (int at = 0; at < text.length(); ) {
      int codePoint = text.codePointAt(at);
      out.appendCodePoint(isPrintable(codePoint) ? codePoint : '?');
      at += Character.charCount(codePoint);
    }
    return out.toString();
  }

  /** {@link #printable(String)}, cut to {@code limit} characters. */
  public static String printable(String text, int limit) {
    String clean = printable(text);
    return clean.codePointCount(0, clean.length()) <= limit
        ? clean
        : clean.substring(0, clean.offsetByCodePoints(0, limit - 3)) + "...";
  }

  /** What went wrong at the bottom of a chain of exceptions, in one line. */
  public static String cause(Throwable failure) {
    Throwable root = failure;
    while (root.getCause() != null) {
      root = root.getCause();
    }
    String message =
        root instanceof KubernetesClientException answer && answer.getStatus() != null
            ? answer.getStatus().getMessage()
            : root.getMessage();
    return printable(message != null ? message : root.getClass().getSimpleName(), 400);
  }

  /** Gives a clause a capital letter and a full stop. */
  public static String sentence(String clause) {
    return StringUtils.capitalize(clause) + (clause.endsWith(".") ? "" : ".");
  }

  /** Cuts the text after its first full stop. Of a fault's message, this leaves out the advice. */
  public static String firstSentence(String text) {
    return text.replaceFirst("(?s)\\. .*", ".");
  }

  /** Lists the first five items, and says how many more there are. */
  public static String some(Collection<String> items) {
    String shown = items.stream().limit(5).collect(joining(", "));
    return items.size() > 5 ? shown + " and " + (items.size() - 5) + " more" : shown;
  }

  /** Lists all items, as in "a, b and c". */
  public static String and(List<String> items) {
    int last = items.size() - 1;
    return last < 1
        ? String.join("", items)
        : String.join(", ", items.subList(0, last)) + " and " + items.get(last);
  }

  /** Ten hex digits that change when the text does. */
  public static String hash(String text) {
    try {
      byte[] digest = MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8));
      return HexFormat.of().formatHex(digest, 0, 5);
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("every JVM has SHA-256", e);
    }
  }

  private static boolean isPrintable(int codePoint) {
    return switch (Character.getType(codePoint)) {
      case Character.CONTROL,
          Character.FORMAT,
          Character.SURROGATE,
          Character.LINE_SEPARATOR,
          Character.PARAGRAPH_SEPARATOR ->
          false;
      default -> true;
    };
  }
}
