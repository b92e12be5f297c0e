package dev.gpumon.e2e.realgpu;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.e2e.harness.Scrape;
import java.util.List;

/**
 * All that was read while one load ran on the first GPU.
 *
 * @param load memory, spin or compute
 * @param readings of {@code nvidia-smi -q -x}, over the time from which the agent's figures can be
 * @param dmon the output of {@code nvidia-smi dmon}, for the first GPU
 * @param pmon that of {@code nvidia-smi pmon}
 * @param links that of {@code nvidia-smi nvlink -s}
 * @param agentBefore the agent's metrics at the first of the readings
 * @param agent those after the last
 * @param scan the JSON of {@code gpumon scan}
 */
public record Phase(
    String load,
    long loadPid,
    List<SmiElement> readings,
    String dmon,
    String pmon,
    String links,
    Scrape agentBefore,
    Scrape agent,
    JsonNode scan) {

  /** The GPUs of the last reading, in the order of their indexes. */
  List<SmiElement> gpus() {
    return readings.get(readings.size() - 1).all("gpu");
  }

  /** Splits the lines of dmon or pmon into their columns, and leaves out the headings. */
  static List<List<String>> rows(String table) {
    return table
        .lines()
        .map(String::strip)
        .filter(line -> line.matches("[0-9]+ .*"))
        .map(line -> List.of(line.split("\\s+", -1)))
        .toList();
  }
}
