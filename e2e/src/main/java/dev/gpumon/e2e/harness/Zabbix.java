package dev.gpumon.e2e.harness;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.base.input.Documents;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Debian's Zabbix server and front end, on PostgreSQL. Only for use inside e2e/node/sandbox. */
public final class Zabbix {
  public static final String ADDRESS = "127.0.0.1:8080";

  private static final Path DIR = Path.of("/run/zabbix");

  private final List<String> installed = List.of("e2e/node/with", Programs.tool("zabbix"));
  private String session = "";

  public Zabbix(Programs programs) {
    Disk.write(
        DIR.resolve("server.conf"),
        "DBHost=127.0.0.1\n"
            + "DBName=postgres\n"
            + "DBUser=zabbix\n"
            + "AllowRoot=1\n"
            + "LogType=console\n"
            + "ListenIP=127.0.0.1\n"
            + "CacheUpdateFrequency=2\n"
            + "SocketDir="
            + DIR
            + "\nPidFile="
            + DIR
            + "/pid\n");
    Disk.write(
        DIR.resolve("etc/zabbix/zabbix.conf.php"),
        "<?php $DB = ['TYPE' => 'POSTGRESQL', 'SERVER' => '127.0.0.1', 'PORT' => '0', 'DATABASE' =>"
            + " 'postgres', 'USER' => 'zabbix', 'PASSWORD' => '', 'SCHEMA' => ''];");
    programs.run("chmod", "777", DIR.toString());
    String asNobody =
        "setpriv --reuid=65534 --regid=65534 --clear-groups $(ls -d /usr/lib/postgresql/*/bin |"
            + " tail -n1)/";
    String psql = "psql -q -h 127.0.0.1 -U zabbix postgres";
    programs.run(shell(asNobody + "initdb -N -U zabbix -E UTF8 --no-locale db"), "");
    programs.start("postgres", shell("exec " + asNobody + "postgres -F -D db -k ''"));
    Wait.until("PostgreSQL", () -> programs.attempt(shell(psql), "").code() == 0);
    // Its sample data watches the server itself, which is of no interest here.
    programs.run(
        shell(
            "zcat /usr/share/zabbix-server-pgsql/{schema,images,data}.sql.gz | "
                + psql
                + " -f - -c 'update hosts set status = 1 where status = 0'"),
        "");
    programs.start("zabbix", shell("exec zabbix_server -f -c server.conf"));
    // Without a locale called en_US, the front end draws a warning in place of each graph.
    programs.start(
        "php",
        shell(
            "ln -s /usr/lib/locale/C.utf8 en_US.utf8 && export LOCPATH=$PWD && mount -t overlay -o"
                + " lowerdir=etc:/etc none /etc && exec /usr/bin/php[0-9]* -n -d display_errors=0"
                + " -d date.timezone=UTC"
                + " -dextension={bcmath,ctype,dom,gd,mbstring,pgsql,sockets,xml,xmlreader,xmlwriter}"
                + " -t /usr/share/zabbix -S "
                + ADDRESS));
    Wait.until("Zabbix's front end", () -> Http.get(ADDRESS, "/index.php").isPresent());
    session = call("user.login", Map.of("username", "Admin", "password", "zabbix")).asText();
  }

  /** A method of its API. */
  public JsonNode call(String method, Object parameters) {
    ObjectNode request =
        Documents.JSON
            .createObjectNode()
            .put("jsonrpc", "2.0")
            .put("id", 1)
            .put("method", method)
            .putPOJO("params", parameters)
            .put("auth", session.isEmpty() ? null : session);
    JsonNode reply =
        Disk.get(
            () ->
                Documents.JSON.readTree(
                    Http.post(
                        ADDRESS,
                        "/api_jsonrpc.php",
                        Documents.JSON.writeValueAsBytes(request),
                        "Content-Type",
                        "application/json")));
    if (reply.has("error")) {
      throw new IllegalStateException(method + ": " + reply.path("error"));
    }
    return reply.path("result");
  }

  private List<String> shell(String script) {
    return Programs.concat(installed, List.of("bash", "-c", "cd " + DIR + " && " + script));
  }
}
