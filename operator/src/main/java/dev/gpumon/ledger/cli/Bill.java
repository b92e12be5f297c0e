package dev.gpumon.ledger.cli;

import dev.gpumon.ledger.BillingPeriod;
import dev.gpumon.ledger.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * What every output of {@code gpumon usage} says beside its lines, so that a file stands alone.
 *
 * @param missing why the figures are not complete or not final
 * @param remarks which detail they lack, though they are whole
 * @param spread whether the lines show their share of the unallocated cost
 */
record Bill(
    BillingPeriod period,
    Statement.Selection selection,
    List<String> clusters,
    List<String> missing,
    List<String> remarks,
    boolean spread) {

  /**
   * Adds the clusters' hours to the statements. The notes come from the first statement.
   *
   * @param unanswered a sentence for each cluster that could not be read
   */
  static Bill of(
      BillRequest request,
      List<ClusterHours> clusters,
      List<String> unanswered,
      List<Statement> statements) {
    List<String> missing = new ArrayList<>(unanswered);
    List<String> remarks = new ArrayList<>();
    boolean several = clusters.size() + unanswered.size() > 1;
    for (ClusterHours cluster : clusters) {
      String prefix = several ? cluster.name() + ": " : "";
      cluster.addTo(statements, request.overrides()).forEach(note -> missing.add(prefix + note));
      remarks.addAll(cluster.remarks());
    }
    missing.addAll(statements.get(0).missing());
    remarks.addAll(statements.get(0).remarks());
    return new Bill(
        request.period(),
        request.selection(),
        clusters.stream().map(ClusterHours::name).toList(),
        missing,
        remarks.stream().distinct().toList(),
        request.spread());
  }

  boolean complete() {
    return missing.isEmpty();
  }

  List<String> notes() {
    return Stream.concat(missing.stream(), remarks.stream()).toList();
  }

  String title() {
    String team = selection.team() == null ? "" : " of team " + selection.team();
    String namespace =
        selection.namespace() == null ? "" : " of namespace " + selection.namespace();
    return "GPU hours" + team + namespace + ", " + period.first() + " to " + period.last();
  }

  /** Such as "Cluster frankfurt". */
  String clusterLine() {
    return (clusters.size() == 1 ? "Cluster " : "Clusters ") + String.join(", ", clusters);
  }
}
