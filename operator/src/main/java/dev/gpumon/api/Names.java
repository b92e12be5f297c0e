package dev.gpumon.api;

/** Names that the operator, the agent and the chart agree on. */
public final class Names {
  public static final String GROUP = "gpumon.dev";
  public static final String VERSION = "v1alpha1";

  /** The name of the one GpuMonitoring of a cluster. */
  public static final String RESOURCE = "cluster";

  /** The operator's Deployment and its Lease. */
  public static final String OPERATOR = "gpumon-operator";

  /** The agent's DaemonSet, ConfigMap, ServiceAccount and PodMonitor. */
  public static final String AGENT = "gpumon-agent";

  /** A label on every object that the operator writes. Its value says what the object is for. */
  public static final String COMPONENT_LABEL = "gpumon.dev/component";

  public static final String AGENT_COMPONENT = "agent";
  public static final String OPERATOR_COMPONENT = "operator";
  public static final String FORWARDER_COMPONENT = "forwarder";
  public static final String SLURM_COMPONENT = "slurm";

  /**
   * An annotation on the GpuMonitoring. A new value allows another try at what failed or was
   * reverted.
   */
  public static final String RETRY = "gpumon.dev/retry";

  private Names() {}
}
