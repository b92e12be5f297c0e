package dev.gpumon.controller.plan.exporter;

import dev.gpumon.controller.observe.Stack;
import dev.gpumon.support.Kube;
import dev.gpumon.support.Text;
import java.time.Instant;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One content of the exporter's CSV, and how it has fared.
 *
 * @param name that of its ConfigMap, which has a hash of the content
 * @param rolledOutAt when every healthy node was first seen running on it
 * @param failedOn the exporter image and retry annotation under which it crashed
 * @param sickBefore the nodes whose exporter was in trouble before this content came
 */
record Revision(
    String name,
    String csv,
    @Nullable String rolledOutAt,
    @Nullable String failedOn,
    @Nullable String failure,
    Set<String> sickBefore) {
  static Revision of(String csv) {
    return new Revision(Stack.FIXED_NAME + "-" + Text.hash(csv), csv, null, null, null, Set.of());
  }

  /** False once someone has edited its ConfigMap. */
  boolean intact() {
    return name.equals(of(csv).name());
  }

  boolean onTrial() {
    return rolledOutAt == null && failedOn == null;
  }

  Revision holding(String content) {
    return new Revision(name, content, rolledOutAt, failedOn, failure, sickBefore);
  }

  Revision started(Set<String> sick) {
    return new Revision(name, csv, rolledOutAt, null, null, sick);
  }

  Revision passed(Instant now) {
    return new Revision(name, csv, Kube.timestamp(now), null, null, sickBefore);
  }

  Revision failed(String attempt, String why) {
    return new Revision(name, csv, null, attempt, why, sickBefore);
  }
}
