package dev.gpumon.health.operator;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.monitoring.HealthSpec;
import dev.gpumon.api.node.NodeMarks;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.Text;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import org.apache.commons.lang3.EnumUtils;
import org.jspecify.annotations.Nullable;

/**
 * A node's bad links, for its condition GpuDegraded. Pure.
 *
 * @param condition null if it has none
 * @param cordoning the names of the failed checks that spec.health.cordonOn lists
 */
public record BadLinks(NodeMarks.@Nullable Health condition, Set<String> cordoning) {

  static final BadLinks NONE = new BadLinks(/* condition= */ null, Set.of());

  /** A link's incident counts too: it lasts through a boot, while its check can say nothing. */
  static BadLinks of(NodeStatus report, Set<String> cordonOn) {
    NavigableMap<String, String> messages = new TreeMap<>();
    report.incidents().stream()
        .filter(each -> each.end() == null)
        .forEach(
            each -> each.link().ifPresent(check -> messages.put(check, each.first().message())));
    report
        .failedChecks()
        .forEach(check -> messages.put(check.check(), check.check() + ": " + check.reason() + "."));
    messages.keySet().removeIf(check -> !EnumUtils.isValidEnum(HealthSpec.Link.class, check));
    if (messages.isEmpty()) {
      return NONE;
    }
    return new BadLinks(
        new NodeMarks.Health(
            true, messages.firstKey(), Text.printable(String.join(" ", messages.values()), 1000)),
        messages.keySet().stream().filter(cordonOn::contains).collect(toSet()));
  }
}
