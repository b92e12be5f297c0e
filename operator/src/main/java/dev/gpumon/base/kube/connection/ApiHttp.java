package dev.gpumon.base.kube.connection;

import static java.util.Objects.requireNonNull;

import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.internal.CertUtils;
import io.fabric8.kubernetes.client.internal.SSLUtils;
import io.fabric8.kubernetes.client.okhttp.OkHttpClientFactory;
import java.io.IOException;
import java.io.InputStream;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;
import okhttp3.Interceptor;
import okhttp3.OkHttpClient;
import okhttp3.Response;
import okio.AsyncTimeout;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * The HTTP client that carries every request to the API server, set up to behave as kubectl does.
 * It is OkHttp, because the JDK's client cannot use a SOCKS proxy.
 */
final class ApiHttp extends OkHttpClientFactory {
  private final Config config;
  private final @Nullable String serverName;

  /** {@code serverName} is the kubeconfig's tls-server-name. */
  ApiHttp(Config config, @Nullable String serverName) {
    this.config = config;
    this.serverName = serverName;
  }

  @Override
  protected void additionalConfig(OkHttpClient.Builder builder) {
    if (trustsOnlyItsAuthority()) {
      trustOnlyItsAuthority(builder);
    }
    if (serverName != null) {
      expectServerName(builder, serverName);
    }
    builder.addInterceptor(ApiHttp::endTimeoutAtHeaders);
  }

  /**
   * The library adds a cluster's certificate authority to Java's. To kubectl it is the only one.
   */
  private boolean trustsOnlyItsAuthority() {
    return !config.isTrustCerts()
        && !StringUtils.isAllEmpty(config.getCaCertData(), config.getCaCertFile())
        && System.getProperty("javax.net.ssl.trustStore") == null;
  }

  private void trustOnlyItsAuthority(OkHttpClient.Builder builder) {
    try (InputStream pem =
        CertUtils.getInputStreamFromDataOrFile(config.getCaCertData(), config.getCaCertFile())) {
      KeyStore authorities = KeyStore.getInstance(KeyStore.getDefaultType());
      authorities.load(null, null);
      for (Certificate each : CertificateFactory.getInstance("X.509").generateCertificates(pem)) {
        authorities.setCertificateEntry("authority-" + authorities.size(), each);
      }
      var factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
      factory.init(authorities);
      TrustManager[] trust = factory.getTrustManagers();
      builder.sslSocketFactory(
          SSLUtils.sslContext(SSLUtils.keyManagers(config), trust).getSocketFactory(),
          (X509TrustManager) trust[0]);
    } catch (IOException | GeneralSecurityException e) {
      throw new BadInputException(
          "cannot read the cluster's certificate authority: " + Text.cause(e), e);
    }
  }

  private static void expectServerName(OkHttpClient.Builder builder, String name) {
    OkHttpClient usual = builder.build();
    builder
        .sslSocketFactory(
            new NamedServerSockets(usual.sslSocketFactory(), name),
            requireNonNull(usual.x509TrustManager()))
        .hostnameVerifier((host, session) -> usual.hostnameVerifier().verify(name, session));
  }

  /**
   * A request's timeout covers only the wait for the headers, since a list or watch takes longer.
   */
  private static Response endTimeoutAtHeaders(Interceptor.Chain chain) throws IOException {
    try {
      Response response = chain.proceed(chain.request());
      ((AsyncTimeout) chain.call().timeout()).exit();
      return response;
    } catch (IOException e) {
      // A timeout shows only as a socket that was closed.
      throw chain.call().isCanceled() ? new IOException("the request timed out") : e;
    }
  }
}
