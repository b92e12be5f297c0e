package dev.gpumon.fleet;

import dev.gpumon.api.Names;
import dev.gpumon.base.kube.Metadata;
import dev.gpumon.base.kube.ResourceQuery;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.lang3.math.NumberUtils;

/**
 * Tells which of our CRDs in a cluster are older than a release. Helm does not upgrade CRDs, so the
 * operator and the commands warn about old ones.
 */
public final class InstalledCrds {
  /** An annotation on each CRD: the release that it came with. Those of 0.1.0 lack it. */
  public static final String RELEASE = Names.GROUP + "/release";

  public static final List<String> NAMES =
      Stream.of(
              "gpumonitorings",
              "gpunodereports",
              "gpunamespacereports",
              "gpujobreports",
              "gpucards",
              "gpuusages",
              "gpunodeusages")
          .map(plural -> plural + "." + Names.GROUP)
          .toList();

  public static final String FIX =
      "Run kubectl apply --server-side --force-conflicts -f crds: docs/upgrade.md.";

  private static final ResourceQuery<String> RELEASES =
      ResourceQuery.of(
              "the CRDs",
              "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
              Metadata.Only.class,
              crd -> crd.metadata().annotations().get(RELEASE))
          .metadataOnly();

  private InstalledCrds() {}

  /** Returns the names of the CRDs that are older than {@code release}, or missing. */
  public static List<String> olderThan(String release, KubernetesClient client) {
    return NAMES.stream().filter(name -> isOlder(releaseOf(name, client), release)).toList();
  }

  private static String releaseOf(String name, KubernetesClient client) {
    return RELEASES.where("metadata.name=" + name).list(client).stream().findFirst().orElse("");
  }

  /** Ignores the third number, because a patch release changes no CRD. */
  static boolean isOlder(String version, String other) {
    return Arrays.compare(majorAndMinor(version), majorAndMinor(other)) < 0;
  }

  private static int[] majorAndMinor(String version) {
    return Stream.of(version.split("[.]", 3)).limit(2).mapToInt(NumberUtils::toInt).toArray();
  }
}
