package dev.gpumon.e2e.realgpu;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import java.util.ArrayList;
import java.util.List;

/**
 * Works out from nvidia-smi what each health check must say of one GPU, and compares the agent's.
 */
record CheckComparer(Phase phase, int index, List<SmiElement> readings, String where) {
  private static final String PASS = "pass";

  List<Comparison> compare() {
    List<Comparison> all = new ArrayList<>();
    for (Check check : Check.ofNodes()) {
      String name = "check=" + check.name();
      List<String> ours =
          phase.agent().label("result", "gpumon_health_check", name, "target=GPU " + index);
      if (ours.isEmpty()) {
        ours = phase.agent().label("result", "gpumon_health_check", name);
      }
      String shown = String.join(" ", ours.stream().distinct().toList());
      all.add(Comparison.ofText("the check " + check.name(), shown, expected(check), where));
    }
    return all;
  }

  /** Empty where nvidia-smi cannot tell, as for the checks of the node's disks and logs. */
  private String expected(Check check) {
    return switch (check) {
      case GpuDriver -> PASS;
      case Ecc ->
          failsIfAny(
              "ecc_errors/volatile/*[contains(name(),'_uncorrectable')]|ecc_errors/aggregate/sram_threshold_exceeded");
      case RowRemapping ->
          failsIfAny("remapped_rows/remapped_row_pending|remapped_rows/remapped_row_failure");
      case RetiredPages -> failsIfAny("retired_pages/pending_retirement");
      case Recovery -> failsIfAny("gpu_recovery_action");
      case Temperature ->
          failsIfAny(
              "temperature/gpu_temp -temperature/gpu_temp_slow_threshold;"
                  + " temperature/gpu_temp_slow_tlimit_threshold -temperature/gpu_temp_tlimit");
      case Fabric -> passesIfNone("fabric/status");
      case PcieLink ->
          passesIfNone("pci/*/link_widths/max_link_width -pci/*/link_widths/current_link_width");
      case Power ->
          passesIfNone(
              "gpu_power_readings/average_power_draw|gpu_power_readings/power_draw"
                  + " -gpu_power_readings/current_power_limit");
      case PowerManagement -> least("gpu_power_readings/current_power_limit") > 0 ? PASS : "";
      case NvLink -> everyLinkIsUp() ? PASS : "";
      default -> "";
    };
  }

  private String failsIfAny(String expression) {
    return least(expression) > 0 ? "fail" : passesIfNone(expression);
  }

  /**
   * For a check that also goes by the card's past and its peers, which nvidia-smi does not know.
   */
  private String passesIfNone(String expression) {
    return least(expression) <= 0 ? PASS : "";
  }

  private double least(String expression) {
    return readings.stream().mapToDouble(gpu -> gpu.number(expression)).min().orElse(Double.NaN);
  }

  private boolean everyLinkIsUp() {
    List<String> links =
        phase
            .links()
            .lines()
            .dropWhile(line -> !line.startsWith("GPU " + index + ":"))
            .skip(1)
            .takeWhile(line -> line.strip().startsWith("Link "))
            .toList();
    return !links.isEmpty() && links.stream().allMatch(line -> line.endsWith("GB/s"));
  }
}
