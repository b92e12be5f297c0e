package dev.gpumon.node.amd;

import static java.util.stream.Collectors.toMap;

import dev.gpumon.node.gpu.Sysfs;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Lists AMD's GPUs for {@link AmdSource}, from the sysfs files of the compute driver (KFD). */
final class Topology {
  /**
   * A GPU, or one partition of it.
   *
   * @param gpuId the driver's number for it, in its files about processes
   * @param pluginId what AMD's device plugin calls it
   */
  record Unit(String gpuId, String pluginId) {}

  /** A physical GPU. {@code serial} is empty where it has none. */
  record Card(String pciAddress, String serial, List<Unit> units) {}

  /** {@code refused} is the number of the driver's topology nodes that we may not read. */
  record Found(List<Card> cards, int refused) {}

  private Topology() {}

  /** The cards come in the order of their PCI addresses. */
  static Found read(Path sys) {
    int refused = 0;
    Map<String, Card> cards = new TreeMap<>();
    List<Path> nodes = new ArrayList<>(Sysfs.children(sys.resolve("class/kfd/kfd/topology/nodes")));
    // The names are numbers, so 10 must come after 9.
    nodes.sort(Comparator.comparingInt(node -> node.toString().length()));
    for (Path node : nodes) {
      String gpuId;
      Map<String, Long> properties;
      try {
        gpuId = Files.readString(node.resolve("gpu_id")).strip();
        properties = properties(Files.readString(node.resolve("properties")));
      } catch (NoSuchFileException e) {
        continue;
      } catch (IOException e) {
        // The kernel refuses both files where our device cgroup denies that GPU.
        refused++;
        continue;
      }
      Long location = properties.get("location_id");
      // CPUs are nodes too, with id 0.
      if (gpuId.matches("[1-9][0-9]*") && location != null) {
        // The function bits number the partitions.
        String address =
            "%04x:%02x:%02x.0"
                .formatted(
                    properties.getOrDefault("domain", 0L),
                    location >> 8 & 0xff,
                    location >> 3 & 0x1f);
        long serial = properties.getOrDefault("unique_id", 0L);
        cards
            .computeIfAbsent(
                address,
                key ->
                    new Card(
                        address, serial == 0 ? "" : Long.toHexString(serial), new ArrayList<>()))
            .units()
            .add(new Unit(gpuId, pluginId(sys, properties.getOrDefault("drm_render_minor", 0L))));
      }
    }
    return new Found(List.copyOf(cards.values()), refused);
  }

  /** The PCI address, or amdgpu_xcp_N for each partition but the first. */
  private static String pluginId(Path sys, long renderMinor) {
    return Sysfs.linkName(sys.resolve("class/drm/renderD" + renderMinor + "/device"))
        .replace("xcp.", "xcp_");
  }

  private static Map<String, Long> properties(String text) {
    return text.lines()
        .filter(line -> line.matches("\\w+ [0-9]{1,20}"))
        .map(line -> line.split(" ", 2))
        .collect(
            toMap(
                pair -> pair[0],
                pair -> new BigInteger(pair[1]).longValue(),
                (first, second) -> first));
  }
}
