package dev.gpumon.e2e;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.Build;
import dev.gpumon.base.input.Documents;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Registry;
import dev.gpumon.e2e.harness.Workload;
import dev.gpumon.e2e.standin.Hardware;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/**
 * What e2e/publish pushes and packs, used as a new user would: on a real kubelet, and with no Java.
 */
class ReleaseTest extends OnRealNode {
  private static final String REGISTRY = "localhost:5000/gpus";
  private static final String DOWNLOADS = "https://downloads.test/v1";
  private static final String OTHER_PLATFORM = "gpumon-" + Build.VERSION + "-darwin-arm64.tar.gz";

  private Path release;
  private Path home;
  private String notes;

  @BeforeAll
  void publish() {
    Registry.start(cluster.programs, "localhost:5000", null);
    release = cluster.dir.resolve("release");
    home = cluster.dir.resolve("home");
    Disk.write(cluster.dir.resolve("commands/" + OTHER_PLATFORM), "packed elsewhere");
    Programs.Result result = publish("v" + Build.VERSION, release);
    assertThat(result.code()).as(result.text()).isZero();
    assertThat(result.err()).as("the node has no network").doesNotContain("Fetching");
    notes = result.out();
  }

  private Programs.Result publish(String tag, Path folder) {
    return cluster.programs.attempt(
        List.of(
            "env",
            "GPUMON_TAG=" + tag,
            "GPUMON_DOWNLOADS=" + DOWNLOADS,
            "GPUMON_COMMANDS=" + cluster.dir.resolve("commands"),
            "e2e/publish",
            "--built",
            folder.toString(),
            REGISTRY,
            "-Dimage.base=tar://" + Path.of("e2e/target/base-image.tar").toAbsolutePath(),
            "-Djib.from.platforms=" + platform().replace('-', '/'),
            "-Djib.baseImageCache=" + cluster.dir.resolve("jib")),
        "");
  }

  private static String platform() {
    return System.getProperty("os.arch").equals("amd64") ? "linux-amd64" : "linux-arm64";
  }

  @Test
  @Order(1)
  void theChartInstallsWithNoValuesByTheCommandThatWasPrinted() {
    String command = notes.substring(notes.indexOf("helm install")).strip();
    assertThat(command).contains("oci://" + REGISTRY).doesNotContain("--set", "--values");

    cluster.programs.run("sh", "-c", Programs.tool("helm4") + command.substring("helm".length()));

    probe.awaitCondition("FullCoverage", "True AllSeen");
    assertThat(pod("agent").getSpec().getContainers().get(0).getImage())
        .isEqualTo(REGISTRY + "/gpumon:" + Build.VERSION);
  }

  @Test
  @Order(2)
  void theCommandRunsWithNoJavaAndFromItsClassArchive() throws IOException {
    Path bin = Files.createDirectories(home.resolve("bin"));
    // Like krew, this forgets the files' dates.
    cluster.programs.run(
        "tar",
        "-C",
        home.toString(),
        "--touch",
        "-xzf",
        release.resolve("gpumon-" + Build.VERSION + "-" + platform() + ".tar.gz").toString());
    for (String program : List.of("bash", "realpath")) {
      Files.createSymbolicLink(
          bin.resolve(program),
          Path.of(cluster.programs.run("bash", "-c", "type -P " + program).strip()));
    }
    Files.createSymbolicLink(bin.resolve("kubectl"), Path.of(Programs.tool("kubectl")));
    Workload.start(cluster, Workload.cast().subList(0, 2));
    probe.awaitCondition("IllegalProcesses", "True Found");

    assertThat(withoutJava("kubectl gpumon top")).contains("research/Pod/proper");
    Map.of(
            "ps",
            "VisibleDevicesEnv",
            "nodes",
            Hardware.NODE,
            "status",
            "without a grant",
            "why",
            "Nothing waits",
            "capacity",
            "FREE",
            "jobs",
            "No job",
            "cards",
            "incident",
            "usage -o html",
            "<h1>",
            "bundle -o bug.zip",
            "bug.zip",
            "plan",
            "agent")
        .forEach(
            (command, expected) ->
                assertThat(withoutJava("gpumon " + command + " 2>&1"))
                    .as(command)
                    .contains(expected));
    withoutJava(
        "JDK_JAVA_OPTIONS=-Xlog:class+load:file=loaded ${PATH##*:}/runtime/bin/java"
            + " -XX:+UseSerialGC -m gpumon/dev.gpumon.app.cli.Main top");
    assertThat(home.resolve("loaded"))
        .content()
        .containsPattern("TopCommand source: shared objects file");
    assertThat(home.resolve(".cache/kubectl-gpumon")).doesNotExist();
    assertThat(cluster.programs.run("find", home.resolve("gpumon").toString(), "-type", "l"))
        .isEmpty();
  }

