package dev.gpumon.e2e;

import dev.gpumon.e2e.harness.ControlPlane;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;

/**
 * The base of a test class that needs a real API server. The classes of one JVM run one after the
 * other on one control plane, which is reset after each. So every class starts with an empty
 * cluster. Its logs are kept in e2e/target/logs.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
abstract class OnControlPlane {
  /** Null until a class needs it. Its own shutdown hook closes it. */
  private static ControlPlane shared;

  ControlPlane cluster;
  Probe probe;

  @BeforeAll
  void takeCluster() throws Exception {
    cluster = controlPlane();
    probe = new Probe(cluster);
  }

  /** A class that needs another kind of API server returns its own, which is closed afterwards. */
  ControlPlane controlPlane() throws Exception {
    return shared();
  }

  private static ControlPlane shared() {
    if (shared == null) {
      shared = ControlPlane.onLoopback();
    }
    return shared;
  }

  @AfterAll
  void releaseCluster() {
    if (cluster != null) {
      cluster.keepLogs(getClass().getSimpleName());
      release(cluster);
    }
  }

  private static void release(ControlPlane used) {
    if (!used.equals(shared)) {
      used.close();
      return;
    }
    // If the reset fails, the next class starts a new control plane.
    shared = null;
    used.reset();
    shared = used;
  }
}
