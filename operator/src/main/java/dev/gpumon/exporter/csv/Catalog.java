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

/** Every field that an exporter release knows, under each of its spellings. */
public final class Catalog {
  /** What a field's values are, which settles how it can be exported. */
  enum Values {
    NUMBER,
    TEXT,
    BINARY
  }

  /** What a field is about, where that makes the exporter read it for each NVSwitch. */
  enum Entity {
    NONE,
    SWITCH,
    OTHER
  }

  /** A name, and the releases that take it. */
  record Spelling(String name, Set<ExporterVersion> releases) {}

  /** A field. Its most widely known spelling comes first. */
  record Field(int id, Values values, Entity entity, List<Spelling> spellings) {
    /** {@code preferred} if this exporter takes it, else another spelling that it does. */
    Optional<String> spell(String preferred, @Nullable ExporterVersion version) {
      List<ExporterVersion> needed = releasesLike(version);
      return spellings.stream()
          .filter(spelling -> spelling.releases().containsAll(needed))
          .map(Spelling::name)
          .min(Comparator.comparing(name -> !name.equals(preferred)));
    }
  }

  private static final List<List<String>> TABLE = Resources.table(Catalog.class, "catalog.tsv");
  private static final NavigableSet<ExporterVersion> RELEASES =
      words(TABLE.get(0).get(2), " ").map(Catalog::version).collect(toCollection(TreeSet::new));
  private static final Map<String, Field> BY_NAME = index();

  private Catalog() {}

  /** Whether the catalog can speak for this release. Any other gets what every release takes. */
  public static boolean covers(@Nullable ExporterVersion version) {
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

  /** A release between two that we know takes only what both of those take. */
  private static List<ExporterVersion> releasesLike(@Nullable ExporterVersion version) {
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
              Values.valueOf(row.get(1).toUpperCase(Locale.ROOT)),
              row.size() > 3 ? Entity.valueOf(row.get(3).toUpperCase(Locale.ROOT)) : Entity.OTHER,
              words(row.get(2), " ").map(Catalog::spelling).toList());
      field.spellings().forEach(spelling -> fields.put(spelling.name(), field));
    }
    return fields;
  }

  private static Spelling spelling(String text) {
    List<String> parts = words(text, "@").toList();
    return parts.size() == 1
        ? new Spelling(text, RELEASES)
        : new Spelling(
            parts.get(0), words(parts.get(1), ",").flatMap(Catalog::range).collect(toSet()));
  }

  private static Stream<ExporterVersion> range(String text) {
    List<String> ends = words(text, "-").toList();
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

  private static Stream<String> words(String text, String separator) {
    return Arrays.stream(text.split(separator, -1));
  }
}
