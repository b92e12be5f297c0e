package dev.gpumon.app.cli.inspect;

import com.fasterxml.jackson.databind.node.ArrayNode;
import dev.gpumon.base.Text;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Columns;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.node.JudgedProcess;
import dev.gpumon.node.NodeView;
import dev.gpumon.verdict.Judgement;
import dev.gpumon.verdict.Owner;
import dev.gpumon.verdict.Verdict;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Prints the result of gpumon scan: each process with its verdict, and what was not seen. */
record ScanListing(NodeView view) {

  /** The output of {@code -o json}. */
  private record Document(ArrayNode processes, List<String> blindSpots) {}

  void print(Output output) {
    if (output.format() == Format.JSON) {
      output.printJson(new Document(columns().toJson(view.processes()), blindSpots()));
    } else if (!view.blind()) {
      printTable(output);
    }
    blindSpots().forEach(spot -> output.warn("coverage is incomplete: " + spot));
  }

  long count(Verdict verdict) {
    return view.processes().stream().filter(each -> each.judgement().verdict() == verdict).count();
  }

  List<String> blindSpots() {
    List<String> spots = new ArrayList<>();
    view.sources().stream()
        .flatMap(source -> Stream.ofNullable(source.problem()))
        .forEach(spots::add);
    long unknown = count(Verdict.UNKNOWN);
    if (unknown > 0) {
      spots.add(unknown + " of " + view.processes().size() + " processes could not be judged");
    }
    return spots;
  }

  private void printTable(Output output) {
    if (view.processes().isEmpty()) {
      output.println("No process is listed on " + Cells.count(view.gpus().size(), "GPU") + ".");
      return;
    }
    output.printRows(columns(), view.processes());
    List<String> advice =
        view.processes().stream()
            .map(JudgedProcess::judgement)
            .filter(judgement -> judgement.illegal() || judgement.verdict() == Verdict.UNKNOWN)
            .map(ScanListing::advice)
            .distinct()
            .toList();
    if (!advice.isEmpty()) {
      output.println();
      advice.forEach(output::println);
    }
  }

  private static String advice(Judgement judgement) {
    String text =
        judgement.reason().id() + ": " + judgement.message() + ". " + judgement.reason().fix();
    return Text.printable(text).strip();
  }

  private static Columns<JudgedProcess> columns() {
    var columns = new Columns<JudgedProcess>();
    columns.addCell("GPU", row -> row.gpu().index());
    columns.add("PID", "pid", row -> row.process().pid());
    columns.addField("gpuUuid", row -> row.gpu().uuid());
    columns.add("NAME", "name", JudgedProcess::name);
    columns.add("TYPE", "type", row -> row.process().type());
    columns.add(
        "MEMORY",
        "usedMemoryBytes",
        row -> row.process().usedMemoryBytes(),
        ScanListing::mebibytes);
    columns.addCell("OWNER", row -> row.owner().describe());
    columns.addField("namespace", row -> row.pod() == null ? null : row.pod().namespace());
    columns.addField("pod", row -> row.pod() == null ? null : row.pod().name());
    columns.addField("container", row -> row.container() == null ? null : row.container().name());
    columns.add("VERDICT", "verdict", row -> row.judgement().verdict().id());
    columns.add("REASON", "reason", row -> row.judgement().reason().id());
    columns.addField("message", row -> row.judgement().message());
    columns.addField("gpuIndex", row -> row.gpu().index());
    columns.addField("gpuInstance", row -> row.process().device().gpuInstance());
    columns.addField(
        "owner", row -> row.owner() instanceof Owner.Unreadable ? null : row.owner().describe());
    columns.addField("slurmJob", JudgedProcess::slurmJob);
    columns.addField("gpuHolder", JudgedProcess::gpuHolder);
    columns.addField(
        "fix", row -> row.judgement().illegal() ? row.judgement().reason().fix() : null);
    return columns;
  }

  private static @Nullable String mebibytes(@Nullable Long bytes) {
    return bytes == null ? null : (bytes >> 20) + " MiB";
  }
}
