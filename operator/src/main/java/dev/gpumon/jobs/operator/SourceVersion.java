package dev.gpumon.jobs.operator;

import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.math.NumberUtils;

/**
 * Two hashes of the records from which a report was made. The report stores them, so that a new
 * operator rewrites only the reports that are out of date.
 *
 * @param all changes with any figure
 * @param news changes with what must not wait
 */
record SourceVersion(int all, int news) {
  static SourceVersion parse(String text) {
    return new SourceVersion(
        NumberUtils.toInt(StringUtils.substringBefore(text, ",")),
        NumberUtils.toInt(StringUtils.substringAfter(text, ",")));
  }

  String text() {
    return all + "," + news;
  }
}
