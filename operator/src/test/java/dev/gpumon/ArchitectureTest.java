package dev.gpumon;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static java.util.Objects.requireNonNullElse;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.nio.file.Files;
import java.time.Clock;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ArchitectureTest {
  private static final JavaClasses PRODUCT =
      new ClassFileImporter().importPath("operator/target/classes");

  @ParameterizedTest
  @CsvSource({
    "support,",
    "verdict,",
    "dcgm,",
    "api,verdict",
    "observability,api dcgm",
    "fleet,api",
    "ledger,api",
    "admission,api verdict",
    "agent,api fleet ledger verdict observability proto",
    "controller,api verdict fleet ledger dcgm observability forwarder",
    "slurm,api observability",
    "forwarder,"
  })
  void aPackageUsesOnlyWhatItMay(String name, String allowed) {
    List<String> packages =
        new ArrayList<>(
            Stream.of((name + " support " + requireNonNullElse(allowed, "")).strip().split(" "))
                .map(each -> "dev.gpumon." + each + "..")
                .toList());
    packages.addAll(List.of("java..", "javax..", "com..", "io..", "org.."));
    classes()
        .that()
        .resideInAPackage("dev.gpumon." + name + "..")
        .should()
        .onlyDependOnClassesThat()
        .resideInAnyPackage(packages.toArray(String[]::new))
        .check(PRODUCT);
  }

  @Test
  void pureCodeTouchesNoClientFileOrClock() {
    noClasses()
        .that()
        .resideInAnyPackage(
            "..verdict..",
            "..dcgm..",
            "..observability..",
            "..agent.grants..",
            "..controller.plan..",
            "..controller.status..")
        .should()
        .dependOnClassesThat()
        .belongToAnyOf(KubernetesClient.class, Files.class, Clock.class)
        .orShould()
        .callMethod(Instant.class, "now")
        .check(PRODUCT);
  }
}
