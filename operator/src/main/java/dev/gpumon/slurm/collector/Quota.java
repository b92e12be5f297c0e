package dev.gpumon.slurm.collector;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A group's use of one BeeGFS storage pool.
 *
 * @param limitBytes infinite for none; NaN, like {@code usedBytes}, where BeeGFS does not know
 */
record Quota(String group, String pool, double usedBytes, double limitBytes) {
  /** Version 7's header names two columns alike, so they go by position. */
  private static final Pattern CSV =
      Pattern.compile(
          "\"?([^,;\t]+?)\"?([,;\t])\\s*\"?[0-9]+\"?\\2([^,;\t]+)\\2([^,;\t]+)\\2[^,;\t]*\\2[^,;"
              + "\t]*[,;\t]*");

  private static final Pattern BANNER = Pattern.compile("(?i)storage pool (.*?)(?: \\(ID.*|:)");
  private static final Pattern SIZE =
      Pattern.compile(
          "([0-9]+(?:\\.[0-9]+)?) ?(?:([KMGTPE])(i?)B?|B|BYTES?)?", Pattern.CASE_INSENSITIVE);

  /** From the output of either version's tool, notices and all. */
  static List<Quota> parse(String source, String text) {
    List<Quota> quotas = new ArrayList<>();
    String pool = "";
    boolean header = false;
    List<String> lines = text.lines().map(String::strip).toList();
    for (int at = 0; at < lines.size(); at++) {
      String where = source + ", line " + (at + 1);
      String line = lines.get(at);
      if (line.length() > 4096) {
        throw new BadInputException(where + ": longer than the limit of 4,096 characters");
      }
      Matcher row = CSV.matcher(line);
      Matcher banner = BANNER.matcher(line);
      if (line.startsWith("{")) {
        fromJson(where, line).ifPresent(quotas::add);
      } else if (row.matches()) {
        quotas.add(of(where, row.group(1), pool, row.group(3), row.group(4)));
      } else if (banner.find()) {
        pool = banner.group(1);
      } else if (line.matches("(?i)\\W*name\\W+id\\W+size\\W.*")) {
        header = line.matches(".*[,;\t].*");
      } else if (line.matches("(?i)(?=.*\\bsize\\b)(?=.*\\bhard\\b).*")) {
        throw new BadInputException(
            where + ": expected the columns in the order name,id,size,hard,files,hard");
      } else if (header && line.matches("[^#]*?[,;\t]\\s*[0-9].*")) {
        throw new BadInputException(
            where + ": expected name,id,size,hard,files,hard; is the file cut short or edited?");
      }
    }
    if (quotas.isEmpty() && !header) {
      throw new BadInputException(
          source
              + ": no group quota; expected the output of beegfs-ctl --getquota --gid --csv, or of"
              + " beegfs quota list-usage --output ndjson");
    }
    return quotas;
  }

  private static Optional<Quota> fromJson(String where, String line) {
    try {
      JsonNode entry = Documents.JSON.readTree(line);
      List<String> space = List.of(entry.path("space").asText().split("/", 2));
      return space.size() < 2
              || entry.path("type").asText().toLowerCase(Locale.ROOT).startsWith("u")
          ? Optional.empty()
          : Optional.of(
              of(
                  where,
                  entry.path("name").asText().isEmpty()
                      ? entry.path("id").asText()
                      : entry.path("name").asText(),
                  entry.path("pool").asText(),
                  space.get(0),
                  space.get(1)));
    } catch (JsonProcessingException e) {
      throw new BadInputException(where + ": not valid JSON; is the file cut short?");
    }
  }

  /** Version 7 has 0 for no limit, and version 8 the largest number. */
  private static Quota of(String where, String group, String pool, String used, String limit) {
    double most = bytes(where, limit);
    return new Quota(
        Text.printable(group.strip(), 100),
        Text.printable(pool, 100),
        bytes(where, used),
        most == 0 || most >= 0x1p63 ? Double.POSITIVE_INFINITY : most);
  }

  private static double bytes(String where, String cell) {
    String text = cell.replace("\"", "").strip();
    Matcher size = SIZE.matcher(text);
    // There are no fractions of a byte, so such a point would be a thousands separator.
    if (size.matches() && (size.group(2) != null || !size.group(1).matches(".*\\.\\d{3}"))) {
      return Double.parseDouble(size.group(1))
          * (size.group(2) == null
              ? 1
              : Math.pow(
                  size.group(3).isEmpty() ? 1000 : 1024,
                  "KMGTPE".indexOf(size.group(2).toUpperCase(Locale.ROOT)) + 1));
    }
    if (!text.matches("(?i)unlimited|∞|[?-]")) {
      throw new BadInputException(where + ": '" + Text.printable(text, 40) + "' is not a size");
    }
    return text.matches("[?-]") ? Double.NaN : Double.POSITIVE_INFINITY;
  }
}
