package dev.gpumon.ledger;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.Names;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.ApiStream;
import dev.gpumon.base.kube.Fields;
import dev.gpumon.base.kube.Kube;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Instant;
import java.time.LocalDate;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The ledger's two kinds in the API server. Nothing else binds one. */
public record StoredLedger(KubernetesClient client) implements LedgerStore {

  public static final String DAYS = "/apis/" + Names.GROUP + "/" + Names.VERSION + "/gpuusages";
  public static final String ACCOUNTS =
      "/apis/" + Names.GROUP + "/" + Names.VERSION + "/gpunodeusages";

  private static final String CLOSED = Names.GROUP + "/closed";

  /** On an account: the last of its days. */
  private static final String DAY = Names.GROUP + "/day";

  /** On an account that is kept because some of its hours are in no day: since when. */
  public static final String UNCOUNTED = Names.GROUP + "/uncounted";

  private static final Fields STORED =
      Fields.of("spec", "metadata/labels,creationTimestamp", "metadata/managedFields/time");

  private static final int DAYS_AT_ONCE = 20;
  private static final int MOST_TRIED = 100;
  private static final int DELETED_AT_ONCE = 200;
  private static final long MOST_SECONDS = NodeStatus.MAX_GPUS * 86_400L;
  private static final long MOST_JOULES = 10_000 * MOST_SECONDS;

  /** Throws with the code 404 if the CRD is missing. */
  @Override
  public NavigableMap<LocalDate, Boolean> index() {
    NavigableMap<LocalDate, Boolean> days = new TreeMap<>();
    ApiStream.listMetadata(
        client,
        DAYS,
        DAYS_AT_ONCE,
        Fields.of("metadata/labels"),
        object ->
            date(object.at("/metadata/name").asText())
                .ifPresent(
                    day -> days.put(day, object.at("/metadata/labels").path(CLOSED).asBoolean())));
    return days;
  }

  /** By its name. To choose days by a label, a server may decode the whole ledger first. */
  @Override
  public Optional<Day> read(LocalDate day) {
    List<Day> found = new ArrayList<>();
    ApiStream.list(
        client,
        ApiStream.with(DAYS, "fieldSelector", "metadata.name=" + day),
        STORED,
        object ->
            found.add(
                new Day(
                    bind(object),
                    object.at("/metadata/resourceVersion").asText(),
                    written(object.path("metadata")))));
    return found.stream().findFirst();
  }

  /** Those of these days that are stored, one at a time. Of a long period, most are not. */
  public void read(List<LocalDate> days, Consumer<UsageDay> each) {
    (days.size() > MOST_TRIED ? days.stream().filter(index()::containsKey) : days.stream())
        .forEach(day -> read(day).map(Day::content).ifPresent(each));
  }

  private static UsageDay bind(JsonNode object) {
    String name = object.at("/metadata/name").asText();
    JsonNode spec = object.path("spec");
    try {
      if (spec.path("version").asInt() != UsageDay.VERSION) {
        throw new BadInputException(
            "it has format version "
                + spec.path("version")
                + ", and this gpumon knows only "
                + UsageDay.VERSION);
      }
      if (date(name).isEmpty()
          || !spec.path("day").asText().equals(name)
          || Kube.time(spec.path("from")).isEmpty()
          || Kube.time(spec.path("until")).isEmpty()) {
        throw new BadInputException("its name, day, from and until do not make a day");
      }
      return Documents.bindKnown("spec", spec, UsageDay.class);
    } catch (BadInputException e) {
      throw new IllegalStateException("GpuUsage " + name + " cannot be read: " + e.getMessage());
    }
  }

  @Override
  public void write(UsageDay day, @Nullable String version) {
    ObjectNode object = object("GpuUsage", day.day(), day);
    object.withObject("/metadata/labels").put(CLOSED, String.valueOf(day.closed()));

    object.withObjectProperty("metadata").put("resourceVersion", version).removeNulls();
    Kube.send(
        client,
        version == null ? "POST" : "PUT",
        version == null ? DAYS : DAYS + "/" + day.day(),
        object);
  }

  @Override
  public void delete(LocalDate day) {
    client.raw(DAYS + "/" + day, "DELETE", null);
  }

