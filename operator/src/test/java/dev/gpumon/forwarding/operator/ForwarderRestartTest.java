package dev.gpumon.forwarding.operator;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.monitoring.GpuMonitoringSpec;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.base.http.MetricsToken;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.install.InstallState;
import io.fabric8.kubernetes.api.model.PodTemplateSpec;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import java.util.Base64;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Which changes restart the forwarder's pods when its token, CA and header share one Secret. */
class ForwarderRestartTest {
  private static final String SPEC =
      """
      forwarding:
        remoteWrite:
          url: https://store/write
          caSecretRef: {name: push}
          bearerTokenSecretRef: {name: push}
          headers: [{name: X-Scope-OrgID, valueSecretRef: {name: push, key: tenant}}]
      """;

  private final Secret push = secret("push", "token", "ca.crt", "tenant");
  private final Secret metricsToken = secret(MetricsToken.SECRET, MetricsToken.KEY);
  private final PodTemplateSpec running = plannedPods();

  @ParameterizedTest
  @ValueSource(strings = {"token", "a-key-that-is-not-used"})
  void aNewTokenBesideTheCaRestartsNothing(String key) {
    write(push, key, "new");

    assertThat(plannedPods()).isEqualTo(running);
  }

  @ParameterizedTest
  @ValueSource(strings = {"ca.crt", "tenant"})
  void aNewCaOrHeaderRestartsThePods(String key) {
    write(push, key, "new");

    assertThat(plannedPods()).isNotEqualTo(running);
  }

  @Test
  void aNewMetricsTokenRestartsThePods() {
    write(metricsToken, MetricsToken.KEY, "new");

    assertThat(plannedPods()).isNotEqualTo(running);
  }

  @Test
  void writingTheSameValuesAgainRestartsNothing() {
    write(push, "ca.crt", "old");
    write(metricsToken, MetricsToken.KEY, "old");

    assertThat(plannedPods()).isEqualTo(running);
  }

  @Test
  void aGuessAtAValueCannotBeCheckedWithoutTheSecretsUid() {
    push.getMetadata().setUid("another");

    assertThat(plannedPods()).isNotEqualTo(running);
  }

  private PodTemplateSpec plannedPods() {
    return ForwarderPlanner.plan(
            Settings.of(Kube.SERIALIZATION.unmarshal(SPEC, GpuMonitoringSpec.class)),
            ChartSettings.of("gpumon", new ChartSettings.Image("gpumon", null, List.of())),
            InstallState.fresh("stack", null, List.of(push, metricsToken)))
        .objects()
        .stream()
        .filter(DaemonSet.class::isInstance)
        .map(object -> ((DaemonSet) object).getSpec().getTemplate())
        .findFirst()
        .orElseThrow();
  }

  private static Secret secret(String name, String... keys) {
    Secret secret =
        new SecretBuilder()
            .withNewMetadata()
            .withNamespace("gpumon")
            .withName(name)
            .withUid("uid-of-" + name)
            .withResourceVersion("1")
            .endMetadata()
            .build();
    for (String key : keys) {
      write(secret, key, "old");
    }
    return secret;
  }

  /** Like the API server, this raises the version of the whole Secret. */
  private static void write(Secret secret, String key, String value) {
    secret.getData().put(key, Base64.getEncoder().encodeToString(value.getBytes(UTF_8)));
    long version = Long.parseLong(secret.getMetadata().getResourceVersion());
    secret.getMetadata().setResourceVersion(String.valueOf(version + 1));
  }
}
