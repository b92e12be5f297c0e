package dev.gpumon.controller.plan;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gpumon.api.KeyRef;
import dev.gpumon.api.Names;
import dev.gpumon.controller.observe.Cluster;
import dev.gpumon.controller.observe.Kind;
import dev.gpumon.support.Kube;
import dev.gpumon.support.MetricsToken;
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
  static final String USER_KEY = "username";

  static final String USER = "gpumon";

  /** Long enough for Prometheus to load a PodMonitor, and for a forwarder to roll out. */
  private static final Duration CHANGEOVER = Duration.ofMinutes(10);

  private TokenSecret() {}

  public static Secret of(
      String token, Install install, Cluster cluster, OwnerReference owner, Instant now) {
    Map<String, String> values = new TreeMap<>(Map.of(MetricsToken.KEY, token, USER_KEY, USER));
    if (isScrapedWithNoToken(cluster)) {
      values.put(MetricsToken.OPEN_UNTIL, Kube.timestamp(now.plus(CHANGEOVER)));
    }
    values.replaceAll((key, value) -> Base64.getEncoder().encodeToString(value.getBytes(UTF_8)));
    return new SecretBuilder()
        .withMetadata(
            Metadata.of(install.namespace(), MetricsToken.SECRET, "token", Map.of())
                .withOwnerReferences(owner)
                .build())
        .withData(values)
        .build();
  }

  /** The agents are open as it is, and a scraper of ours will take a while to bring the token. */
  private static boolean isScrapedWithNoToken(Cluster cluster) {
    return cluster.ours().stream()
        .filter(
            object ->
                (object.getKind().equals(Kind.POD_MONITOR.id())
                        && object.getMetadata().getName().equals(Names.AGENT))
                    || (object instanceof DaemonSet
                        && object
                            .getMetadata()
                            .getName()
                            .equals("gpumon-" + ForwarderPlanner.COMPONENT)))
        .anyMatch(scraper -> !Kube.SERIALIZATION.asJson(scraper).contains(MetricsToken.SECRET));
  }
}