  /** Its name begins with its Node's UID and a dot. */
  public void write(String name, NodeAccount account) {
    ObjectNode object = object("GpuNodeUsage", name, account);
    object
        .withObject("/metadata/labels")
        .put(DAY, account.days().get(account.days().size() - 1).day());
    Kube.send(
        client, "PATCH", ACCOUNTS + "/" + name + "?force=true&fieldManager=" + Names.AGENT, object);
  }

  private static ObjectNode object(String kind, String name, Object spec) {
    ObjectNode object =
        Documents.JSON
            .createObjectNode()
            .put("apiVersion", Names.GROUP + "/" + Names.VERSION)
            .put("kind", kind);
    object.putObject("metadata").put("name", name);
    return object.set("spec", Documents.withoutNulls(Documents.JSON.valueToTree(spec)));
  }

  /** Changes when any account does. */
  public int accountsFingerprint() {
    var sum = new AtomicInteger();
    ApiStream.listMetadata(
        client,
        ACCOUNTS,
        Fields.of("metadata/name"),
        object -> sum.addAndGet(object.path("metadata").hashCode()));
    return sum.get();
  }

  @Override
  public void accounts(Consumer<Account> each) {
    ApiStream.list(
        client,
        ACCOUNTS,
        STORED,
        object -> {
          JsonNode metadata = object.path("metadata");
          String name = metadata.path("name").asText();
          each.accept(
              new Account(
                  name,
                  name.split("\\.", 2)[0],
                  believed(object.path("spec")),
                  metadata.path("labels").path(DAY).asText(),
                  written(metadata),
                  date(metadata.path("labels").path(UNCOUNTED).asText()).orElse(null)));
        });
  }

  private static Instant written(JsonNode metadata) {
    return Stream.concat(
            Stream.of(metadata.path("creationTimestamp")), metadata.findValues("time").stream())
        .flatMap(time -> Kube.time(time).stream())
        .max(Comparator.naturalOrder())
        .orElse(Instant.EPOCH);
  }

  @Override
  public void markUncounted(String account, LocalDate today) {
    Kube.mergePatch(
        client,
        ACCOUNTS + "/" + account,
        Map.of("metadata", Map.of("labels", Map.of(UNCOUNTED, today.toString()))));
  }

  /** A broken node may have written it, and that must cost no other node's hours. */
  private static @Nullable NodeAccount believed(JsonNode spec) {
    try {
      boolean dated =
          spec.path("days")
              .valueStream()
              .allMatch(
                  part ->
                      date(part.path("day").asText()).isPresent()
                          && Kube.time(part.path("from")).isPresent()
                          && Kube.time(part.path("until")).isPresent());
      NodeAccount account =
          dated && spec.path("version").asInt() == NodeAccount.VERSION
              ? Documents.bindKnown("spec", spec, NodeAccount.class)
              : null;
      return account != null
              && account.gpus() > 0
              && account.gpus() <= NodeStatus.MAX_GPUS
              && account.days().stream()
                  .flatMap(part -> part.rows().stream())
                  .allMatch(StoredLedger::isSane)
          ? account
          : null;
    } catch (BadInputException e) {
      return null;
    }
  }

  private static boolean isSane(UsageRow row) {
    return LongStream.of(row.used(), row.idle(), row.unmeasured(), row.unallocated(), row.illegal())
            .allMatch(seconds -> seconds >= 0 && seconds <= MOST_SECONDS)
        && row.unseen() == 0
        && row.joules() >= 0
        && row.joules() <= MOST_JOULES
        && Stream.of(row.team(), row.namespace(), row.workload(), row.model())
            .allMatch(text -> text.length() <= UsageRow.LONGEST_NAME)
        && row.namespace().matches("[-a-z0-9]{0,63}");
  }

  @Override
  public void deleteAccounts(LocalDate lastDay) {
    String some =
        ApiStream.with(ACCOUNTS, "labelSelector", DAY + "=" + lastDay + ",!" + UNCOUNTED)
            + "&limit="
            + DELETED_AT_ONCE;
    String deleted;
    do {
      deleted = client.raw(some, "DELETE", null);
    } while (deleted != null
        && !Kube.SERIALIZATION.unmarshal(deleted, JsonNode.class).path("items").isEmpty());
  }

  public static Optional<LocalDate> date(String text) {
    try {
      return text.length() == 10 ? Optional.of(LocalDate.parse(text)) : Optional.empty();
    } catch (DateTimeParseException e) {
      return Optional.empty();
    }
  }
}
