package dev.gpumon.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.Kube;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Builds a node on disk for tests: its /proc, its pods, and the files that {@code gpumon scan}
 * reads. It has two GPUs, whose minor numbers are the reverse of their indexes.
 */
public final class Scene {
  public static final String GPU0 = "GPU-00000000-aaaa-4000-8000-000000000000";
  public static final String GPU1 = "GPU-11111111-aaaa-4000-8000-000000000000";
  public static final String SESSION = "/user.slice/user-1000.slice/session-3.scope";

  public final Path dir;

  private final List<JsonNode> objects = new ArrayList<>();
  private final ArrayNode kubelet = JsonNodeFactory.instance.arrayNode();
  private final List<StringBuilder> processes = List.of(new StringBuilder(), new StringBuilder());
  private List<Integer> minors = List.of(1, 0);
  private String spec = "{}";
  private int lastPid = 100;

  public Scene(Path dir) {
    this.dir = dir;
    write("etc/passwd", "root:x:0:0::/:\nubuntu:x:1000:1000::/:\ngdm:x:120:120::/:\n");
    write("proc/1/cgroup", "0::/init.scope\n");
  }

  public static JsonNode yaml(String text) {
    return Kube.SERIALIZATION.unmarshal(
        "---\n" + text.replace("$GPU0", GPU0).replace("$GPU1", GPU1), JsonNode.class);
  }

  public static String uid(String pod) {
    return UUID.nameUUIDFromBytes(pod.getBytes(UTF_8)).toString();
  }

  public static String containerId(String pod, String container) {
    return Text.hash(pod + "/" + container).repeat(7).substring(0, 64);
  }

  public static String cgroup(String pod, String container) {
    return "/kubepods/burstable/pod" + uid(pod) + "/" + containerId(pod, container);
  }

  public Scene minorsMatchIndexes() {
    minors = List.of(0, 1);
    return this;
  }

  public Scene spec(String yaml) {
    spec = yaml;
    return this;
  }

  /**
   * A pod with its UID and container statuses filled in. It is in namespace ml unless it says
   * otherwise.
   */
  public Scene pod(String name, String yaml) {
    ObjectNode pod = ((ObjectNode) yaml(yaml)).put("apiVersion", "v1").put("kind", "Pod");
    ObjectNode metadata = pod.withObject("/metadata").put("name", name);
    metadata
        .put("uid", metadata.path("uid").asText(uid(name)))
        .put("namespace", metadata.path("namespace").asText("ml"));
    for (String kind : List.of("container", "initContainer", "ephemeralContainer")) {
      for (JsonNode container : pod.at("/spec/" + kind + "s")) {
        pod.withArray("/status/" + kind + "Statuses")
            .addObject()
            .put("name", container.path("name").asText())
            .put(
                "containerID",
                "containerd://" + containerId(name, container.path("name").asText()));
      }
    }
    objects.add(pod);
    return this;
  }

  /** A pod with one container, named main. */
  public Scene container(String pod, String fields) {
    return pod(pod, "spec: {containers: [{name: main, " + fields + "}]}");
  }

  public Scene without(String kind) {
    objects.removeIf(object -> object.path("kind").asText().equals(kind));
    return this;
  }

  public Scene object(String yaml) {
    objects.add(yaml(yaml));
    return this;
  }

  /**
   * {@code pod} is a name, or namespace/name; {@code fields} are those of the kubelet's container
   * entry.
   */
  public Scene kubelet(String pod, String container, String fields) {
    String[] name = (pod.contains("/") ? pod : "ml/" + pod).split("/", 2);
    kubelet.add(
        yaml(
            "{namespace: %s, name: %s, containers: [{name: %s, %s}]}"
                .formatted(name[0], name[1], container, fields)));
    return this;
  }

  public Scene assign(String pod, String container, String resource, String... ids) {
    return kubelet(
        pod,
        container,
        "devices: [{resourceName: "
            + resource
            + ", deviceIds: ['"
            + String.join("', '", ids)
            + "']}]");
  }

  /** Starts a process, and returns its PID. {@code extraXml} goes in its process_info. */
  public int process(int gpu, String cgroup, int parent, String environment, String extraXml) {
    int pid = spawn(cgroup, parent);
    write("proc/" + pid + "/environ", "TOKEN=hunter2\0" + environment + "\0");
    processes
        .get(gpu)
        .append(
            "<process_info>%s<pid>%d</pid><type>C</type><process_name>/bin/python --key=hunter2</process_name><used_memory>10 MiB</used_memory></process_info>"
                .formatted(extraXml, pid));
    return pid;
  }

  public Scene process(int gpu, String cgroup) {
    process(gpu, cgroup, 1, "", "");
    return this;
  }

  /** A process that uses no GPU. */
  public int spawn(String cgroup, int parent) {
    int pid = ++lastPid;
    write("proc/" + pid + "/cgroup", cgroup.startsWith("/") ? "0::" + cgroup + "\n" : cgroup);
    write("proc/" + pid + "/stat", stat(pid, "python", parent, 5000));
    write("proc/" + pid + "/status", "Uid:\t1000\t1000\t1000\t1000\n");
    return pid;
  }

  public static String stat(int pid, String name, int parent, long start) {
    return "%d (%s) S %d 1 1 0 -1 4194560 0 0 0 0 0 0 0 0 20 0 1 0 %d 0 0\n"
        .formatted(pid, name, parent, start);
  }

  /** Scans with every input but the options named. */
  public CommandRun scanWithout(String... options) {
    Map<String, Object> arguments = files();
    arguments.keySet().removeAll(List.of(options));
    return scan(arguments);
  }

  public CommandRun scan() {
    return scan(files());
  }

  public static CommandRun scan(Map<String, Object> arguments) {
    return CommandRun.gpumon(
        Stream.concat(Stream.of("scan"), arguments.entrySet().stream()).toArray());
  }

  /** Writes the input files, and returns the options that name them. */
  public Map<String, Object> files() {
    String gpus =
        IntStream.range(0, 2)
            .mapToObj(
                gpu ->
                    "<gpu><uuid>%s</uuid><minor_number>%d</minor_number><fb_memory_usage><total>16384 MiB</total></fb_memory_usage><processes>%s</processes></gpu>\n"
                        .formatted(
                            List.of(GPU0, GPU1).get(gpu), minors.get(gpu), processes.get(gpu)))
            .collect(joining());
    ObjectNode list = JsonNodeFactory.instance.objectNode().put("kind", "List");
    list.putArray("items").addAll(objects);
    return new LinkedHashMap<>(
        Map.of(
            "--output",
            "json",
            "--host-root",
            dir,
            "--proc-root",
            dir.resolve("proc"),
            "--nvidia-smi-xml",
            write(
                "smi.xml",
                "<?xml version=\"1.0\" ?>\n"
                    + "<!DOCTYPE nvidia_smi_log SYSTEM \"nvsmi_device_v12.dtd\">\n"
                    + "<nvidia_smi_log>\n"
                    + gpus
                    + "</nvidia_smi_log>\n"),
            "--pods",
            write("pods.json", list.toPrettyString()),
            "--pod-resources",
            write("kubelet.json", "{\"podResources\": " + kubelet + "}"),
            "--config",
            write("config.yaml", "kind: GpuMonitoring\nspec: " + spec)));
  }

  public Path write(String path, String text) {
    try {
      Files.createDirectories(dir.resolve(path).getParent());
      return Files.writeString(dir.resolve(path), text);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