  private String withoutJava(String line) {
    return cluster.programs.run(
        "env",
        "-i",
        "-C",
        home.toString(),
        "HOME=" + home,
        "KUBECONFIG=" + cluster.kubeconfig,
        "PATH=" + home.resolve("bin") + ":" + home.resolve("gpumon"),
        "bash",
        "-c",
        line);
  }

  @Test
  void krewGetsEachPlatformsOwnArchiveAndElseTheJar() {
    String sums = Disk.read(release.resolve("SHA256SUMS"));
    Map<String, String> archives = new HashMap<>();
    for (JsonNode entry :
        Documents.read(release.resolve("gpumon.yaml")).get(0).at("/spec/platforms")) {
      String archive = entry.get("uri").asText().replace(DOWNLOADS + "/", "");
      assertThat(sums).contains(entry.get("sha256").asText() + "  " + archive + "\n");
      archives.put(
          entry.at("/selector/matchLabels/os").asText()
              + "-"
              + entry.at("/selector/matchLabels/arch").asText(),
          archive + " " + entry.get("bin").asText());
    }

    assertThat(archives)
        .containsEntry(
            platform(),
            "gpumon-" + Build.VERSION + "-" + platform() + ".tar.gz gpumon/kubectl-gpumon")
        .containsEntry("darwin-arm64", OTHER_PLATFORM + " gpumon/kubectl-gpumon")
        .containsEntry(
            "darwin-amd64", "kubectl-gpumon-" + Build.VERSION + ".tar.gz kubectl-gpumon");
  }

  @Test
  void everyFileHasItsChecksumAndTheSbomListsTheLibraries() {
    assertThat(
            cluster.programs.run(
                "env", "-C", release.toString(), "sha256sum", "--check", "SHA256SUMS"))
        .hasLineCount(release.toFile().list().length - 1);
    assertThat(release.resolve("gpumon-" + Build.VERSION + ".cdx.json"))
        .content()
        .contains("pkg:maven/io.fabric8/");
  }

  @Test
  void aTagThatIsNotTheVersionPublishesNothing() {
    Programs.Result result = publish("v99.0.0", cluster.dir.resolve("wrong"));

    assertThat(result.code()).isEqualTo(2);
    assertThat(result.err()).contains("the tag is v99.0.0, but pom.xml has the version");
    assertThat(cluster.dir.resolve("wrong")).doesNotExist();
  }

  @Test
  void theJarUnpacksOnADiskThatIgnoresCase() throws IOException {
    try (var jar = new JarFile(Programs.JAR.toFile())) {
      Map<String, Long> spellings =
          jar.stream()
              .collect(
                  groupingBy(
                      entry -> entry.getName().toLowerCase(Locale.ROOT).replaceFirst("/$", ""),
                      counting()));

      assertThat(spellings).allSatisfy((name, count) -> assertThat(count).as(name).isOne());
    }
  }

  /**
   * e2e/runtime must declare each service that one of these looks up, or the command fails there.
   */
  @Test
  void noOtherLibraryLooksUpServices() throws IOException {
    Set<String> lookers = new TreeSet<>();
    try (var jar = new JarFile(Programs.JAR.toFile())) {
      for (JarEntry entry : Collections.list(jar.entries())) {
        if (new String(jar.getInputStream(entry).readAllBytes(), ISO_8859_1)
            .contains("java/util/ServiceLoader")) {
          lookers.add(entry.getName().replaceAll(".*/|[$.].*", ""));
        }
      }
    }

    assertThat(lookers)
        .containsExactly(
            "Adapters",
            "ChannelInitializerExtensions",
            "HttpClientUtils",
            "InternalServiceProviders",
            "KubernetesDeserializer",
            "LoadBalancerRegistry",
            "LoggerFactory",
            "ManagedChannelRegistry",
            "MapperBuilder",
            "NameResolverRegistry",
            "NioPathDeserializer",
            "ObjectMapper",
            "ServerRegistry",
            "ServiceOperationsImpl",
            "ServiceProviders",
            "VisitorListener");
  }
}
