package dev.gpumon.e2e.harness;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** Debian's docker-registry, in memory, on a port of loopback. */
public final class Registry {
  private Registry() {}

  /** {@code login} is a line of an htpasswd file, or null for a registry that asks for none. */
  public static void start(Programs programs, String address, @Nullable String login) {
    String name = "registry-" + address.substring(address.indexOf(':') + 1);
    String config = "version: 0.1\nstorage: {inmemory: {}}\nhttp: {addr: \"" + address + "\"}\n";
    if (login != null) {
      config +=
          "auth: {htpasswd: {realm: test, path: \""
              + Disk.write(programs.dir().resolve("users"), login)
              + "\"}}\n";
    }
    programs.start(
        name,
        List.of(
            Programs.tool("registry"),
            "serve",
            Disk.write(programs.dir().resolve(name + ".yaml"), config).toString()));
    Wait.until("the registry", () -> Disk.read(programs.log(name)).contains("listening on"));
  }
}
