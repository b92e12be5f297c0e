package dev.gpumon.forwarding.forwarder;

import dev.gpumon.base.metrics.PrometheusText;
import dev.gpumon.base.metrics.PrometheusText.Label;
import dev.gpumon.base.metrics.PrometheusText.Sample;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Rewrites a scrape for the cloud's monitoring service, on behalf of the {@link Relay}. It adds the
 * node's labels to each series. A series that the service would refuse is left out and counted,
 * since it would make the service refuse all the others too.
 *
 * @param dropped the labels that the engine removes later, so that they never reach the service
 * @param maxLabels how many labels a series may have, those of the node included
 */
public record Relabeler(NodeLabels node, Set<String> dropped, int maxLabels) {
  /** The service takes no longer name of a label. */
  public static final int MAX_LABEL_NAME_LENGTH = 32;

  private static final String OMITTED_METRIC = "gpumon_forwarder_omitted_series";

  /** {@code source} says where the scrape is from, in the series that counts what was left out. */
  String rewrite(String source, String scrape) {
    var out = new StringBuilder();
    int omitted = 0;
    for (String line : scrape.lines().toList()) {
      Optional<String> rewritten =
          PrometheusText.isBlankOrComment(line)
              ? Optional.of(line)
              : PrometheusText.parse(line).filter(this::isAccepted).map(this::withNodeLabels);
      if (rewritten.isPresent()) {
        out.append(rewritten.get()).append('\n');
      } else {
        omitted++;
      }
    }
    var count =
        new Sample(
            OMITTED_METRIC, List.of(new Label("source", source)), String.valueOf(omitted), "");
    return out + "# TYPE " + OMITTED_METRIC + " gauge\n" + withNodeLabels(count) + "\n";
  }

  private boolean isAccepted(Sample sample) {
    List<Label> sent =
        labelsWithValue(sample).stream().filter(label -> !dropped.contains(label.name())).toList();
    return sent.size() + node.labels().size() <= maxLabels
        && sent.stream().allMatch(Relabeler::isAcceptedLabel);
  }

  private static boolean isAcceptedLabel(Label label) {
    return label.name().length() <= MAX_LABEL_NAME_LENGTH
        && !label.name().equals("name")
        && label.value().matches("[ -~]*");
  }

  private String withNodeLabels(Sample sample) {
    List<Label> labels = new ArrayList<>();
    node.labels().forEach((name, value) -> labels.add(new Label(name, value)));
    labels.addAll(labelsWithValue(sample));
    return sample.withLabels(labels).format();
  }

  /** An empty label means nothing, so it is removed and does not count towards the limit. */
  private static List<Label> labelsWithValue(Sample sample) {
    return sample.labels().stream().filter(label -> !label.value().isEmpty()).toList();
  }
}
