package dev.gpumon;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackages;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.AccessTarget.CodeUnitAccessTarget;
import com.tngtech.archunit.core.domain.Dependency;
import com.tngtech.archunit.core.domain.JavaAccess;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaCodeUnit;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.gpumon.base.Build;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Holds the code to the layout that docs/maintainers/architecture.md describes. */
class ArchitectureTest {
  private static final JavaClasses PRODUCT =
      new ClassFileImporter()
          .importUrl(Build.class.getProtectionDomain().getCodeSource().getLocation());

  /** The folders that any feature may use. Every other one but app is a feature. */
  private static final Set<String> SHARED =
      Set.of("base", "verdict", "api", "fleet", "node", "proto", "reconcile");

  @ParameterizedTest
  @CsvSource({
    "base,      base",
    "verdict,   base verdict",
    "api,       base verdict api",
    "fleet,     base verdict api fleet",
    "node,      base verdict api fleet node proto",
    "reconcile, base verdict api fleet reconcile"
  })
  void aSharedFolderUsesOnlyThoseBelowIt(String folder, String allowed) {
    String[] packages =
        Stream.of(allowed.split(" "))
            .map(each -> "dev.gpumon." + each + "..")
            .toArray(String[]::new);
    noClasses()
        .that()
        .resideInAPackage("dev.gpumon." + folder + "..")
        .should()
        .dependOnClassesThat(
            resideInAPackage("dev.gpumon..").and(resideOutsideOfPackages(packages)))
        .check(PRODUCT);
  }

  @Test
  void theseAreAllTheArrowsBetweenFeatures() {
    Set<String> arrows = new TreeSet<>();
    for (JavaClass each : PRODUCT) {
      String from = folder(each);
      if (SHARED.contains(from) || from.equals("app")) {
        continue;
      }
      usedBy(each)
          .map(ArchitectureTest::folder)
          .filter(to -> !to.equals(from) && !SHARED.contains(to))
          .forEach(to -> arrows.add(from + " -> " + to));
    }
    assertThat(arrows)
        .containsExactly(
            "jobs -> health",
            "jobs -> holders",
            "jobs -> ledger",
            "ledger -> holders",
            "observability -> health");
  }

  @Test
  void whatRunsAsRootUsesNothingOfTheOperatorOrTheCommands() {
    noClasses()
        .that()
        .resideInAnyPackage("dev.gpumon.*.agent..", "dev.gpumon.node..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(
            "dev.gpumon.*.operator..", "dev.gpumon.reconcile..", "dev.gpumon.*.cli..")
        .check(PRODUCT);
  }

  @Test
  void theOperatorUsesNothingOfTheAgentOrTheCommands() {
    noClasses()
        .that()
        .resideInAnyPackage("dev.gpumon.*.operator..", "dev.gpumon.reconcile..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("dev.gpumon.*.agent..", "dev.gpumon.node..", "dev.gpumon.*.cli..")
        .check(PRODUCT);
  }

  /** A command may do the operator's work with the user's rights, as release-nodes does. */
  @Test
  void aFeaturesCommandsUseNothingOfTheAgent() {
    noClasses()
        .that()
        .resideInAPackage("dev.gpumon.*.cli..")
        .and()
        .resideOutsideOfPackage("dev.gpumon.app..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("dev.gpumon.*.agent..", "dev.gpumon.node..")
        .check(PRODUCT);
  }

  /** It follows calls through our own code, so a planner cannot reach a file through a helper. */
  @Test
  void pureCodeReachesNoClientFileOrClock() {
    var pure =
        Pattern.compile(
            "dev\\.gpumon\\.(verdict|exporter\\.csv|observability|node\\.grants)\\..*|.*Planner|dev\\.gpumon\\.capacity\\.[A-Z].*");
    var impure =
        Pattern.compile(
            "(io\\.fabric8\\.kubernetes\\.client\\.KubernetesClient|java\\.nio\\.file\\.Files"
                + "|java\\.time\\.(Clock|InstantSource)|java\\.lang\\.Thread)\\..*"
                + "|java\\.time\\.\\w+\\.now\\(\\)"
                + "|java\\.lang\\.System\\.(nanoTime|currentTimeMillis|getenv).*");
    Map<String, String> callers = new HashMap<>();
    Deque<JavaCodeUnit> toVisit = new ArrayDeque<>();
    PRODUCT.stream()
        .filter(each -> pure.matcher(each.getName()).matches())
        .forEach(each -> toVisit.addAll(each.getCodeUnits()));
    assertThat(toVisit).isNotEmpty();
    while (!toVisit.isEmpty()) {
      JavaCodeUnit caller = toVisit.pop();
      for (JavaAccess<?> access : caller.getAccessesFromSelf()) {
        if (access.getTarget() instanceof CodeUnitAccessTarget target
            && callers.putIfAbsent(target.getFullName(), caller.getFullName()) == null
            && target.getFullName().startsWith("dev.gpumon.")) {
          target.resolveMember().ifPresent(toVisit::add);
        }
      }
    }
    callers.keySet().removeIf(impure.asMatchPredicate().negate());
    assertThat(callers).as("impure methods, each with one of its callers").isEmpty();
  }

  private static Stream<JavaClass> usedBy(JavaClass user) {
    return user.getDirectDependenciesFromSelf().stream()
        .map(Dependency::getTargetClass)
        .map(JavaClass::getBaseComponentType)
        .filter(used -> used.getPackageName().startsWith("dev.gpumon."));
  }

  private static String folder(JavaClass type) {
    return List.of(type.getPackageName().split("\\.")).get(2);
  }
}
