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
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.api.lowlevel.Parse;
import org.snakeyaml.engine.v2.common.Anchor;
import org.snakeyaml.engine.v2.events.AliasEvent;
import org.snakeyaml.engine.v2.events.Event;
import org.snakeyaml.engine.v2.events.NodeEvent;
import org.snakeyaml.engine.v2.events.ScalarEvent;

/**
 * YAML as JSON trees. The library's own loader holds a whole document twice, and would respell a
 * label's 12.10 or 007 as a number.
 */
final class YamlReader {
  private static final int MAX_DEPTH = 200;

  /** The library copies a token once for each buffer that it spans. */
  private static final int BUFFER = 128 << 10;

  private record Anchored(JsonNode value, int size) {}

  /** A number without quotes, such as 2.90, that is kept as text for its spelling. */
  static final class Spelt extends TextNode {
    private static final long serialVersionUID = 1L;

    Spelt(String text) {
      super(text);
    }
  }

  private final Path file;
  private final Iterator<Event> events;
  private final int mostValues;
  private final boolean streams;
  private final Documents.Sink sink;
  private final Map<Anchor, Anchored> anchors = new HashMap<>();
  private int values;

  YamlReader(Path file, Reader text, Documents.Limit limit, Documents.Sink sink) {
    this.file = file;
    this.events =
        new Parse(
                LoadSettings.builder()
                    .setCodePointLimit(Integer.MAX_VALUE)
                    .setBufferSize(BUFFER)
                    .build())
            .parseReader(text)
            .iterator();
    this.mostValues = limit.values();
    this.streams = limit.streams();
    this.sink = sink;
  }

  void read() {
    while (events.hasNext()) {
      if (events.next().getEventId() == Event.ID.DocumentStart) {
        JsonNode document = value(events.next(), 0);
        if (!document.isNull()) {
          sink.document(document);
        }
        anchors.clear();
        values = streams ? 0 : values;
      }
    }
  }

  private JsonNode value(Event event, int depth) {
    int before = values;
    if (event instanceof AliasEvent alias) {
      Anchored anchored = anchors.get(alias.getAlias());
      if (anchored == null) {
        throw invalid(
            event, "an alias has no anchor before it, or is nested too deeply, inside its own");
      }
      count(anchored.size(), depth);
      return anchored.value().deepCopy();
    }
    count(1, depth);
    JsonNode value =
        event instanceof ScalarEvent scalar
            ? scalar(scalar)
            : event.getEventId() == Event.ID.SequenceStart ? list(depth) : map(depth);
    ((NodeEvent) event)
        .getAnchor()
        .ifPresent(anchor -> anchors.put(anchor, new Anchored(value, values - before)));
    return value;
  }

  private ArrayNode list(int depth) {
    ArrayNode list = Documents.JSON.createArrayNode();
    for (Event next = events.next();
        next.getEventId() != Event.ID.SequenceEnd;
        next = events.next()) {
      list.add(value(next, depth + 1));
    }
    return list;
  }

  private ObjectNode map(int depth) {
    ObjectNode map = Documents.JSON.createObjectNode();
    List<JsonNode> merged = new ArrayList<>();
    for (Event next = events.next();
        next.getEventId() != Event.ID.MappingEnd;
        next = events.next()) {
      String key =
          next instanceof ScalarEvent scalar ? scalar.getValue() : value(next, depth + 1).asText();
      Event start = events.next();
      if (map.has(key)) {
        throw invalid(next, "found duplicate key " + Text.printable(key, 80));
      }
      if (depth == 0 && key.equals("items") && start.getEventId() == Event.ID.SequenceStart) {
        map.putArray(key);
        items(map);
      } else if (key.equals("<<")) {
        JsonNode others = value(start, depth + 1);
        (others.isArray() ? others.valueStream() : Stream.of(others)).forEach(merged::add);
      } else {
        map.set(key, value(start, depth + 1));
      }
    }
    merged.forEach(other -> other.forEachEntry(map::putIfAbsent));
    return map;
  }

  private void items(ObjectNode list) {
    for (Event next = events.next();
        next.getEventId() != Event.ID.SequenceEnd;
        next = events.next()) {
      int before = values;
      int anchored = anchors.size();
      if (sink.item(list, value(next, 2)) && anchors.size() == anchored) {
        values = before;
      }
    }
  }

  /**
   * A plain scalar is a number only if it is spelt as one would be written again. Text that a
   * number is wanted of is converted later.
   */
  private static JsonNode scalar(ScalarEvent event) {
    String text = event.getValue();
    if (!event.isPlain() || event.getTag().isPresent()) {
      return TextNode.valueOf(text);
    }
    if (Set.of("", "~", "null", "Null", "NULL").contains(text)) {
      return NullNode.getInstance();
    }
    if (text.equals("true") || text.equals("false")) {
      return BooleanNode.valueOf(text.equals("true"));
    }
    if (!text.isEmpty() && text.charAt(0) <= '9' && text.matches("0|-?[1-9][0-9]{0,17}")) {
      long number = Long.parseLong(text);
      return number == (int) number ? IntNode.valueOf((int) number) : LongNode.valueOf(number);
    }
    if (text.charAt(0) > '9' || !text.matches("-?[0-9]{1,9}\\.[0-9]{1,9}")) {
      return TextNode.valueOf(text);
    }
    return Double.valueOf(text).toString().equals(text)
        ? DoubleNode.valueOf(Double.parseDouble(text))
        : new Spelt(text);
  }

  private void count(int more, int depth) {
    values += more;
    if (values > mostValues || depth > MAX_DEPTH) {
      throw new BadInputException(
          file
              + ": nested too deeply, or its aliases expand too far: the limit is "
              + mostValues
              + " values");
    }
  }

  private BadInputException invalid(Event event, String problem) {
    return new BadInputException(
        file
            + ": not valid YAML"
            + event.getStartMark().map(mark -> " at line " + (mark.getLine() + 1)).orElse("")
            + ": "
            + problem);
  }
}
