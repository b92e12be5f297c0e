package dev.gpumon.ledger.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.card.GpuCard;
import dev.gpumon.api.monitoring.KeyRef;
import dev.gpumon.api.monitoring.UsageSpec;
import dev.gpumon.api.nodeusage.GpuNodeUsage;
import dev.gpumon.api.settings.Prices;
import dev.gpumon.api.settings.SpecChecks;
import dev.gpumon.api.usage.GpuUsage;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.ApiJson;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.Timestamps;
import dev.gpumon.fleet.StoredCard;
import dev.gpumon.ledger.LedgerObject;
import dev.gpumon.ledger.LedgerStore;
import dev.gpumon.ledger.StoredLedger;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Instant;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;

/**
 * A saved ledger: what {@code gpumon ledger export} writes, or what kubectl prints of GpuUsages and
 * GpuNodeUsages. An export is one JSON object on each line: a header, the stored objects, and an
 * end with a checksum. The checksum is of the parsed objects, so line endings and indentation may
 * change.
 */
final class LedgerFile {

  private static final String HEADER = "LedgerExport";
  private static final String END = "LedgerExportEnd";
  private static final String DAY = HasMetadata.getKind(GpuUsage.class);
  private static final String ACCOUNT = HasMetadata.getKind(GpuNodeUsage.class);
  private static final String CARD = HasMetadata.getKind(GpuCard.class);
  private static final Documents.Limit LIMIT = Documents.Limit.streaming(4L << 30);

  /** Takes the file's content. The file may still turn out to be damaged afterwards. */
  interface Reader {

    void day(UsageDay day, String objectUid);

    default void account(LedgerStore.Account account) {}

    default void card(StoredCard card) {}

    /** The cluster that an export was made of. */
    default void cluster(ClusterName name) {}
  }

  private final Path file;
  private final Reader reader;
  private final Checksum checksum = new Checksum();
  private final Set<String> names = new HashSet<>();
  private boolean isExport;
  private boolean ended;

  private LedgerFile(Path file, Reader reader) {
    this.file = file;
    this.reader = reader;
  }

  /** Throws {@link BadInputException} if the file is damaged, or is of a newer format. */
  static void read(Path file, Reader reader) {
    var reading = new LedgerFile(file, reader);
    Documents.eachObject(file, LIMIT, reading::take);
    if (reading.isExport && !reading.ended) {
      throw reading.refused("the export has no end, so the file is cut short");
    }
  }

  private void take(JsonNode object) {
    String kind = object.path("kind").asText();
    if (ended) {
      throw refused("it goes on after the export's end. Give each export a file of its own");
    }
    if (kind.equals(END)) {
      ended = true;
      if (!object.path("sha256").asText().equals(checksum.value())) {
        throw refused("its checksum does not match, so the file is damaged or was edited");
      }
      return;
    }
    checksum.add(object.toString());
    if (kind.equals(HEADER)) {
      takeHeader(object);
    } else if (kind.equals(DAY) || kind.equals(ACCOUNT)) {
      takeStored(kind, object);
    } else if (kind.equals(CARD)) {
      takeCard(object);
    } else {
      throw refused(
          "it is not a saved ledger: it has an object that is not a GpuUsage, GpuNodeUsage or"
              + " GpuCard");
    }
  }

  private void takeCard(JsonNode json) {
    try {
      StoredCard card = ApiJson.bind(json, StoredCard.class).checked();
      SpecChecks.matching(
          file + ": the name of a GpuCard", card.name(), KeyRef.OBJECT, "an object's name");
      reader.card(card);
    } catch (IllegalArgumentException e) {
      throw refused(Text.cause(e));
    }
  }

  private void takeHeader(JsonNode header) {
    isExport = true;
    if (header.path("format").asInt() > UsageDay.FORMAT) {
      throw refused(
          "a newer gpumon wrote it, in format "
              + header.path("format").asInt()
              + ". Use that release");
    }
    reader.cluster(
        new ClusterName(header.path("cluster").asText(), header.path("clusterId").asText()));
  }

  private void takeStored(String kind, JsonNode json) {
    try {
      LedgerObject object = ApiJson.bind(json, LedgerObject.class);
      if (!names.add(kind + object.name())) {
        throw refused("it has " + kind + " " + object.name() + " twice");
      }
      if (object.isNewer()) {
        throw refused("a newer gpumon wrote " + kind + " " + object.name() + ". Use that release");
      }
      if (kind.equals(DAY)) {
        UsageDay day = object.toDay();
        String where = file + ": GpuUsage " + day.day();
        var unused = Prices.of(where + ": prices", day.prices());
        SpecChecks.matching(
            where + ": currency", day.currency(), UsageSpec.CURRENCY, "a currency like USD");
        reader.day(day, object.metadata().uid());
      } else {
        reader.account(object.toAccount());
      }
    } catch (IllegalStateException | IllegalArgumentException e) {
      throw refused(Text.cause(e));
    }
  }

  private BadInputException refused(String why) {
    return new BadInputException(file + ": " + why);
  }

  /**
   * Writes an export. The accounts are read last, so that they show at least the hours that the
   * open days have.
   */
  static void write(StoredLedger store, ClusterName cluster, Instant now, PrintWriter out) {
    var checksum = new Checksum();
    Consumer<JsonNode> print =
        object -> {
          String line = object.toString();
          checksum.add(line);
          out.print(line + "\n");
        };
    print.accept(
        object(HEADER)
            .put("format", UsageDay.FORMAT)
            .put("cluster", cluster.name())
            .put("clusterId", cluster.id())
            .put("exported", Timestamps.format(now)));
    store.dayObjects(day -> print.accept(toJson(DAY, day)));
    cardObjects(store.client()).forEach(card -> print.accept(toJson(CARD, card)));
    store.accountObjects(account -> print.accept(toJson(ACCOUNT, account)));
    out.print(object(END).put("sha256", checksum.value()) + "\n");
  }

  private static List<LedgerObject> cardObjects(KubernetesClient client) {
    return ResourceQuery.of(StoredCard.ALL.what(), StoredCard.ALL.path(), LedgerObject.class)
        .listIfServed(client);
  }

  private static ObjectNode object(String kind) {
    return Documents.JSON.createObjectNode().put("kind", kind);
  }

  /** The spec is copied as it is stored, with any fields that this release does not know. */
  private static JsonNode toJson(String kind, LedgerObject stored) {
    ObjectNode object = object(kind);
    object
        .putObject("metadata")
        .put("name", stored.name())
        .put("uid", stored.metadata().uid())
        .set("labels", Documents.JSON.valueToTree(new TreeMap<>(stored.metadata().labels())));
    return stored.spec().isMissingNode() ? object : object.set("spec", stored.spec());
  }

  private static final class Checksum {

    private final MessageDigest digest;

    Checksum() {
      try {
        digest = MessageDigest.getInstance("SHA-256");
      } catch (NoSuchAlgorithmException e) {
        throw new AssertionError("every Java has SHA-256", e);
      }
    }

    void add(String line) {
      digest.update((line + "\n").getBytes(UTF_8));
    }

    String value() {
      return HexFormat.of().formatHex(digest.digest());
    }
  }
}
