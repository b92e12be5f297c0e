package dev.gpumon.base.input;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.BooleanNode;
import com.fasterxml.jackson.databind.node.DoubleNode;
import com.fasterxml.jackson.databind.node.IntNode;
import com.fasterxml.jackson.databind.node.LongNode;
import com.fasterxml.jackson.databind.node.NullNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.gpumon.base.Text;
import java.io.Reader;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.composer.Composer;
import org.snakeyaml.engine.v2.events.CollectionEndEvent;
import org.snakeyaml.engine.v2.events.CollectionStartEvent;
import org.snakeyaml.engine.v2.events.Event;
import org.snakeyaml.engine.v2.events.NodeEvent;
import org.snakeyaml.engine.v2.exceptions.Mark;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;
import org.snakeyaml.engine.v2.parser.ParserImpl;
import org.snakeyaml.engine.v2.scanner.StreamReader;
import org.snakeyaml.engine.v2.schema.FailsafeSchema;

/**
 * Loads a YAML file with snakeyaml-engine, and gives {@link Documents} each document as a JSON
 * tree. It adds two things to the library. A label such as 007 keeps its spelling. And a document's
 * size and depth have a limit, also after aliases and merges with {@code <<}, since no
 * configuration file may exhaust an agent's memory.
 */
final class YamlTrees {
  /** The library holds a whole document in memory, so YAML has a lower limit than JSON. */
  static final int MAX_VALUES = 2_000_000;

  private static final int MAX_DEPTH = 200;

  private static final LoadSettings SETTINGS =
      LoadSettings.builder()
          .setSchema(new FailsafeSchema())
          // InputFile limits the bytes, and aliases count as the values that they stand for.
          .setCodePointLimit(Integer.MAX_VALUE)
          .setMaxAliasesForCollections(Integer.MAX_VALUE)
          // The library copies a token once for each buffer that it spans.
          .setBufferSize(128 << 10)
          .build();

  private static final Set<String> NULLS = Set.of("", "~", "null", "Null", "NULL");
  private static final Pattern INTEGER = Pattern.compile("0|-?[1-9][0-9]{0,17}");
  private static final Pattern DECIMAL = Pattern.compile("-?[0-9]{1,9}\\.[0-9]{1,9}");

  /** An unquoted number, such as 2.90, that is kept as text so that its spelling survives. */
  static final class NumberText extends TextNode {
    private static final long serialVersionUID = 1L;

    NumberText(String text) {
      super(text);
    }
  }

  /** Stops the library before it has loaded a document that is too large or too deep. */
  private final class LimitedParser extends ParserImpl {
    private int values;
    private int depth;

    LimitedParser(Reader text) {
      super(SETTINGS, new StreamReader(SETTINGS, text));
    }

    @Override
    public Event next() {
      Event event = super.next();
      if (event instanceof CollectionStartEvent) {
        depth++;
      } else if (event instanceof CollectionEndEvent) {
        depth--;
      }
      if (event instanceof NodeEvent) {
        checkLimits(++values, depth);
      } else if (event.getEventId() == Event.ID.DocumentStart) {
        values = 0;
      }
      return event;
    }
  }

  private final Path file;
  private final int maxValues;
  private int convertedValues;

  private YamlTrees(Path file, int maxValues) {
    this.file = file;
    this.maxValues = Math.min(maxValues, MAX_VALUES);
  }

  static void read(Path file, Reader text, Documents.Limit limit, Consumer<JsonNode> each) {
    var trees = new YamlTrees(file, limit.values());
    try {
      var documents = new Composer(SETTINGS, trees.new LimitedParser(text));
      while (documents.hasNext()) {
        JsonNode document = trees.convert(documents.next(), 0);
        if (!document.isNull()) {
          each.accept(document);
        }
        if (limit.streams()) {
          trees.convertedValues = 0;
        }
      }
    } catch (MarkedYamlEngineException e) {
      throw trees.invalid(e.getProblemMark(), e.getProblem());
    } catch (YamlEngineException e) {
      if (e.getCause() instanceof CharacterCodingException) {
        throw InputFile.notUnicode(file);
      }
      throw trees.invalid(Optional.empty(), Text.cause(e));
    }
  }

  private JsonNode convert(Node node, int depth) {
    checkLimits(++convertedValues, depth);
    if (node instanceof SequenceNode sequence) {
      ArrayNode list = Documents.JSON.createArrayNode();
      sequence.getValue().forEach(item -> list.add(convert(item, depth + 1)));
      return list;
    }
    return node instanceof MappingNode mapping ? map(mapping, depth) : scalar((ScalarNode) node);
  }

  private ObjectNode map(MappingNode mapping, int depth) {
    ObjectNode map = Documents.JSON.createObjectNode();
    for (NodeTuple entry : mapping.getValue()) {
      String key = entry.getKeyNode() instanceof ScalarNode scalar ? scalar.getValue() : "";
      if (map.replace(key, convert(entry.getValueNode(), depth + 1)) != null) {
        throw invalid(
            entry.getKeyNode().getStartMark(), "found duplicate key " + Text.printable(key, 80));
      }
    }
    // The library's own merge has no limit, and never ends for a map that is merged into itself.
    JsonNode merged = map.remove("<<");
    if (merged != null) {
      (merged.isArray() ? merged.valueStream() : Stream.of(merged))
          .forEach(other -> other.forEachEntry(map::putIfAbsent));
    }
    return map;
  }

  /**
   * A scalar becomes a number or a boolean only if printing that gives the same text again. Where a
   * field needs a number, binding converts the text later.
   */
  private static JsonNode scalar(ScalarNode node) {
    String text = node.getValue();
    if (!node.isPlain() || !node.isResolved()) {
      return TextNode.valueOf(text);
    }
    if (NULLS.contains(text)) {
      return NullNode.getInstance();
    }
    if (text.equals("true") || text.equals("false")) {
      return BooleanNode.valueOf(text.equals("true"));
    }
    if (INTEGER.matcher(text).matches()) {
      long number = Long.parseLong(text);
      return number == (int) number ? IntNode.valueOf((int) number) : LongNode.valueOf(number);
    }
    if (DECIMAL.matcher(text).matches()) {
      double number = Double.parseDouble(text);
      return String.valueOf(number).equals(text)
          ? DoubleNode.valueOf(number)
          : new NumberText(text);
    }
    return TextNode.valueOf(text);
  }

  private void checkLimits(int values, int depth) {
    if (depth > MAX_DEPTH) {
      throw new BadInputException(
          file + ": nested too deeply: the limit is " + MAX_DEPTH + " levels");
    }
    if (values > maxValues) {
      throw new BadInputException(
          file
              + ": the YAML is too long, or its aliases expand too far: the limit is "
              + maxValues
              + " values. Save a long list as JSON.");
    }
  }

  private BadInputException invalid(Optional<Mark> place, String error) {
    String line = place.map(mark -> " at line " + (mark.getLine() + 1)).orElse("");
    return new BadInputException(file + ": not valid YAML" + line + ": " + error);
  }
}
