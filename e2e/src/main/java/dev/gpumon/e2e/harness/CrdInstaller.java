package dev.gpumon.e2e.harness;

import dev.gpumon.base.Resources;
import dev.gpumon.node.gpu.Sysfs;
import dev.gpumon.reconcile.install.ForeignKind;
import io.fabric8.kubernetes.api.model.APIGroup;
import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** Installs CRDs on a {@link ControlPlane}, and waits until clients can discover them. */
public final class CrdInstaller {
  private final Api api;

  CrdInstaller(Api api) {
    this.api = api;
  }

  /** Installs gpumon's own CRDs, for a test that does not install the chart. */
  public void installOurs() {
    Sysfs.children(Path.of("crds")).forEach(file -> api.create("", Disk.read(file)));
    awaitDiscovery();
  }

  /** Installs the real CRD from the reference data if there is any, else our reduced one. */
  public void install(ForeignKind... kinds) {
    install(Stream.of(kinds).map(ForeignKind::context).toList());
  }

  /** Like {@link #install(ForeignKind...)}, for kinds that only commands read. */
  public void install(List<ResourceDefinitionContext> kinds) {
    kinds.forEach(kind -> api.apply("installer", definitionOf(kind)));
    awaitDiscovery();
  }

  private static String definitionOf(ResourceDefinitionContext kind) {
    return Stream.of(
            "data/gpu-operator/" + kind.getPlural() + "-crd.yaml",
            "data/crds/" + kind.getGroup() + "_" + kind.getPlural() + ".yaml")
        .flatMap(path -> Disk.reference(path).stream())
        .filter(Files::exists)
        .findFirst()
        .map(Disk::read)
        .orElseGet(() -> reducedDefinitionOf(kind));
  }

  private static String reducedDefinitionOf(ResourceDefinitionContext kind) {
    return String.format(
        Resources.text(CrdInstaller.class, "/dev/gpumon/e2e/reduced-crd.yaml"),
        kind.getPlural(),
        kind.getGroup(),
        kind.getKind(),
        kind.getVersion(),
        kind.isNamespaceScoped() ? "Namespaced" : "Cluster");
  }

  private void awaitDiscovery() {
    for (String crd : api.names("/apis/apiextensions.k8s.io/v1/customresourcedefinitions")) {
      Wait.until("the CRD " + crd, () -> isDiscoverable(crd));
    }
  }

  private boolean isDiscoverable(String crd) {
    String[] pluralAndGroup = crd.split("\\.", 2);
    Api.Reply group = api.get("/apis/" + pluralAndGroup[1]);
    return group.ok()
        && group.as(APIGroup.class).getVersions().stream()
            .map(version -> api.get("/apis/" + version.getGroupVersion()).body())
            .anyMatch(resources -> resources.contains('"' + pluralAndGroup[0] + '"'));
  }
}
