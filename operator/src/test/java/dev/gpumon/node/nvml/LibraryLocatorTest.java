package dev.gpumon.node.nvml;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LibraryLocatorTest {
  @TempDir Path root;

  @Test
  void anInjectedLibraryComesFirstThenTheDriverContainersThenTheHosts() throws IOException {
    Path host = file("usr/lib64/libnvidia-ml.so.1");
    Path gke = file("home/kubernetes/bin/nvidia/lib64/libnvidia-ml.so.1");
    Path container = file("run/nvidia/driver/usr/lib/x86_64-linux-gnu/libnvidia-ml.so.580");
    link("run/nvidia/driver/usr/lib/x86_64-linux-gnu/libnvidia-ml.so.1", "libnvidia-ml.so.580");

    assertThat(LibraryLocator.candidates(root, List.of()))
        .containsExactly(
            "libnvidia-ml.so.1", container.toString(), gke.toString(), host.toString());
  }

  @Test
  void absoluteLinksAreFollowedInsideTheHostsRootAndLoopsEnd() throws IOException {
    Path real = file("usr/lib/x86_64-linux-gnu/nvidia/current/libnvidia-ml.so.1");
    link("etc/alternatives/nvml", "/usr/lib/x86_64-linux-gnu/nvidia/current/libnvidia-ml.so.1");
    link("usr/lib/x86_64-linux-gnu/libnvidia-ml.so.1", "/etc/alternatives/nvml");
    link("usr/lib64/libnvidia-ml.so.1", "/usr/lib64/libnvidia-ml.so.1");

    assertThat(LibraryLocator.candidates(root, List.of()))
        .containsExactly("libnvidia-ml.so.1", real.toString());
  }

  @Test
  void bottlerocketsOldFolderAndAMovedDriverRootAreSearched() throws IOException {
    Path tesla =
        file("x86_64-bottlerocket-linux-gnu/sys-root/usr/lib/nvidia/tesla/libnvidia-ml.so.1");
    link("usr", "./x86_64-bottlerocket-linux-gnu/sys-root/usr");
    Path moved = file("opt/driver/usr/lib64/libnvidia-ml.so.1");
    assertThat(LibraryLocator.candidates(root, List.of("/opt/driver")))
        .containsExactly("libnvidia-ml.so.1", moved.toString(), tesla.toString());
  }

  private Path file(String path) throws IOException {
    return Files.createFile(place(path));
  }

  private void link(String path, String target) throws IOException {
    Files.createSymbolicLink(place(path), Path.of(target));
  }

  private Path place(String path) throws IOException {
    return Files.createDirectories(root.resolve(path).getParent())
        .resolve(Path.of(path).getFileName());
  }
}
