package dev.gpumon.slurm.collector;

import com.fasterxml.jackson.core.JsonProcessingException;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.ApiJson;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads group quotas from the output of BeeGFS's tools, for the {@link QuotaPoller}. Version 7
 * prints CSV, and version 8 one JSON object a line. Both print notices too, which are skipped.
 */
final class QuotaParser {
  private static final int MAX_LINE_LENGTH = 4096;

  /**
   * A row of name,id,size,hard,files,hard. Two columns have the same title, so they are read by
   * their position.
   */
  private static final Pattern CSV_ROW =
      Pattern.compile(
          "\"?(?<name>[^,;\t]+?)\"?(?<sep>[,;\t])\\s*\"?[0-9]+\"?\\k<sep>"
              + "(?<used>[^,;\t]+)\\k<sep>(?<limit>[^,;\t]+)\\k<sep>"
              + "[^,;\t]*\\k<sep>[^,;\t]*[,;\t]*");

  private static final Pattern POOL_TITLE = Pattern.compile("(?i)storage pool (.*?)(?: \\(ID.*|:)");
  private static final Pattern HEADER = Pattern.compile("(?i)\\W*name\\W+id\\W+size\\W.*");
  private static final Pattern HEADER_IN_ANY_ORDER =
      Pattern.compile("(?i)(?=.*\\bsize\\b)(?=.*\\bhard\\b).*");
  private static final Pattern LIKE_A_ROW = Pattern.compile("[^#]*?[,;\t]\\s*[0-9].*");
  private static final Pattern SIZE =
      Pattern.compile(
          "(?<number>[0-9]+(?:\\.[0-9]+)?) ?(?:(?<prefix>[KMGTPE])(?<binary>i?)B?|B|BYTES?)?",
          Pattern.CASE_INSENSITIVE);

  /**
   * One line of version 8.
   *
   * @param type user or group
   * @param space the bytes used and the limit, such as 768/1024
   */
  private record JsonRow(String name, String id, String type, String pool, String space) {}

  private final List<Quota> quotas = new ArrayList<>();

  /** Version 7 names the pool in a title above its rows. */
  private String csvPool = "";

  private boolean hasCsvHeader;

  private QuotaParser() {}

  /**
   * Parses the whole output.
   *
   * @param source names the file or the command in an error message
   * @throws BadInputException if the output is damaged, or is something else
   */
  static List<Quota> parse(String source, String text) {
    var parser = new QuotaParser();
    List<String> lines = text.lines().map(String::strip).toList();
    for (int at = 0; at < lines.size(); at++) {
      parser.readLine(source + ", line " + (at + 1), lines.get(at));
    }
    if (parser.quotas.isEmpty() && !parser.hasCsvHeader) {
      throw new BadInputException(
          source
              + ": no group quota; expected the output of beegfs-ctl --getquota --gid --csv, or of"
              + " beegfs quota list-usage --output ndjson");
    }
    return parser.quotas;
  }

  private void readLine(String where, String line) {
    if (line.length() > MAX_LINE_LENGTH) {
      throw new BadInputException(where + ": longer than the limit of 4,096 characters");
    }
    Matcher row = CSV_ROW.matcher(line);
    Matcher poolTitle = POOL_TITLE.matcher(line);
    if (line.startsWith("{")) {
      readJsonRow(where, line);
    } else if (row.matches()) {
      add(where, row.group("name"), csvPool, row.group("used"), row.group("limit"));
    } else if (poolTitle.find()) {
      csvPool = poolTitle.group(1);
    } else if (HEADER.matcher(line).matches()) {
      // Without --csv, the tool prints the same titles with no separator between them.
      hasCsvHeader = line.matches(".*[,;\t].*");
    } else if (HEADER_IN_ANY_ORDER.matcher(line).matches()) {
      throw new BadInputException(
          where + ": expected the columns in the order name,id,size,hard,files,hard");
    } else if (hasCsvHeader && LIKE_A_ROW.matcher(line).matches()) {
      throw new BadInputException(
          where + ": expected name,id,size,hard,files,hard; is the file cut short or edited?");
    }
  }

  private void readJsonRow(String where, String line) {
    JsonRow row;
    try {
      row = ApiJson.bind(Documents.JSON.readTree(line), JsonRow.class);
    } catch (JsonProcessingException e) {
      throw new BadInputException(where + ": not valid JSON; is the file cut short?");
    } catch (IllegalArgumentException notAQuota) {
      return;
    }
    String[] usedAndLimit = row.space().split("/", 2);
    boolean isUser = row.type().toLowerCase(Locale.ROOT).startsWith("u");
    if (usedAndLimit.length == 2 && !isUser) {
      String group = row.name().isEmpty() ? row.id() : row.name();
      add(where, group, row.pool(), usedAndLimit[0], usedAndLimit[1]);
    }
  }

  private void add(String where, String group, String pool, String used, String limit) {
    double limitBytes = parseBytes(where, limit);
    // For no limit, version 7 prints 0, and version 8 the largest 64-bit number.
    boolean unlimited = limitBytes == 0 || limitBytes >= 0x1p63;
    quotas.add(
        new Quota(
            Text.printable(group.strip(), 100),
            Text.printable(pool, 100),
            parseBytes(where, used),
            unlimited ? Double.POSITIVE_INFINITY : limitBytes));
  }

  private static double parseBytes(String where, String cell) {
    String text = cell.replace("\"", "").strip();
    if (text.matches("[?-]")) {
      return Double.NaN;
    }
    if (text.matches("(?i)unlimited|∞")) {
      return Double.POSITIVE_INFINITY;
    }
    Matcher size = SIZE.matcher(text);
    if (!size.matches() || hasThousandsSeparator(size)) {
      throw new BadInputException(where + ": '" + Text.printable(text, 40) + "' is not a size");
    }
    double number = Double.parseDouble(size.group("number"));
    if (size.group("prefix") == null) {
      return number;
    }
    int base = size.group("binary").isEmpty() ? 1000 : 1024;
    int power = "KMGTPE".indexOf(size.group("prefix").toUpperCase(Locale.ROOT)) + 1;
    return number * Math.pow(base, power);
  }

  /** There are no fractions of a byte, so the point in 7.000 must separate thousands. */
  private static boolean hasThousandsSeparator(Matcher size) {
    return size.group("prefix") == null && size.group("number").matches(".*\\.\\d{3}");
  }
}
