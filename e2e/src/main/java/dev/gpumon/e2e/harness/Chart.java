package dev.gpumon.e2e.harness;

import dev.gpumon.agent.gpu.Sysfs;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Our chart under a real Helm. */
public record Chart(ControlPlane cluster, int helmVersion) {
  public static final String NAMESPACE = "gpumon";
  public static final String IMAGE = "local.test/gpumon:test";

  /** Installs or upgrades, and waits. */
  public String install(String... settings) {
    return helm(
        Programs.concat(
            List.of(
                "upgrade",
                "--install",
                "gpumon",
                released(".tgz").map(Path::toString).orElse("helm/gpu-monitoring"),
                "--create-namespace",
                "--wait",
                "--timeout=3m",
                "--set="
                    + (released(".tgz").isPresent()
                        ? "image.pullPolicy=Never"
                        : "image.repository=local.test/gpumon,image.tag=test")),
            Stream.of(settings).map(setting -> "--set=" + setting).toList()));
  }

  public String uninstall() {
    return helm(List.of("uninstall", "gpumon", "--wait", "--timeout=4m"));
  }

  /** Whatever has gpumon's name or label, or is of its kinds. Events expire by themselves. */
  public List<String> leftovers() {
    String kinds =
        "configmaps,secrets,daemonsets,deployments,replicasets,pods,jobs,controllerrevisions,leases,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings,validatingadmissionpolicies,validatingadmissionpolicybindings,networkpolicies,gpumonitorings,gpunodereports";
    boolean monitors = cluster.client.getApiResources("monitoring.coreos.com/v1") != null;
    return cluster
        .kubectl(
            "get", kinds + (monitors ? ",podmonitors" : ""), "--all-namespaces", "--output=name")
        .lines()
        .filter(name -> name.contains("gpumon"))
        .toList();
  }

  private String helm(List<String> arguments) {
    return cluster.programs.run(
        Programs.concat(
            List.of(Programs.tool("helm" + helmVersion), "--namespace=" + NAMESPACE), arguments),
        "");
  }

  /** A file of the release that GPUMON_RELEASE names, if it is set. */
  static Optional<Path> released(String suffix) {
    return Stream.ofNullable(System.getenv("GPUMON_RELEASE"))
        .flatMap(folder -> Sysfs.children(Path.of(folder)).stream())
        .filter(file -> file.toString().endsWith(suffix))
        .findFirst();
  }
}
