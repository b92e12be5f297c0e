package dev.gpumon.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.node.MissingNode;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Scrape;
import dev.gpumon.e2e.realgpu.Comparison;
import dev.gpumon.e2e.realgpu.FigureRow;
import dev.gpumon.e2e.realgpu.GpuComparer;
import dev.gpumon.e2e.realgpu.Phase;
import dev.gpumon.e2e.realgpu.SmiElement;
import dev.gpumon.node.gpu.Figure;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The comparisons of e2e/real-gpu that the stand-in kernel module has no answer for. */
class RealGpuTableTest {
  private static final String XML =
      """
      <nvidia_smi_log><gpu><uuid>GPU-a</uuid>
        <clocks><sm_clock>1980 MHz</sm_clock></clocks><performance_state>P0</performance_state>
        <utilization><gpu_util>100 %</gpu_util></utilization><pci><rx_util>5 KB/s</rx_util></pci>
        <temperature><gpu_temp>41 C</gpu_temp><gpu_temp_tlimit>46 C</gpu_temp_tlimit>
          <gpu_temp_slow_tlimit_threshold>-2 C</gpu_temp_slow_tlimit_threshold></temperature>
        <clocks_event_reasons><clocks_event_reason_sw_power_cap>Active</clocks_event_reason_sw_power_cap></clocks_event_reasons>
        <ecc_errors><volatile><sram_uncorrectable_parity>1</sram_uncorrectable_parity>
          <dram_correctable>9</dram_correctable><dram_uncorrectable>2</dram_uncorrectable></volatile></ecc_errors>
        <processes><process_info><pid>7</pid></process_info></processes>
      </gpu></nvidia_smi_log>
      """;
  private static final String DMON =
      """
      # gpu pwr gtemp gract smutil smocc mmaact dram fp64 fp32 fp16 pcitx pcirx nvlrx nvltx
          0 631    63     -      -     -      -    -    -    -    -     -     -     -     -
          0 634    63   100     97    14     88   21    0    1    0    10  9000     0     0
      """;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          sm_clock_hertz                      | gpumon_gpu_sm_clock_hertz{$}                        | 1980e6 | 1980
          performance_state                   | gpumon_gpu_performance_state{$}                     | 0      | 8
          slowdown_temperature_celsius        | gpumon_gpu_slowdown_temperature_celsius{$}          | 89     | 85
          throttled reason=power_cap          | gpumon_gpu_throttled{$,reason='power_cap'}          | 1      | 0
          ecc_errors_total kind=uncorrectable | gpumon_gpu_ecc_errors_total{$,kind='uncorrectable'} | 3      | 2
          tensor_active_ratio                 | gpumon_gpu_tensor_active_ratio{$,GPU_I_ID=''}       | 0.85   | 85
          pcie_receive_bytes_per_second       | gpumon_gpu_pcie_receive_bytes_per_second{$}         | 9.4e9  | 1e7
          a process's SM utilization          | gpumon_process_sm_utilization_ratio{$,pid='7'}      | 0.95   | 0.1
          the load compute in sm_active_ratio | gpumon_gpu_sm_active_ratio{$,GPU_I_ID=''}           | 0.97   | 0.01
          """)
  void aRightFigureAgreesAndAWrongOneDiffers(
      String what, String series, String right, String wrong) {
    assertThat(result(what, series + " " + right)).isEqualTo(Comparison.Result.AGREED);
    assertThat(result(what, series + " " + wrong)).isEqualTo(Comparison.Result.DIFFERED);
  }

  @Test
  void aFigureThatOnlyNvidiaSmiHasDiffersAndOneThatItLacksIsNotAnswered() {
    assertThat(result("sm_clock_hertz", "")).isEqualTo(Comparison.Result.DIFFERED);
    assertThat(result("fan_speed_ratio", "gpumon_gpu_fan_speed_ratio{$} 1"))
        .isEqualTo(Comparison.Result.NOT_ANSWERED);
  }

  @ParameterizedTest
  @CsvSource({"Ecc, fail, pass", "Temperature, pass, fail", "NvLink, pass, unknown"})
  void aCheckMustSayWhatNvidiaSmiImplies(String check, String right, String wrong) {
    String series = "gpumon_health_check{check='" + check + "',target='GPU 0',result='%s'} 1";
    assertThat(result("the check " + check, series.replace("%s", right)))
        .isEqualTo(Comparison.Result.AGREED);
    assertThat(result("the check " + check, series.replace("%s", wrong)))
        .isEqualTo(Comparison.Result.DIFFERED);
  }

  @Test
  void everyFigureOfTheAgentHasARow() {
    assertThat(FigureRow.ALL.stream().map(FigureRow::metric))
        .containsAll(Stream.of(Figure.values()).map(Figure::metric).map(Metric::id).toList());
  }

  @Test
  void everyPathIsAnsweredByARealCard() {
    assumeTrue(Disk.reference("data/nvidia-smi").isPresent(), "GPUMON_REFERENCE_DATA is not set");
    List<SmiElement> cards =
        Stream.of("a100-sxm4-v12", "rtx-4000-sff-ada-v13", "tesla-t4")
            .map(name -> Disk.reference("data/nvidia-smi/" + name + ".xml").orElseThrow())
            .flatMap(file -> SmiElement.parse(Disk.read(file)).all("gpu").stream())
            .toList();
    assertThat(FigureRow.ALL)
        .filteredOn(row -> !row.isGpm() && !row.source().equals("none"))
        .allSatisfy(
            row ->
                assertThat(cards)
                    .as(row.series())
                    .anyMatch(card -> !Double.isNaN(card.number(row.source()))));
  }

  private static Comparison.Result result(String what, String line) {
    var agent = new Scrape(line.replace("$", "UUID='GPU-a'").replace('\'', '"'));
    var phase =
        new Phase(
            "compute",
            7,
            List.of(SmiElement.parse(XML)),
            DMON,
            "    0   7   C   99   10   -   -   python3\n",
            "GPU 0: NVIDIA H100 (UUID: GPU-a)\n\t Link 0: 26.562 GB/s\n",
            agent,
            agent,
            MissingNode.getInstance());
    return GpuComparer.compareAll(phase).stream()
        .filter(each -> each.what().equals(what))
        .findFirst()
        .orElseThrow()
        .result();
  }
}
