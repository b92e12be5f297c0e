package dev.gpumon.e2e.harness;

import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** Our chart under a real Helm. */
public record Chart(ControlPlane cluster, int helmVersion) {
  public static final String NAMESPACE = "gpumon";
  public static final String REPOSITORY = "local.test/gpumon";
  public static final String IMAGE = REPOSITORY + ":test";

  /** Installs or upgrades, and waits. */
  public String install(String... settings) {
    return install(Path.of("helm/gpu-monitoring"), image("test"), true, settings);
  }

  /** For a spec that stalls, which a wait would take for a failure. */
  public String upgrade(String... settings) {
    return install(Path.of("helm/gpu-monitoring"), image("test"), false, settings);
  }

  /** Installs or upgrades to the chart and the image of the last release. It does not wait. */
  public String installRelease(String... settings) {
    return install(
        Release.tree(Release.COMMIT).resolve("helm/gpu-monitoring"),
        image(Release.COMMIT),
        false,
        settings);
  }

  private static String image(String tag) {
    return "image.repository=" + REPOSITORY + ",image.tag=" + tag;
  }

  private String install(Path chart, String image, boolean wait, String... settings) {
    return helm(
        Stream.of(
                Stream.of(
                    "upgrade",
                    "--install",
                    "gpumon",
                    chart.toString(),
                    "--create-namespace",
                    "--timeout=3m",
                    "--set=" + image),
                wait ? Stream.of("--wait") : Stream.<String>empty(),
                Stream.of(settings).map(setting -> "--set=" + setting))
            .flatMap(part -> part)
            .toList());
  }

  public String test() {
    return helm(List.of("test", "gpumon", "--timeout=3m"));
  }

  public String uninstall() {
    return helm(List.of("uninstall", "gpumon", "--wait", "--timeout=4m"));
  }

  /** Whatever has gpumon's name or label, or is of its kinds. Events expire by themselves. */
  public List<String> leftovers() {
    String kinds =
        "configmaps,secrets,daemonsets,deployments,replicasets,pods,jobs,controllerrevisions,leases,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings,validatingadmissionpolicies,validatingadmissionpolicybindings,mutatingadmissionpolicies,mutatingadmissionpolicybindings,networkpolicies,gpumonitorings,gpunodereports,gpunamespacereports";
    boolean monitors = cluster.client.getApiResources("monitoring.coreos.com/v1") != null;
    return cluster
        .kubectl(
            "get", kinds + (monitors ? ",podmonitors" : ""), "--all-namespaces", "--output=name")
        .lines()
        .filter(name -> name.contains("gpumon"))
        .toList();
  }

  public String helm(List<String> arguments) {
    return cluster.programs.run(
        Programs.concat(
            List.of(Programs.tool("helm" + helmVersion), "--namespace=" + NAMESPACE), arguments),
        "");
  }
}
