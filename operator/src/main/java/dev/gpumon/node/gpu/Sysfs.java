package dev.gpumon.node.gpu;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/**
 * Reads the kernel's small text files for the GPU sources and the health checks. Any file may be
 * missing, so no method throws.
 */
public final class Sysfs {
  private Sysfs() {}

  /** Empty if unreadable. */
  public static String text(Path file) {
    try {
      return new String(Files.readAllBytes(file), UTF_8).strip();
    } catch (IOException e) {
      return "";
    }
  }

  /** NaN if unreadable. */
  public static double number(Path file) {
    try {
      return Long.parseLong(text(file));
    } catch (NumberFormatException e) {
      return Double.NaN;
    }
  }

  /** Sorted by name; empty if unreadable. */
  public static List<Path> children(Path directory) {
    try (Stream<Path> entries = Files.list(directory)) {
      return entries.sorted().toList();
    } catch (IOException | UncheckedIOException e) {
      return List.of();
    }
  }

  /** The first of these files that holds a number; NaN if none does. */
  public static double firstNumber(Path directory, String... files) {
    return Stream.of(files)
        .mapToDouble(file -> number(directory.resolve(file)))
        .filter(value -> !Double.isNaN(value))
        .findFirst()
        .orElse(Double.NaN);
  }

  /** The last name in a link's target; empty if it is no link. */
  public static String linkName(Path link) {
    try {
      return String.valueOf(Files.readSymbolicLink(link).getFileName());
    } catch (IOException e) {
      return "";
    }
  }

  /** Whether a PCI device is bound to vfio, and so passed through to a virtual machine. */
  public static boolean isVfios(Path device) {
    return linkName(device.resolve("driver")).contains("vfio");
  }

  public static List<Path> nvidiaGpus(Path sys) {
    return pciDevices(sys, "0x10de", "0x03.*");
  }

  /** Leaves out the VGA class, because many servers have an old AMD chip for their console. */
  public static List<Path> amdGpus(Path sys) {
    return pciDevices(sys, "0x1002", "0x(0380|12).*");
  }

  private static List<Path> pciDevices(Path sys, String vendorId, String classPattern) {
    return children(sys.resolve("bus/pci/devices")).stream()
        .filter(
            device ->
                text(device.resolve("vendor")).equals(vendorId)
                    && text(device.resolve("class")).matches(classPattern))
        .toList();
  }
}
