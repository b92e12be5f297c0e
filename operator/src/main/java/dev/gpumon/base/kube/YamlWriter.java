package dev.gpumon.base.kube;

import java.util.Map;
import java.util.regex.Pattern;
import org.snakeyaml.engine.v2.api.Dump;
import org.snakeyaml.engine.v2.api.DumpSettings;
import org.snakeyaml.engine.v2.common.FlowStyle;
import org.snakeyaml.engine.v2.common.ScalarStyle;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.Tag;
import org.snakeyaml.engine.v2.representer.StandardRepresenter;

/**
 * Writes YAML in which text stays text, for {@link Kube#SERIALIZATION}. The client's own writer
 * leaves keys like 007 and yes unquoted, and kubectl then reads them as a number or a boolean.
 */
final class YamlWriter extends StandardRepresenter {
  private static final Pattern BARE_KEY =
      Pattern.compile("(?!(?i:y|n|yes|no|on|off|true|false|null)$)[A-Za-z_][\\w./-]*");
  private static final DumpSettings SETTINGS =
      DumpSettings.builder().setExplicitStart(true).setDefaultFlowStyle(FlowStyle.BLOCK).build();

  private YamlWriter() {
    super(SETTINGS);
  }

  /** Writes a value that is made of maps, lists and plain values. */
  static String write(Object value) {
    return new Dump(SETTINGS, new YamlWriter()).dumpToString(value);
  }

  @Override
  protected NodeTuple representMappingEntry(Map.Entry<?, ?> entry) {
    String key = String.valueOf(entry.getKey());
    return new NodeTuple(
        new ScalarNode(
            Tag.STR,
            key,
            BARE_KEY.matcher(key).matches() ? ScalarStyle.PLAIN : ScalarStyle.DOUBLE_QUOTED),
        representData(entry.getValue()));
  }

  @Override
  protected Node representScalar(Tag tag, String value, ScalarStyle style) {
    return new ScalarNode(
        tag,
        value,
        style == ScalarStyle.PLAIN && tag.equals(Tag.STR) ? ScalarStyle.DOUBLE_QUOTED : style);
  }
}
