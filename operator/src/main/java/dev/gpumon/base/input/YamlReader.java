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
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.api.lowlevel.Parse;
import org.snakeyaml.engine.v2.common.Anchor;
import org.snakeyaml.engine.v2.events.AliasEvent;
import org.snakeyaml.engine.v2.events.Event;
import org.snakeyaml.engine.v2.events.NodeEvent;
import org.snakeyaml.engine.v2.events.ScalarEvent;
import org.snakeyaml.engine.v2.exceptions.Mark;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;

/**
 * Reads the documents of a YAML file as JSON trees, for {@link Documents}. snakeyaml-engine parses
 * the text, and this class builds the trees from its events.
 *
 * <p>The library's own loader cannot do that here. It holds a whole document in memory, and a list
 * of a cluster's pods must pass through a small heap. It also has no limit on the depth or on the
 * number of values, and no configuration file may exhaust an agent's memory.
 */
final class YamlReader {
  private static final int MAX_DEPTH = 200;

  /** The library copies a token once for each buffer that it spans, so the buffer is large. */
  private static final int BUFFER_SIZE = 128 << 10;

  private static final Set<String> NULLS = Set.of("", "~", "null", "Null", "NULL");
  private static final Pattern INTEGER = Pattern.compile("0|-?[1-9][0-9]{0,17}");
  private static final Pattern DECIMAL = Pattern.compile("-?[0-9]{1,9}\\.[0-9]{1,9}");

  /** A value that aliases may refer to, and how many values it is made of. */
  private record Anchored(JsonNode value, int size) {}

  /** An unquoted number, such as 2.90, that is kept as text so that its spelling survives. */
  static final class NumberText extends TextNode {
    private static final long serialVersionUID = 1L;

    NumberText(String text) {
      super(text);
    }
  }

  private final Path file;
  private final Iterator<Event> events;
  private final Documents.Limit limit;
  private final Documents.Sink sink;
  private final Map<Anchor, Anchored> anchors = new HashMap<>();
  private int valuesHeld;

  private YamlReader(Path file, Reader text, Documents.Limit limit, Documents.Sink sink) {
    LoadSettings settings =
        LoadSettings.builder()
            .setCodePointLimit(Integer.MAX_VALUE)
            .setBufferSize(BUFFER_SIZE)
            .build();
    this.file = file;
    this.events = new Parse(settings).parseReader(text).iterator();
    this.limit = limit;
    this.sink = sink;
  }

  static void read(Path file, Reader text, Documents.Limit limit, Documents.Sink sink) {
    try {
      new YamlReader(file, text, limit, sink).readDocuments();
    } catch (MarkedYamlEngineException e) {
      throw invalid(file, e.getProblemMark(), e.getProblem());
    } catch (YamlEngineException e) {
      if (e.getCause() instanceof CharacterCodingException) {
        throw InputFile.notUnicode(file);
      }
      throw invalid(file, Optional.empty(), Text.cause(e));
    }
  }

  private void readDocuments() {
    while (events.hasNext()) {
      if (events.next().getEventId() == Event.ID.DocumentStart) {
        JsonNode document = value(events.next(), 0);
        if (!document.isNull()) {
          sink.document(document);
        }
        anchors.clear();
        if (limit.streams()) {
          valuesHeld = 0;
        }
      }
    }
  }

  /** Reads the value that starts with this event. */
  private JsonNode value(Event start, int depth) {
    if (start instanceof AliasEvent alias) {
      return expand(alias, depth);
    }
    int before = valuesHeld;
    count(1, depth);
    JsonNode value =
        switch (start.getEventId()) {
          case Scalar -> scalar((ScalarEvent) start);
          case SequenceStart -> list(depth);
          default -> map(depth);
        };
    ((NodeEvent) start)
        .getAnchor()
        .ifPresent(anchor -> anchors.put(anchor, new Anchored(value, valuesHeld - before)));
    return value;
  }

  private JsonNode expand(AliasEvent alias, int depth) {
    Anchored anchored = anchors.get(alias.getAlias());
    if (anchored == null) {
      throw invalid(
          file,
          alias.getStartMark(),
          "an alias has no anchor before it, or is nested too deeply, inside its own");
    }
    count(anchored.size(), depth);
    return anchored.value().deepCopy();
  }

  private ArrayNode list(int depth) {
    ArrayNode list = Documents.JSON.createArrayNode();
    until(Event.ID.SequenceEnd, start -> list.add(value(start, depth + 1)));
    return list;
  }

  private ObjectNode map(int depth) {
    ObjectNode map = Documents.JSON.createObjectNode();
    List<JsonNode> merged = new ArrayList<>();
    until(Event.ID.MappingEnd, key -> readEntry(key, depth, map, merged));
    // The map's own keys win over those that "<<" brings in.
    merged.forEach(other -> other.forEachEntry(map::putIfAbsent));
    return map;
  }

  private void readEntry(Event keyStart, int depth, ObjectNode map, List<JsonNode> merged) {
    String key =
        keyStart instanceof ScalarEvent scalar
            ? scalar.getValue()
            : value(keyStart, depth + 1).asText();
    Event start = events.next();
    if (map.has(key)) {
      throw invalid(
          file, keyStart.getStartMark(), "found duplicate key " + Text.printable(key, 80));
    }
    if (depth == 0 && key.equals("items") && start.getEventId() == Event.ID.SequenceStart) {
      map.putArray(key);
      until(Event.ID.SequenceEnd, item -> handOver(item, map));
    } else if (key.equals("<<")) {
      JsonNode others = value(start, depth + 1);
      (others.isArray() ? others.valueStream() : Stream.of(others)).forEach(merged::add);
    } else {
      map.set(key, value(start, depth + 1));
    }
  }

  /** An item that the sink lets go of no longer counts, unless an anchor keeps a part of it. */
  private void handOver(Event itemStart, ObjectNode list) {
    int valuesBefore = valuesHeld;
    int anchorsBefore = anchors.size();
    sink.item(list, value(itemStart, 2));
    if (limit.streams() && anchors.size() == anchorsBefore) {
      valuesHeld = valuesBefore;
    }
  }

  private void until(Event.ID end, Consumer<Event> each) {
    for (Event next = events.next(); next.getEventId() != end; next = events.next()) {
      each.accept(next);
    }
  }

  private static JsonNode scalar(ScalarEvent event) {
    String text = event.getValue();
    if (!event.isPlain() || event.getTag().isPresent()) {
      return TextNode.valueOf(text);
    }
    if (NULLS.contains(text)) {
      return NullNode.getInstance();
    }
    if (text.equals("true") || text.equals("false")) {
      return BooleanNode.valueOf(text.equals("true"));
    }
    return numberOrText(text);
  }

  /**
   * A scalar becomes a number only if printing that number gives the same text again. So a label's
   * 007 or 12.10 stays as it is. Where a field needs a number, binding converts the text later.
   */
  private static JsonNode numberOrText(String text) {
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

  private void count(int more, int depth) {
    valuesHeld += more;
    if (valuesHeld > limit.values() || depth > MAX_DEPTH) {
      throw new BadInputException(
          file
              + ": nested too deeply, or its aliases expand too far: the limit is "
              + limit.values()
              + " values");
    }
  }

  private static BadInputException invalid(Path file, Optional<Mark> place, String error) {
    String line = place.map(mark -> " at line " + (mark.getLine() + 1)).orElse("");
    return new BadInputException(file + ": not valid YAML" + line + ": " + error);
  }
}
