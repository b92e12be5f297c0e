package dev.gpumon.ledger;

import dev.gpumon.api.Names;
import dev.gpumon.api.nodeusage.GpuNodeUsage;
import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.usage.GpuUsage;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.base.kube.ApiWrites;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.Metadata;
import dev.gpumon.base.kube.ResourceQuery;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.RequestConfigBuilder;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import java.time.Duration;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the ledger in the API server: a GpuUsage for each day, and a GpuNodeUsage for each account
 * of an agent. Nothing else reads or writes these two kinds.
 *
 * <p>The operator and the agents may not {@code get} them. So every read here is a list, and every
 * write hands fabric8 an object, without which it would first get one.
 */
public record StoredLedger(KubernetesClient client) implements LedgerStore {

  public static final String DAYS = ApiPaths.of(GpuUsage.class, /* namespace= */ null);
  public static final String ACCOUNTS = ApiPaths.of(GpuNodeUsage.class, /* namespace= */ null);

  /**
   * The label of an account that is kept because some of its hours are in no day. Its value is the
   * day on which it was set.
   */
  public static final String UNCOUNTED = Names.GROUP + "/uncounted";

  /** The label of a day that says whether it is closed. */
  private static final String CLOSED = Names.GROUP + "/closed";

  /** The label of an account that names the last of its days. */
  static final String LAST_DAY = Names.GROUP + "/day";

  private static final int DAYS_PER_PAGE = 20;
  private static final int ACCOUNTS_PER_DELETE = 200;

  /** For a longer period, it is faster to ask the index first which days exist. */
  private static final int MAX_DAYS_WITHOUT_INDEX = 100;

  /** A day can be over a megabyte, so a write gets longer than other requests. */
  private static final Duration WRITE_TIMEOUT = Duration.ofSeconds(30);

  /** Throws with the code 404 if the CRD is missing. */
  @Override
  public NavigableMap<LocalDate, Boolean> index() {
    NavigableMap<LocalDate, Boolean> days = new TreeMap<>();
    for (LedgerObject object : dayQuery().metadataOnly().inPagesOf(DAYS_PER_PAGE).list(client)) {
      boolean closed = object.label(CLOSED).equals("true");
      LedgerTime.parseDay(object.name()).ifPresent(day -> days.put(day, closed));
    }
    return days;
  }

  /** It selects by name. To select by a label, a server may have to decode the whole ledger. */
  @Override
  public Optional<Day> read(LocalDate day) {
    return dayQuery().where("metadata.name=" + day).list(client).stream()
        .findFirst()
        .map(object -> new Day(object.toDay(), object.resourceVersion(), object.written()));
  }

  /** Reads those of the days that are stored, one at a time. */
  public void read(List<LocalDate> days, Consumer<LedgerObject> each) {
    List<LocalDate> wanted =
        days.size() > MAX_DAYS_WITHOUT_INDEX
            ? days.stream().filter(index()::containsKey).toList()
            : days;
    wanted.forEach(day -> dayQuery().where("metadata.name=" + day).list(client).forEach(each));
  }

  /** Reads all days, oldest first. */
  public void dayObjects(Consumer<LedgerObject> each) {
    dayQuery().inPagesOf(DAYS_PER_PAGE).forEach(client, each);
  }

  /** A day that cannot be read is an error. It must never look like a day that is not there. */
  private static ResourceQuery<LedgerObject> dayQuery() {
    return ResourceQuery.of("the ledger's days", DAYS, LedgerObject.class)
        .ifUnreadable(
            object -> {
              throw LedgerObject.unreadableDay(object.name(), object.error());
            });
  }

  @Override
  public void write(UsageDay day, @Nullable String version) {
    var object = new GpuUsage();
    object.setMetadata(
        new ObjectMetaBuilder()
            .withName(day.day())
            .addToLabels(CLOSED, String.valueOf(day.closed()))
            .withResourceVersion(version)
            .build());
    object.setSpec(day);
    if (version == null) {
      forWrites().resource(object).create();
    } else {
      forWrites().resource(object).update();
    }
  }

  @Override
  public void delete(LocalDate day) {
    client.resources(GpuUsage.class).withName(day.toString()).delete();
  }

  /** Creates or replaces an account. {@code name} begins with the Node's UID and a dot. */
  public void write(String name, NodeAccount account) {
    String lastDay = account.days().get(account.days().size() - 1).day();
    var object = new GpuNodeUsage();
    object.setMetadata(
        new ObjectMetaBuilder().withName(name).addToLabels(LAST_DAY, lastDay).build());
    object.setSpec(account);
    ApiWrites.mergeOrCreate(forWrites(), object, Kube.SERIALIZATION.asJson(object));
  }

  /** Returns a number that changes when any account does. */
  public int accountsFingerprint() {
    var sum = new AtomicInteger();
    ResourceQuery.of("the accounts", ACCOUNTS, Metadata.OnlyBasic.class)
        .metadataOnly()
        .forEach(client, object -> sum.addAndGet(object.metadata().hashCode()));
    return sum.get();
  }

  @Override
  public void accounts(Consumer<Account> each) {
    accountObjects(object -> each.accept(object.toAccount()));
  }

  /** One that cannot be read is handed over as not valid, so that it is kept and reported. */
  public void accountObjects(Consumer<LedgerObject> each) {
    ResourceQuery.of("the accounts", ACCOUNTS, LedgerObject.class)
        .ifUnreadable(object -> LedgerObject.empty(object.name()))
        .forEach(client, each);
  }

  /**
   * It does not use {@link GpuNodeUsage}, because the answer may be an account that does not bind.
   */
  @Override
  public void markUncounted(String account, LocalDate today) {
    var object = new GenericKubernetesResource();
    object.setMetadata(new ObjectMetaBuilder().withName(account).build());
    var patch = Map.of("metadata", Map.of("labels", Map.of(UNCOUNTED, today.toString())));
    forWrites()
        .genericKubernetesResources(ResourceDefinitionContext.fromResourceType(GpuNodeUsage.class))
        .resource(object)
        .patch(PatchContext.of(PatchType.JSON_MERGE), Kube.SERIALIZATION.asJson(patch));
  }

  /**
   * The server answers with all the objects that it has deleted, so they go in batches. fabric8's
   * own call cannot set such a limit.
   */
  @Override
  public void deleteAccounts(LocalDate lastDay) {
    String selector = LAST_DAY + "=" + lastDay + ",!" + UNCOUNTED;
    String batch =
        ApiPaths.withParameter(ACCOUNTS, "labelSelector", selector)
            + "&limit="
            + ACCOUNTS_PER_DELETE;
    String answer;
    do {
      answer = client.raw(batch, "DELETE", null);
    } while (answer != null && !Kube.SERIALIZATION.unmarshal(answer, Deleted.class).isEmpty());
  }

  /** The server's answer to the deletion of a collection. */
  private record Deleted(@Nullable List<Object> items) {
    boolean isEmpty() {
      return items == null || items.isEmpty();
    }
  }

  private KubernetesClient forWrites() {
    var config =
        new RequestConfigBuilder(client.getConfiguration().getRequestConfig())
            .withRequestTimeout((int) WRITE_TIMEOUT.toMillis())
            .build();
    return client.newClient(config).adapt(KubernetesClient.class);
  }
}
