package dev.gpumon.e2e.harness;

import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import dev.gpumon.base.Threads;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;

/** An HTTPS server with a certificate of its own, as a site with a private CA has. */
public final class TlsServer implements AutoCloseable {
  private static final String PASSWORD = "unimportant";

  public final String url;

  /** In PEM. */
  public final String certificate;

  private final HttpsServer server;
  private final ExecutorService workers = Executors.newCachedThreadPool(Threads.named("tls"));

  public TlsServer(Programs programs, String ip, HttpHandler handler)
      throws IOException, GeneralSecurityException {
    Path file = programs.dir().resolve(UUID.randomUUID() + ".p12");
    List<String> keytool =
        List.of(
            System.getProperty("java.home") + "/bin/keytool",
            "-keystore",
            file.toString(),
            "-storepass",
            PASSWORD);
    programs.run(
        Programs.concat(
            keytool,
            List.of("-genkeypair", "-keyalg", "EC", "-dname", "CN=test", "-ext", "san=ip:" + ip)),
        "");
    certificate = programs.run(Programs.concat(keytool, List.of("-exportcert", "-rfc")), "");
    KeyManagerFactory keys = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
    keys.init(KeyStore.getInstance(file.toFile(), PASSWORD.toCharArray()), PASSWORD.toCharArray());
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(keys.getKeyManagers(), null, null);
    server = HttpsServer.create(new InetSocketAddress(InetAddress.getByName(ip), 0), 0);
    server.setHttpsConfigurator(new HttpsConfigurator(context));
    server.createContext(
        "/",
        exchange -> {
          try (exchange) {
            handler.handle(exchange);
          }
        });
    server.setExecutor(workers);
    server.start();
    url = "https://" + ip + ":" + server.getAddress().getPort();
  }

  @Override
  public void close() {
    server.stop(0);
    workers.shutdownNow();
  }
}
