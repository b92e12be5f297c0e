package dev.gpumon.testing;

import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.okhttp.OkHttpClientFactory;
import io.fabric8.kubernetes.client.server.mock.KubernetesMockServer;
import java.net.InetAddress;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** A base class for tests that need answers that a real API server will not give on demand. */
public abstract class OnMockServer {
  protected final KubernetesMockServer server = new KubernetesMockServer(false);
  protected KubernetesClient client;

  @BeforeEach
  public void start() {
    server.init(InetAddress.getLoopbackAddress(), 0);
    client =
        server.createClient(
            builder ->
                builder
                    .withHttpClientFactory(new OkHttpClientFactory())
                    .editOrNewConfig()
                    .withRequestRetryBackoffLimit(0)
                    .endConfig());
  }

  @AfterEach
  public void stop() {
    client.close();
    server.destroy();
  }
}
