package dev.gpumon;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.gpumon.base.Build;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.nio.file.Files;
import java.time.Clock;
import java.time.Instant;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final JavaClasses PRODUCT =
      new ClassFileImporter()
          .importUrl(Build.class.getProtectionDomain().getCodeSource().getLocation());

  @Test
  void whatRunsAsRootUsesNothingOfTheOperator() {
    noClasses()
        .that()
        .resideInAnyPackage("dev.gpumon.*.agent..", "dev.gpumon.node..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("dev.gpumon.*.operator..", "dev.gpumon.reconcile..")
        .check(PRODUCT);
  }

  @Test
  void pureCodeTouchesNoClientFileOrClock() {
    noClasses()
        .that()
        .resideInAnyPackage(
            "..verdict..", "..exporter.csv..", "..observability..", "..node.grants..")
        .or()
        .haveSimpleNameEndingWith("Planner")
        .should()
        .dependOnClassesThat()
        .belongToAnyOf(KubernetesClient.class, Files.class, Clock.class)
        .orShould()
        .callMethod(Instant.class, "now")
        .check(PRODUCT);
  }
}
