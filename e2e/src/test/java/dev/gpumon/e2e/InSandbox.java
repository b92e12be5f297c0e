package dev.gpumon.e2e;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.e2e.harness.RealNode;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;

/** The node tier. Each class has a machine of its own, from e2e/node/sandbox. */
@Tag("node")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
abstract class InSandbox {
  String address;

  @BeforeAll
  void needsTheSandbox() {
    if (RealNode.address().isEmpty()) {
      String why =
          "The node tier is SKIPPED: "
              + requireNonNullElse(System.getenv("GPUMON_NO_NODE"), "it runs only under mvn verify")
              + ".";
      assertThat(System.getenv("GPUMON_REQUIRE_NODE")).as(why).isNull();
      System.err.println(why);
      Assumptions.abort(why);
    }
    address = RealNode.address().orElseThrow();
  }
}
