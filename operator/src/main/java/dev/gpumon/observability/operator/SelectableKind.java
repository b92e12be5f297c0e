package dev.gpumon.observability.operator;

import dev.gpumon.reconcile.install.LabelSelector;
import dev.gpumon.reconcile.install.PrometheusSpec;
import org.jspecify.annotations.Nullable;

/**
 * A kind of object that a Prometheus resource selects by labels. Its spec has two selectors for
 * each kind: one for the objects, and one for their namespaces.
 */
enum SelectableKind {
  POD_MONITOR("podMonitor"),
  SERVICE_MONITOR("serviceMonitor"),
  RULE("rule");

  private final String fieldPrefix;

  SelectableKind(String fieldPrefix) {
    this.fieldPrefix = fieldPrefix;
  }

  String selectorField() {
    return fieldPrefix + "Selector";
  }

  String namespaceSelectorField() {
    return fieldPrefix + "NamespaceSelector";
  }

  @Nullable LabelSelector selector(PrometheusSpec spec) {
    return switch (this) {
      case POD_MONITOR -> spec.podMonitorSelector();
      case SERVICE_MONITOR -> spec.serviceMonitorSelector();
      case RULE -> spec.ruleSelector();
    };
  }

  @Nullable LabelSelector namespaceSelector(PrometheusSpec spec) {
    return switch (this) {
      case POD_MONITOR -> spec.podMonitorNamespaceSelector();
      case SERVICE_MONITOR -> spec.serviceMonitorNamespaceSelector();
      case RULE -> spec.ruleNamespaceSelector();
    };
  }
}
