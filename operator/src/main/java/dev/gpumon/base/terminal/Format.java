package dev.gpumon.base.terminal;

/** The values of {@code --output}. Each command tells its {@link Output} which ones it offers. */
public enum Format {
  /** A table that fits the terminal. */
  TABLE,
  /** A table with more columns, in which no cell is shortened or wrapped. */
  WIDE,
  /** Sentences for a person. */
  TEXT,
  JSON,
  CSV,
  HTML,
  /** CSV with the columns of the FinOps Open Cost and Usage Specification. */
  FOCUS
}
