package dev.gpumon.forwarding.forwarder;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.gpumon.base.input.BadInputException;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;

/**
 * The forwarder's buffer on the node, which holds every tenant's metrics. It lies inside a folder
 * that only root may enter. The engine, which is not root, gets the inner one as a mount.
 */
public final class BufferFolder {
  /** Below the chart's forwarder.bufferHostPath. */
  public static final String SUBPATH = "gpumon-buffer/data";

  private static final int WRITABLE_BY_OTHERS = 0022;
  private static final int STICKY = 01000;

  private BufferFolder() {}

  /** It needs to run as root, and no capability. */
  public static void make(Path parent) throws IOException {
    int mode = (int) Files.getAttribute(parent, "unix:mode");
    if (!isOurs(parent) || ((mode & WRITABLE_BY_OTHERS) != 0 && (mode & STICKY) == 0)) {
      throw refusal("the folder itself");
    }
    Path data = parent.resolve(SUBPATH);
    makeOwn(data.resolveSibling(".").normalize(), "rwx------");
    makeOwn(data, "rwxrwxrwx");
  }

  private static void makeOwn(Path folder, String permissions) throws IOException {
    try {
      Files.createDirectory(
          folder,
          PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    } catch (FileAlreadyExistsException e) {
      if (!Files.isDirectory(folder, NOFOLLOW_LINKS) || !isOurs(folder)) {
        throw refusal(String.valueOf(folder.getFileName()));
      }
    }
    Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString(permissions));
  }

  private static boolean isOurs(Path path) throws IOException {
    return Files.getAttribute(path, "unix:uid", NOFOLLOW_LINKS)
        .equals(Files.getAttribute(Path.of("/proc/self"), "unix:uid"));
  }

  private static BadInputException refusal(String what) {
    return new BadInputException(
        "forwarder.bufferHostPath: a user of this node could replace "
            + what
            + "; name a folder that only root may write in");
  }
}
