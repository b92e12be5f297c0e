package dev.gpumon.exporter.csv;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toCollection;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.base.Resources;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.apache.commons.text.similarity.LevenshteinDistance;
import org.jspecify.annotations.Nullable;

/**
 * Every field that some release of dcgm-exporter knows. DCGM has renamed many fields, so one field
 * can have several spellings, each known to other releases. The facts are in catalog.tsv, whose
 * first lines describe its format.
 */
public final class Catalog {
  /** The type of a field's values. Text can only be a label, and binary data cannot be exported. */
  enum ValueType {
    NUMBER,
    TEXT,
    BINARY
  }

  /** What a field describes. The exporter reads the first two kinds once for each NVSwitch. */
  enum Entity {
    /** It belongs to no device, like the version of CUDA. */
    NONE,
    /** An NVSwitch. */
    SWITCH,
    /** A GPU, a link or a CPU. */
    OTHER
  }

  /** One name of a field, and the releases that know it. */
  record Spelling(String name, Set<ExporterVersion> releases) {}

  /** A field. Its most widely known spelling comes first. */
  record Field(int id, ValueType valueType, Entity entity, List<Spelling> spellings) {
    /** A spelling that this version knows: {@code preferred} if possible, and empty if none. */
    Optional<String> nameFor(String preferred, @Nullable ExporterVersion version) {
      List<ExporterVersion> needed = releasesToSatisfy(version);
      return spellings.stream()
          .filter(spelling -> spelling.releases().containsAll(needed))
          .map(Spelling::name)
          .min(Comparator.comparing(name -> !name.equals(preferred)));
    }
  }

  private static final List<List<String>> TABLE = Resources.table(Catalog.class, "catalog.tsv");
  private static final NavigableSet<ExporterVersion> RELEASES =
      split(TABLE.get(0).get(2), " ").map(Catalog::version).collect(toCollection(TreeSet::new));
  private static final Map<String, Field> BY_NAME = index();

  private Catalog() {}

  /**
   * Whether the catalog has facts about this version. Any other version gets only the spellings
   * that every release knows.
   */
  static boolean covers(@Nullable ExporterVersion version) {
    return version != null
        && version.compareTo(RELEASES.first()) >= 0
        && new ExporterVersion(version.major(), version.minor(), 0).compareTo(RELEASES.last()) <= 0;
  }

  static boolean has(String name) {
    return BY_NAME.containsKey(name);
  }

  static Field field(String name) {
    return requireNonNull(BY_NAME.get(name), name);
  }

  /** The known name that is most like this one, to suggest in an error message. */
  static String nearest(String name) {
    String wanted = name.toUpperCase(Locale.ROOT);
    String whole = wanted.startsWith("DC") ? wanted : "DCGM_FI_DEV_" + wanted;
    return Collections.min(
        BY_NAME.keySet(), Comparator.comparingInt(each -> distance(whole, each)));
  }

  static int distance(String one, String other) {
    return LevenshteinDistance.getDefaultInstance()
        .apply(one.toUpperCase(Locale.ROOT), other.toUpperCase(Locale.ROOT));
  }

  /**
   * The releases that must all know a spelling before this version gets it. For a version between
   * two known releases, these are its two neighbours.
   */
  private static List<ExporterVersion> releasesToSatisfy(@Nullable ExporterVersion version) {
    return version == null || !covers(version)
        ? List.copyOf(RELEASES)
        : Stream.of(RELEASES.floor(version), RELEASES.ceiling(version))
            .filter(Objects::nonNull)
            .toList();
  }

  private static Map<String, Field> index() {
    Map<String, Field> fields = new TreeMap<>();
    for (List<String> row : TABLE.subList(1, TABLE.size())) {
      var field =
          new Field(
              Integer.parseInt(row.get(0)),
              ValueType.valueOf(row.get(1).toUpperCase(Locale.ROOT)),
              row.size() > 3 ? Entity.valueOf(row.get(3).toUpperCase(Locale.ROOT)) : Entity.OTHER,
              split(row.get(2), " ").map(Catalog::parseSpelling).toList());
      field.spellings().forEach(spelling -> fields.put(spelling.name(), field));
    }
    return fields;
  }

  /** Parses NAME, which every release knows, or NAME@RANGE,RANGE. */
  private static Spelling parseSpelling(String text) {
    List<String> parts = split(text, "@").toList();
    return parts.size() == 1
        ? new Spelling(text, RELEASES)
        : new Spelling(
            parts.get(0), split(parts.get(1), ",").flatMap(Catalog::parseRange).collect(toSet()));
  }

  /** Parses FIRST-LAST, where either end may be missing. */
  private static Stream<ExporterVersion> parseRange(String text) {
    List<String> ends = split(text, "-").toList();
    return RELEASES
        .subSet(
            ends.get(0).isEmpty() ? RELEASES.first() : version(ends.get(0)),
            true,
            ends.get(1).isEmpty() ? RELEASES.last() : version(ends.get(1)),
            true)
        .stream();
  }

  private static ExporterVersion version(String text) {
    return ExporterVersion.ofTag(text).orElseThrow();
  }

  private static Stream<String> split(String text, String separator) {
    return Arrays.stream(text.split(separator, -1));
  }
}
