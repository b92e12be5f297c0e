package dev.gpumon.base.kube.connection;

import static java.util.Objects.requireNonNull;

import io.fabric8.kubernetes.client.okhttp.OkHttpClientFactory;
import java.io.IOException;
import okhttp3.OkHttpClient;
import okhttp3.Response;
import okio.AsyncTimeout;
import org.jspecify.annotations.Nullable;

/**
 * What carries a command's requests. The JDK's client, which the pods use, would add a seventh to
 * the CPU time of top, and cannot use a SOCKS proxy.
 */
final class CommandHttp extends OkHttpClientFactory {

  private final @Nullable String serverName;

  /** {@code serverName} is the kubeconfig's tls-server-name. */
  CommandHttp(@Nullable String serverName) {
    this.serverName = serverName;
  }

  /** A request's timeout ends with the answer's headers, as in the JDK: a list may take longer. */
  @Override
  protected void additionalConfig(OkHttpClient.Builder builder) {
    if (serverName != null) {
      String name = serverName;
      OkHttpClient usual = builder.build();
      builder
          .sslSocketFactory(
              new NamedServerSockets(usual.sslSocketFactory(), name),
              requireNonNull(usual.x509TrustManager()))
          .hostnameVerifier((host, session) -> usual.hostnameVerifier().verify(name, session));
    }
    builder.addInterceptor(
        chain -> {
          try {
            Response response = chain.proceed(chain.request());
            ((AsyncTimeout) chain.call().timeout()).exit();
            return response;
          } catch (IOException e) {
            // A timeout shows only as a socket that was closed.
            throw chain.call().isCanceled() ? new IOException("the request timed out") : e;
          }
        });
  }
}
