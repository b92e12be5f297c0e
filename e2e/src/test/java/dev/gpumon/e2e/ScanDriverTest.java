package dev.gpumon.e2e;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.standin.FakeHost;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The built jar's scan, through JNA and the fake driver. */
class ScanDriverTest {
  private Programs programs;

  @BeforeEach
  void setUp(@TempDir Path dir) {
    programs = new Programs(dir);
  }

  @AfterEach
  void tearDown() {
    programs.close();
  }

  @Test
  void theThreeListsAreMergedAndMemoryIsNotCountedTwice() {
    var host = new FakeHost(programs, 2);
    int both = host.run(0, "blender", FakeHost.LOGIN);
    int graphics = host.spawn("Xorg", "/system.slice/gdm.service");
    int client = host.spawn("client", FakeHost.DOCKER);
    host.driver.add(
        "process 0 G " + both + " 1024 -1 -1 0 0 0 0",
        "process 0 G " + graphics + " -1 -1 -1 0 0 0 0",
        "process 1 M " + client + " 300 -1 -1 0 0 0 0");

    Programs.Result result = scan(host);

    assertThat(rows(result, "name", "gpuIndex", "type", "usedMemoryBytes", "reason"))
        .containsExactly(
            "blender 0 C+G 1073741824 HostProcess",
            "Xorg 0 G null SystemComponent",
            "client 1 M 314572800 UnmanagedContainer");
    assertThat(result.code()).isEqualTo(1);
  }

  /** The first entry looks right at any size, so there are three. */
  @ParameterizedTest
  @ValueSource(strings = {"CURRENT", "EARLY_R535", "BEFORE_R460"})
  void eachDriversEntrySizeIsRead(String driver) {
    var host = new FakeHost(programs, 1, driver);
    List<String> expected =
        IntStream.range(0, 3)
            .mapToObj(i -> host.run(0, "job", FakeHost.LOGIN) + " 1073741824 null")
            .toList();

    assertThat(rows(scan(host), "pid", "usedMemoryBytes", "gpuInstance")).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({
    "init 9,driver is not loaded",
    "init 18,does not match",
    "fault 1 15,GPU 1: the GPU is lost",
    "fault 1 4,mig-monitor"
  })
  void aDriverFaultIsIncompleteCoverage(String fault, String error) {
    var host = new FakeHost(programs, 2);
    assertThat(scan(host).code()).isZero();

    host.driver.add(fault);
    Programs.Result result = scan(host);

    assertThat(result.code()).isEqualTo(3);
    assertThat(result.err()).contains(error).hasLineCount(1);
  }

  @Test
  void aMigGrantIsTiedToItsInstanceThroughTheDriver() {
    var host = new FakeHost(programs, 1);
    String uid = UUID.randomUUID().toString();
    host.driver.add("mig 0 MIG-aaaa 3 0 10240", "mig 0 MIG-bbbb 4 0 10240");
    Stream.of(3, 4)
        .forEach(
            instance ->
                host.driver.add(
                    "process 0 C "
                        + host.spawn("job", FakeHost.podGroup(uid, "ab".repeat(32)))
                        + " 1 "
                        + instance
                        + " 0 0 0 0 0"));
    Path pods =
        Disk.write(
            host.root.resolve("pods"),
            "kind: Pod\nmetadata: {name: a, namespace: b, uid: "
                + uid
                + "}\n"
                + "spec: {containers: [{name: c, resources: {limits: {nvidia.com/mig-1g.10gb:"
                + " 1}}}]}");
    Path kubelet =
        Disk.write(
            host.root.resolve("kubelet"),
            "podResources: [{name: a, namespace: b, containers: [{name: c, devices: [{resourceName:"
                + " nvidia.com/mig-1g.10gb, deviceIds: [MIG-bbbb]}]}]}]");
    assertThat(
            rows(
                scan(host, "--pods=" + pods, "--pod-resources=" + kubelet),
                "gpuInstance",
                "reason"))
        .containsExactly("3 WrongDevice", "4 Granted");
  }

  @Test
  void aWholeClustersPodsPassInASmallHeapAsJson() {
    var host = new FakeHost(programs, 1);
    String pod =
        "{\"kind\": \"Pod\", \"metadata\": {\"name\": \"p%d\", \"uid\": \"%s\"}, \"spec\":"
            + " {\"containers\": [{\"name\": \"c\", \"env\": ["
            + IntStream.range(0, 200)
                .mapToObj(
                    i -> "{\"name\": \"SETTING_" + i + "\", \"value\": \"" + "x".repeat(25) + "\"}")
                .collect(joining(", "))
            + "]}]}}";
    Path pods =
        Disk.write(
            host.root.resolve("pods"),
            IntStream.range(0, 5000)
                .mapToObj(i -> pod.formatted(i, new UUID(0, i)))
                .collect(joining(",\n", "{\"items\": [", "], \"kind\": \"List\"}")));
    host.run(0, "job", FakeHost.podGroup(new UUID(0, 4999).toString(), "ab".repeat(32)));
    programs.export("JDK_JAVA_OPTIONS", "-Xmx128m");
    assertThat(pods.toFile().length()).isGreaterThan(5000 * 12_000);
    assertThat(rows(scan(host, "--pods=" + pods), "pod", "reason"))
        .containsExactly("p4999 NoGpuLimit");
  }

  @Test
  void shortOfMemoryItSaysSoAndAccusesNobody() {
    var host = new FakeHost(programs, 1);
    Path pods =
        Disk.write(
            host.root.resolve("pods"),
            "{\"kind\": \"Pod\", \"x\": [" + "{},".repeat(3_000_000) + "{}]}");
    programs.export("JDK_JAVA_OPTIONS", "-Xmx24m");
    Programs.Result result = scan(host, "--pods=" + pods);
    assertThat(result.code()).isEqualTo(4);
    assertThat(result.err().lines().filter(line -> !line.contains("JDK_JAVA_OPTIONS")))
        .singleElement()
        .asString()
        .contains("out of memory");
  }

  private Programs.Result scan(FakeHost host, String... options) {
    return programs.attempt(
        Programs.gpumon(
            Programs.concat(
                List.of(
                    "scan",
                    "-o=json",
                    "--host-root=" + host.root,
                    "--nvml-library=" + host.driver.library),
                List.of(options))),
        "");
  }

  private static List<String> rows(Programs.Result result, String... fields) {
    return Kube.SERIALIZATION
        .unmarshal(result.out(), JsonNode.class)
        .path("processes")
        .valueStream()
        .map(
            process ->
                Stream.of(fields).map(field -> process.path(field).asText()).collect(joining(" ")))
        .toList();
  }
}
