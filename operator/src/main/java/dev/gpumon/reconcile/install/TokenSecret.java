package dev.gpumon.reconcile.install;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gpumon.api.Names;
import dev.gpumon.api.monitoring.KeyRef;
import dev.gpumon.base.http.MetricsToken;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.Timestamps;
import dev.gpumon.reconcile.ChartSettings;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.Map;
import java.util.TreeMap;

/**
 * The Secret with the {@link MetricsToken}. It is in no plan that is printed, and it is written
 * only when it is missing, so a person may bring their own.
 */
public final class TokenSecret {
  public static final KeyRef.Resolved REF =
      new KeyRef.Resolved(MetricsToken.SECRET, MetricsToken.KEY);

  /**
   * vmagent takes the token as a password, and a PodMonitor wants the user's name in a Secret too.
   */
  public static final String USER_KEY = "username";

  public static final String USER = "gpumon";

  /** Long enough for Prometheus to load a PodMonitor, and for a forwarder to roll out. */
  private static final Duration CHANGEOVER = Duration.ofMinutes(10);

  private TokenSecret() {}

  public static Secret of(
      String token, ChartSettings chart, InstallState state, OwnerReference owner, Instant now) {
    Map<String, String> values = new TreeMap<>(Map.of(MetricsToken.KEY, token, USER_KEY, USER));
    if (isScrapedWithNoToken(state)) {
      values.put(MetricsToken.OPEN_UNTIL, Timestamps.format(now.plus(CHANGEOVER)));
    }
    values.replaceAll((key, value) -> Base64.getEncoder().encodeToString(value.getBytes(UTF_8)));
    return new SecretBuilder()
        .withMetadata(
            ObjectMetadata.of(chart.namespace(), MetricsToken.SECRET, "token", Map.of())
                .withOwnerReferences(owner)
                .build())
        .withData(values)
        .build();
  }

  /**
   * True in an upgrade from a release that had no token. The agents are open in any case, and our
   * scraper will take a while to send the token, so they stay open for that long.
   */
  private static boolean isScrapedWithNoToken(InstallState state) {
    return state.ours().stream()
        .filter(TokenSecret::scrapesAgents)
        .anyMatch(scraper -> !Kube.SERIALIZATION.asJson(scraper).contains(MetricsToken.SECRET));
  }

  private static boolean scrapesAgents(HasMetadata object) {
    String name = object.getMetadata().getName();
    boolean agentMonitor =
        object.getKind().equals(ForeignKind.POD_MONITOR.id()) && name.equals(Names.AGENT);
    boolean forwarder =
        object instanceof DaemonSet && name.equals("gpumon-" + Names.FORWARDER_COMPONENT);
    return agentMonitor || forwarder;
  }
}
