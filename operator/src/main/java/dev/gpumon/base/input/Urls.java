package dev.gpumon.base.input;

import java.net.URI;
import java.net.URISyntaxException;
import java.util.Set;

/** Checks addresses that users give. An error never repeats one: it may hold a password. */
public final class Urls {
  private Urls() {}

  public static URI http(String what, String text) {
    URI url;
    try {
      url = new URI(text.strip());
    } catch (URISyntaxException e) {
      throw new BadInputException(what + ": not a URL (" + e.getReason() + ")");
    }
    if (!Set.of("http", "https").contains(String.valueOf(url.getScheme()))
        || url.getHost() == null
        || url.getPort() > 65_535) {
      throw new BadInputException(what + ": must be like https://host:port/path");
    }
    if (url.getRawUserInfo() != null) {
      throw new BadInputException(
          what + ": must not hold a user or password; credentials go in a Secret");
    }
    return url;
  }
}
