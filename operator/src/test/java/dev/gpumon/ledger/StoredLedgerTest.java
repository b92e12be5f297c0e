package dev.gpumon.ledger;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.gpumon.api.Names;
import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.ApiPaths;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.server.mock.EnableKubernetesMockClient;
import io.fabric8.kubernetes.client.server.mock.KubernetesMockServer;
import io.fabric8.mockwebserver.http.RecordedRequest;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * The requests that {@link StoredLedger} sends, and what it makes of odd answers. The mock server
 * knows no GET of a single object, just as the operator's and the agents' roles allow none.
 */
@EnableKubernetesMockClient(https = false)
class StoredLedgerTest {
  private static final LocalDate DATE = LocalDate.parse("2026-03-01");
  private static final String DAY_PATH = StoredLedger.DAYS + "/2026-03-01";
  private static final List<UsageRow> ROWS =
      List.of(new RowBuilder("", "ml", "Job/a", "T4").used(60).build());
  private static final UsageDay DAY =
      new UsageDay(
              1,
              "2026-03-01",
              "2026-03-01T00:00:00Z",
              "2026-03-01T01:00:00Z",
              /* closed= */ false,
              "USD",
              List.of(),
              List.of(),
              Map.of(),
              /* nodes= */ null,
              /* sharedNamespaces= */ null,
              /* unseenBeforeLoss= */ null,
              null)
          .withUsage(ROWS);
  private static final String DAY_SPEC =
      """
      {'version': 1, 'day': '2026-03-01', 'from': '2026-03-01T00:00:00Z', 'until': '2026-03-01T01:00:00Z',
       'closed': false, 'currency': 'USD', 'prices': [], 'teams': {},
       'format2': {'cluster': '', 'clusterId': '', 'mixed': false, 'restored': false, 'lookup': {'pools': [], 'labelSets': []}},
       'rows': [{'namespace': 'ml', 'workload': 'Job/a', 'model': 'T4', 'used': 60}]}\
      """;
  private static final NodeAccount ACCOUNT =
      new NodeAccount(
          1, "n", 2, List.of(NodeAccount.Part.of(DAY.day(), DAY.from(), DAY.until(), ROWS)));
  private static final String ACCOUNT_SPEC =
      """
      {'version': 1, 'node': 'n', 'gpus': 2, 'days': [
        {'day': '2026-03-01', 'from': '2026-03-01T00:00:00Z', 'until': '2026-03-01T01:00:00Z',
         'format2': {'pools': [], 'labelSets': []},
         'rows': [{'namespace': 'ml', 'workload': 'Job/a', 'model': 'T4', 'used': 60}]}]}\
      """;

  KubernetesMockServer server;
  KubernetesClient client;
  private StoredLedger store;

  @BeforeEach
  void connect() {
    store = new StoredLedger(client);
  }

  @Test
  void aNewDayIsCreatedWithNoNullAndNoZero() throws Exception {
    server.expect().post().withPath(StoredLedger.DAYS).andReturn(201, "{}").once();
    store.write(DAY, null);
    assertOnlyRequestHas(
        """
        {'apiVersion': 'gpumon.dev/%s', 'kind': 'GpuUsage', 'spec': %s,
         'metadata': {'name': '2026-03-01', 'labels': {'gpumon.dev/closed': 'false'}}}
        """
            .formatted(Names.VERSION, DAY_SPEC));
  }

  @Test
  void aDayThatSomeoneElseHasChangedIsNotOverwritten() throws Exception {
    String conflict =
        "{'apiVersion': 'v1', 'kind': 'Status', 'code': 409, 'message': 'it was modified'}";
    server.expect().put().withPath(DAY_PATH).andReturn(409, json(conflict)).once();
    assertThatThrownBy(() -> store.write(DAY, "7"))
        .satisfies(error -> assertThat(Text.cause(error)).isEqualTo("it was modified"));
    assertOnlyRequestHas(
        """
        {'apiVersion': 'gpumon.dev/%s', 'kind': 'GpuUsage', 'spec': %s,
         'metadata': {'name': '2026-03-01', 'resourceVersion': '7', 'labels': {'gpumon.dev/closed': 'false'}}}
        """
            .formatted(Names.VERSION, DAY_SPEC));
  }

  @Test
  void anAccountIsPatchedWithItsLastDay() throws Exception {
    String path = StoredLedger.ACCOUNTS + "/uid.1";
    server.expect().patch().withPath(path).andReturn(200, "{}").once();
    store.write("uid.1", ACCOUNT);
    RecordedRequest request =
        assertOnlyRequestHas(
            """
            {'apiVersion': 'gpumon.dev/%s', 'kind': 'GpuNodeUsage', 'spec': %s,
             'metadata': {'name': 'uid.1', 'labels': {'gpumon.dev/day': '2026-03-01'}}}
            """
                .formatted(Names.VERSION, ACCOUNT_SPEC));
    assertThat(request.getHeader("Content-Type")).startsWith("application/merge-patch+json");
  }

