package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static dev.gpumon.e2e.Probe.throughout;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Http;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Scrape;
import dev.gpumon.e2e.harness.Slurm;
import dev.gpumon.e2e.harness.Zabbix;
import dev.gpumon.e2e.standin.FakeHost;
import dev.gpumon.e2e.standin.Hardware;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.api.io.TempDir;

/**
 * The template in a real Zabbix. With GPUMON_ZABBIX=look, a browser also photographs its dashboard.
 */
@EnabledIfEnvironmentVariable(
    named = "GPUMON_ZABBIX",
    matches = ".+",
    disabledReason = "it runs only with GPUMON_ZABBIX set: docs/maintainers/testing.md")
class ZabbixTest extends InSandbox {
  @Test
  void itDiscoversTheGpusStoresTheirValuesAndRaisesTriggers(@TempDir Path dir) {
    try (var programs = new Programs(dir)) {
      var host = new FakeHost(programs, 2);
      host.run(0, "miner", FakeHost.LOGIN);
      programs.start(
          "agent",
          Programs.gpumon(
              List.of(
                  "agent",
                  "--standalone",
                  "--listen=127.0.0.1:9402",
                  "--host-root=" + host.root,
                  "--nvml-library=" + host.driver.library)));
      var slurm = new Slurm(programs);
      slurm.submit("sleep 600", "--array=1-6");
      programs.start(
          "collector",
          Programs.gpumon(
              List.of(
                  "slurm",
                  "--listen=127.0.0.1:9404",
                  "--interval=2s",
                  "--url=http://" + Slurm.REST_ADDRESS,
                  "--user=root",
                  "--token-file=" + Disk.write(dir.resolve("token"), slurm.token(3600)),
                  "--beegfs-file="
                      + Disk.write(
                          dir.resolve("quotas"),
                          "Quota information for storage pool Default (ID: 1):\n"
                              + "name,id,size,hard,files,hard\n"
                              + "physics,100,95,100,1,0\n"))));
      var zabbix = new Zabbix(programs);

      Map<String, Object> rules =
          Stream.of(
                  "groups",
                  "templates",
                  "items",
                  "triggers",
                  "discoveryRules",
                  "graphs",
                  "templateDashboards")
              .collect(
                  toMap(
                      kind -> kind, kind -> Map.of("createMissing", true, "updateExisting", true)));
      zabbix.call(
          "configuration.import",
          Map.of(
              "format",
              "json",
              "rules",
              rules,
              "source",
              Disk.read(Path.of("config/zabbix/gpumon.json"))));
      String id =
          zabbix
              .call(
                  "host.create",
                  Map.of(
                      "host",
                      Hardware.NODE,
                      "groups",
                      List.of(Map.of("groupid", 2)),
                      "interfaces",
                      List.of(
                          Map.of(
                              "type",
                              1,
                              "main",
                              1,
                              "useip",
                              1,
                              "ip",
                              "127.0.0.1",
                              "dns",
                              "",
                              "port",
                              "10050")),
                      "templates",
                      zabbix.call(
                          "template.get",
                          Map.of(
                              "output",
                              List.of("templateid"),
                              "search",
                              Map.of("host", "gpumon")))))
              .at("/hostids/0")
              .asText();
      Map<String, Object> ofHost = Map.of("hostids", id, "output", "extend");
      zabbix
          .call("item.get", Map.of("hostids", id, "filter", Map.of("type", 19)))
          .forEach(
              item ->
                  zabbix.call("item.update", Map.of("itemid", item.path("itemid"), "delay", "3s")));

      eventually(
          () -> {
            JsonNode items = zabbix.call("item.get", ofHost);
            assertThat(items.findValuesAsText("error")).containsOnly("");
            Map<String, Double> values =
                items
                    .valueStream()
                    .filter(item -> item.path("lastclock").asLong() > 0)
                    .collect(
                        toMap(
                            item -> item.path("name").asText(),
                            item -> item.path("lastvalue").asDouble()));
            Scrape agent = Scrape.of("127.0.0.1:9402");
            for (int gpu = 0; gpu < 2; gpu++) {
              String uuid = "UUID=" + Hardware.uuid(gpu);
              assertThat(values)
                  .containsAllEntriesOf(
                      Map.of(
                          "GPU " + gpu + ": temperature",
                          agent.sum("gpumon_gpu_temperature_celsius", uuid),
                          "GPU " + gpu + ": power",
                          agent.sum("gpumon_gpu_power_watts", uuid),
                          "GPU " + gpu + ": memory used",
                          agent.sum("gpumon_gpu_memory_used_bytes", uuid),
                          "GPU " + gpu + ": utilization",
                          100 * agent.sum("gpumon_gpu_utilization_ratio", uuid)));
            }
            assertThat(values)
                .containsAllEntriesOf(
                    Map.of(
                        "Illegal GPU processes",
                        1.0,
                        "Failures of check Ecc",
                        0.0,
                        "Blind spots",
                        0.0,
                        "Running jobs",
                        4.0,
                        "Pending jobs",
                        2.0,
                        "Nodes down",
                        2.0,
                        "BeeGFS quota used by physics [Default]",
                        95.0));
            assertThat(zabbix.call("problem.get", ofHost).findValuesAsText("name"))
                .contains(
                    "A process uses a GPU without a grant",
                    "The BeeGFS quota of physics is nearly full")
                .noneMatch(name -> name.matches(".*(hot|answer|blind|failing).*"));
          });
      if (System.getenv("GPUMON_ZABBIX").equals("look")) {
        Path picture = Path.of("e2e/target/zabbix.png").toAbsolutePath();
        String page =
            URLEncoder.encode(
                "zabbix.php?action=host.dashboard.view&from=now-2m&to=now&hostid=" + id, UTF_8);
        throughout(30, () -> assertThat(Http.get(Zabbix.ADDRESS, "/index.php")).isPresent());
        programs.run(
            "chromium",
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--user-data-dir=" + dir.resolve("browser"),
            "--window-size=1600,3000",
            "--virtual-time-budget=8000",
            "--screenshot=" + picture,
            "http://"
                + Zabbix.ADDRESS
                + "/index.php?name=Admin&password=zabbix&enter=Sign+in&request="
                + page);
        assertThat(picture).isNotEmptyFile();
      }
    }
  }
}
