package dev.gpumon.e2e.standin;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Stands in for dcgm-exporter. Like the real one, it reads its CSV once and will not start on a bad
 * one.
 */
public final class ExporterStandIn implements AutoCloseable {
  /** Its own bundled list, much shortened. */
  public static final String BUNDLED =
      "DCGM_FI_DEV_GPU_UTIL, gauge, GPU utilization.\nDCGM_FI_DEV_FB_USED, gauge, Used memory.\n";

  /**
   * The first GPU's values; each further GPU has half of the one before. They differ from the fake
   * driver's.
   */
  private static final Map<String, Double> VALUES =
      Map.of(
          "GPU_UTIL",
          80.0,
          "MEM_COPY_UTIL",
          40.0,
          "FB_USED",
          40_960.0,
          "POWER_USAGE",
          300.0,
          "GPU_TEMP",
          70.0,
          "MEMORY_TEMP",
          76.0);

  /** Numbers of no entity, and the switches' own fields: DCGM gives these for each NVSwitch. */
  private static final Pattern OF_SWITCHES =
      Pattern.compile(
          "DCGM_FI_(DEV_COUNT|SYSTEM_GPU_\\w+|CUDA_DRIVER_VERSION|BIND_UNBIND_EVENT|DEV_DIAG_\\w+_RESULT|IMEX_DAEMON_STATUS|DEV_SXID_\\w+|DEV_NVSWITCH_(?!LINK_)\\w+)");

  /** Whether /metrics answers 500 for a cause of the node's own. */
  public volatile BooleanSupplier broken = () -> false;

  private final HttpServer server;
  private final List<List<String>> fields;
  private final Map<String, Double> values = new ConcurrentHashMap<>(VALUES);

  /** Throws {@link IllegalArgumentException} where the real one would exit. */
  public ExporterStandIn(
      InetSocketAddress address, String tag, String csv, Optional<Path> fieldTable)
      throws IOException {
    fields = parse(tag, csv, fieldTable);
    // It plays a node with NVSwitches. The real one labels them all alike, and 4.8.3 refuses equal
    // series.
    boolean equalSeries =
        tag.endsWith("4.8.3")
            && fields.stream()
                .anyMatch(
                    row ->
                        !row.get(1).equals("label") && OF_SWITCHES.matcher(row.get(0)).matches());
    server = HttpServer.create(address, 0);
    server.createContext(
        "/",
        exchange -> {
          try (exchange) {
            boolean fails =
                (equalSeries || broken.getAsBoolean())
                    && exchange.getRequestURI().getPath().equals("/metrics");
            byte[] body = (fails ? "internal server error\n" : scrape()).getBytes(UTF_8);
            exchange.getResponseHeaders().set("Content-Type", "text/plain; version=0.0.4");
            exchange.sendResponseHeaders(fails ? 500 : 200, body.length);
            exchange.getResponseBody().write(body);
          }
        });

    server.start();
  }

  /** In a pod; the one argument is the image's tag. */
  public static void main(String[] arguments) throws IOException {
    Path collectors = Path.of(System.getenv("DCGM_EXPORTER_COLLECTORS"));
    String csv =
        collectors.endsWith("dcp-metrics-included.csv") ? BUNDLED : Files.readString(collectors);
    var exporter =
        new ExporterStandIn(
            new InetSocketAddress(9400),
            arguments[0],
            csv,
            Optional.of(Path.of("/dcgm-fields.tsv")).filter(Files::exists));
    Runtime.getRuntime().addShutdownHook(new Thread(exporter::close));
  }

  /**
   * Without the table of every field, only the one name that varies among ours is checked by
   * version.
   */
  public static List<List<String>> parse(String tag, String csv, Optional<Path> fieldTable)
      throws IOException {
    Map<String, String> valueTypes =
        fieldTable.isPresent() ? valueTypes(fieldTable.get(), tag) : Map.of();
    String unknown =
        tag.startsWith("3.")
            ? "DCGM_FI_DEV_CLOCKS_EVENT_REASONS"
            : tag.matches(".*-4\\.8\\.[01]") ? "DCGM_FI_DEV_CLOCK_THROTTLE_REASONS" : "";
    List<List<String>> rows = new ArrayList<>();
    for (String line :
        csv.lines().filter(each -> !each.isEmpty() && !each.startsWith("#")).toList()) {
      List<String> row =
          Arrays.stream(line.split(",", -1)).map(cell -> cell.replaceAll("^ +| +$", "")).toList();
      if (row.size() != 3
          || line.contains("\"")
          || !Set.of("gauge", "counter", "label").contains(row.get(1))) {
        throw new IllegalArgumentException("malformed record: " + line);
      }
      String name = row.get(0);
      if (name.equals(unknown)
          || !name.matches("DCGM_FI_[A-Z0-9_]+")
          || (fieldTable.isPresent() && !valueTypes.containsKey(name))) {
        throw new IllegalArgumentException("could not find DCGM field " + name);
      }
      if ("binary".equals(valueTypes.get(name))
          || ("string".equals(valueTypes.get(name)) && !row.get(1).equals("label"))) {
        throw new IllegalArgumentException(name + " has no number to export");
      }
      rows.add(row);
    }
    if (rows.size() > 127) {
      throw new IllegalArgumentException("too many fields for one group");
    }
    return rows;
  }

  private static Map<String, String> valueTypes(Path table, String tag) throws IOException {
    List<List<String>> rows =
        Files.readAllLines(table).stream().map(line -> List.of(line.split("\t", -1))).toList();
    int known = rows.get(0).indexOf("in_" + (tag.startsWith("3.3.") ? "3.3.x" : tag));
    int type = rows.get(0).indexOf("value_type");
    return rows.stream()
        .filter(row -> row.get(known).equals("y"))
        .collect(
            Collectors.toMap(row -> row.get(0), row -> row.get(type), (first, second) -> first));
  }

  public int port() {
    return server.getAddress().getPort();
  }

  private String scrape() {
    var out = new StringBuilder();
    for (List<String> field : fields.stream().filter(row -> !row.get(1).equals("label")).toList()) {
      String name = field.get(0);
      out.append(
          "# HELP %1$s %2$s\n# TYPE %1$s %3$s\n".formatted(name, field.get(2), field.get(1)));
      for (int gpu = 0; gpu < Hardware.GPUS; gpu++) {
        String labels =
            "gpu=\"%d\",UUID=\"%s\",Hostname=\"%s\""
                .formatted(gpu, Hardware.uuid(gpu), Hardware.NODE);
        // On current exporters this one is absent until the first error.
        if (!name.endsWith("XID_ERRORS")) {
          out.append(
              "%s{%s} %s\n"
                  .formatted(
                      name,
                      labels,
                      values.getOrDefault(name.replace("DCGM_FI_DEV_", ""), 0.0) / (1 << gpu)));
        }
      }
    }
    return out.toString();
  }

  @Override
  public void close() {
    server.stop(0);
  }
}