  @Test
  void anAccountThatDoesNotBindCanStillBeMarked() throws Exception {
    String answer =
        "{'apiVersion': 'gpumon.dev/%s', 'kind': 'GpuNodeUsage', 'spec': {'gpus': 99999999999}}"
            .formatted(Names.VERSION);
    server
        .expect()
        .patch()
        .withPath(StoredLedger.ACCOUNTS + "/uid.1")
        .andReturn(200, json(answer))
        .once();
    store.markUncounted("uid.1", DATE);
    RecordedRequest request =
        assertOnlyRequestHas("{'metadata': {'labels': {'gpumon.dev/uncounted': '2026-03-01'}}}");
    assertThat(request.getHeader("Content-Type")).startsWith("application/merge-patch+json");
  }

  @Test
  void aDayIsDeletedInOneRequest() throws InterruptedException {
    String done =
        "{'apiVersion': 'v1', 'kind': 'Status', 'status': 'Success', 'details': {'name':"
            + " '2026-03-01'}}";
    server.expect().delete().withPath(DAY_PATH).andReturn(200, json(done)).once();
    store.delete(DATE);
    assertThat(server.getRequestCount()).isOne();
    assertThat(server.takeRequest().getPath()).isEqualTo(DAY_PATH);
  }

  @Test
  void accountsAreDeletedUntilABatchIsEmpty() {
    String path =
        ApiPaths.withParameter(
                StoredLedger.ACCOUNTS,
                "labelSelector",
                "gpumon.dev/day=2026-03-01,!gpumon.dev/uncounted")
            + "&limit=200";
    String batch =
        "{'kind': 'List', 'items': [{'metadata': {'name': 'a', 'creationTimestamp':"
            + " '2026-03-01T00:00:00Z'}, 'spec': {}}]}";
    server.expect().delete().withPath(path).andReturn(200, json(batch)).times(2);
    server.expect().delete().withPath(path).andReturn(200, json("{'items': []}")).once();
    store.deleteAccounts(DATE);
    assertThat(server.getRequestCount()).isEqualTo(3);
  }

  @Test
  void aDayIsReadWithItsVersionAndItsLastWrite() {
    serveDay(DAY_SPEC);
    assertThat(store.read(DATE))
        .contains(new LedgerStore.Day(DAY, "7", Instant.parse("2026-03-01T02:00:00Z")));
  }

  @Test
  void aDayOfANewerFormatIsAnErrorThatNamesTheVersion() {
    serveDay("{'version': 3, 'rows': 'of another shape'}");
    assertThatThrownBy(() -> store.read(DATE))
        .hasMessage(
            "GpuUsage 2026-03-01 cannot be read: it has format version 3, and this gpumon knows"
                + " only 1 to 2");
  }

  @Test
  void anAccountThatIsNotValidIsListedWithoutContent() {
    String list =
        """
        {'items': [
          {'metadata': {'name': 'a.1'}, 'spec': %s},
          {'metadata': {'name': 'b.1', 'labels': {'gpumon.dev/uncounted': '2026-03-01'}}, 'spec': %s},
          {'metadata': {'name': 'c.1'}, 'spec': %s},
          {'metadata': {'name': 'd.1'}, 'spec': %s},
          {'metadata': {'name': 'e.1', 'creationTimestamp': 'odd'}, 'spec': {}}]}
        """
            .formatted(
                ACCOUNT_SPEC,
                ACCOUNT_SPEC.replace("'gpus': 2", "'gpus': 99999999999"),
                ACCOUNT_SPEC.replace("'used': 60", "'used': -60"),
                ACCOUNT_SPEC.replace("2026-03-01T01:00:00Z", "later"));
    server
        .expect()
        .get()
        .withPath(StoredLedger.ACCOUNTS + "?limit=500")
        .andReturn(200, json(list))
        .once();
    List<LedgerStore.Account> accounts = new ArrayList<>();
    store.accounts(accounts::add);
    assertThat(accounts)
        .extracting(
            LedgerStore.Account::nodeUid,
            LedgerStore.Account::content,
            LedgerStore.Account::markedOn)
        .containsExactly(
            tuple("a", ACCOUNT, null),
            tuple("b", null, DATE),
            tuple("c", null, null),
            tuple("d", null, null),
            tuple("e", null, null));
  }

  private void serveDay(String spec) {
    String list =
        """
        {'items': [{'spec': %s, 'metadata': {
          'name': '2026-03-01', 'resourceVersion': '7', 'creationTimestamp': '2026-03-01T00:15:00Z',
          'managedFields': [{'time': '2026-03-01T02:00:00Z'}, {'time': '2026-03-01T01:00:00Z'}]}}]}
        """
            .formatted(spec);
    String path = StoredLedger.DAYS + "?fieldSelector=metadata.name%3D2026-03-01&limit=500";
    server.expect().get().withPath(path).andReturn(200, json(list)).once();
  }

  private RecordedRequest assertOnlyRequestHas(String body) throws Exception {
    assertThat(server.getRequestCount()).isOne();
    RecordedRequest request = server.takeRequest();
    assertThat(Documents.JSON.readTree(request.getUtf8Body()))
        .isEqualTo(Documents.JSON.readTree(json(body)));
    return request;
  }

  private static String json(String singleQuoted) {
    return singleQuoted.replace('\'', '"');
  }
}
