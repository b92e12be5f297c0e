package dev.gpumon.e2e;

import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.standin.SimulatedNode;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;

/** The control-plane tier: one cluster for the class. Its logs are kept in e2e/target/logs. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
abstract class OnSimulatedNode {
  ControlPlane cluster;
  SimulatedNode node;
  Probe probe;

  @BeforeAll
  void startCluster() {
    cluster = controlPlane();
    node = cluster.own(new SimulatedNode(cluster));
    probe = new Probe(cluster);
  }

  ControlPlane controlPlane() {
    return ControlPlane.onLoopback();
  }

  @AfterAll
  void stopCluster() {
    cluster.keepLogs(getClass().getSimpleName());
    cluster.close();
  }
}
