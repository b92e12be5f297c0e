package dev.gpumon.observability.dashboard;

import java.util.Map;
import java.util.TreeMap;

/**
 * A column of a table that shows the values of a label.
 *
 * @param width in pixels
 * @param grows whether it gets a part of any spare room. Its text then wraps.
 * @param words what to show in place of some values
 */
record Column(String label, String heading, int width, boolean grows, Map<String, String> words) {

  static final Column NODE = growing("node", "Node", 125);
  static final Column GPU = fixed("gpu", "GPU", 65);
  static final Column UUID = growing("UUID", "UUID", 170);
  static final Column MODEL = growing("model", "Model", 130);
  static final Column NAMESPACE = growing("pod_namespace", "Namespace", 110);
  static final Column POD = growing("pod_name", "Pod", 170);
  static final Column WORKLOAD = growing("workload_name", "Workload", 130);
  static final Column MODE = fixed("mode", "Allocation mode", 90);
  static final Column MEANING = growing("meaning", "Meaning", 170);
  static final Column CHECK = fixed("check", "Check", 135);

  static Column fixed(String label, String heading, int width) {
    return new Column(label, heading, width, /* grows= */ false, Map.of());
  }

  static Column growing(String label, String heading, int leastWidth) {
    return new Column(label, heading, leastWidth, /* grows= */ true, Map.of());
  }

  Column saying(Map<String, String> instead) {
    return new Column(label, heading, width, grows, new TreeMap<>(instead));
  }
}
