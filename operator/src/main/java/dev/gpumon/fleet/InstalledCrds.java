package dev.gpumon.fleet;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.Names;
import dev.gpumon.base.kube.ApiStream;
import dev.gpumon.base.kube.Fields;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.commons.lang3.math.NumberUtils;

/** Tells which of our CRDs are older than this release. Helm upgrades none. */
public final class InstalledCrds {
  /** On each CRD: the release that it came with. Those of 0.1.0 lack it. */
  public static final String RELEASE = Names.GROUP + "/release";

  public static final List<String> NAMES =
      Stream.of(
              "gpumonitorings",
              "gpunodereports",
              "gpunamespacereports",
              "gpuusages",
              "gpunodeusages")
          .map(plural -> plural + "." + Names.GROUP)
          .toList();

  public static final String FIX =
      "Run kubectl apply --server-side --force-conflicts -f crds: docs/upgrade.md.";

  private InstalledCrds() {}

  /** The names of those that are older than {@code release}, or missing. */
  public static List<String> olderThan(String release, KubernetesClient client) {
    return NAMES.stream().filter(name -> isOlder(releaseOf(name, client), release)).toList();
  }

  private static String releaseOf(String name, KubernetesClient client) {
    var found = new AtomicReference<>("");
    ApiStream.listMetadata(
        client,
        ApiStream.with(
            "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
            "fieldSelector",
            "metadata.name=" + name),
        Fields.of("metadata/annotations"),
        crd -> found.set(crd.at("/metadata/annotations").path(RELEASE).asText()));
    return requireNonNull(found.get());
  }

  /** A patch release changes no CRD. */
  static boolean isOlder(String version, String other) {
    Function<String, int[]> parts =
        text -> Stream.of(text.split("[.]", 3)).limit(2).mapToInt(NumberUtils::toInt).toArray();
    return Arrays.compare(parts.apply(version), parts.apply(other)) < 0;
  }
}
