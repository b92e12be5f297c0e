package dev.gpumon.forwarding.forwarder;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.gpumon.base.input.BadInputException;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;

/**
 * Makes the folder on the node in which the forwarder keeps metrics that it has not sent yet. These
 * are every tenant's, so the folder lies inside another that only root may enter. The engine is not
 * root, and gets the inner folder as a mount.
 */
public final class BufferFolder {
  /** The inner folder, relative to the chart's forwarder.bufferHostPath. */
  public static final String SUBPATH = "gpumon-buffer/data";

  private static final int WRITABLE_BY_OTHERS = 0022;
  private static final int STICKY = 01000;

  private BufferFolder() {}

  /**
   * Makes both folders, or checks those that exist. This must run as root, but needs no capability.
   *
   * @throws BadInputException if a user of the node could replace a folder with their own
   */
  public static void make(Path parent) throws IOException {
    int mode = (int) Files.getAttribute(parent, "unix:mode");
    boolean othersMayRename = (mode & WRITABLE_BY_OTHERS) != 0 && (mode & STICKY) == 0;
    if (!isOwnedByThisUser(parent) || othersMayRename) {
      throw unsafe("the folder itself");
    }
    Path data = parent.resolve(SUBPATH);
    makeOrCheck(data.resolveSibling(".").normalize(), "rwx------");
    makeOrCheck(data, "rwxrwxrwx");
  }

  private static void makeOrCheck(Path folder, String permissions) throws IOException {
    try {
      Files.createDirectory(
          folder,
          PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    } catch (FileAlreadyExistsException e) {
      if (!Files.isDirectory(folder, NOFOLLOW_LINKS) || !isOwnedByThisUser(folder)) {
        throw unsafe(String.valueOf(folder.getFileName()));
      }
    }
    Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString(permissions));
  }

  private static boolean isOwnedByThisUser(Path path) throws IOException {
    return Files.getAttribute(path, "unix:uid", NOFOLLOW_LINKS)
        .equals(Files.getAttribute(Path.of("/proc/self"), "unix:uid"));
  }

  private static BadInputException unsafe(String what) {
    return new BadInputException(
        "forwarder.bufferHostPath: a user of this node could replace "
            + what
            + "; name a folder that only root may write in");
  }
}
