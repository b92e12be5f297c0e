package dev.gpumon.agent.cluster;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.EphemeralContainer;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.SecurityContext;
import java.util.Map;
import java.util.Set;

/**
 * Parts of API objects that the agent never reads. Their classes alone would take megabytes on
 * every node.
 */
public final class Unread {
  private static final Set<String> OF_CONTAINERS =
      Set.of(
          "lifecycle",
          "livenessProbe",
          "readinessProbe",
          "startupProbe",
          "ports",
          "volumeMounts",
          "volumeDevices",
          "resizePolicy",
          "restartPolicyRules",
          "envFrom");

  public static final Map<Class<?>, Set<String>> FIELDS =
      Map.of(
          ObjectMeta.class, Set.of("managedFields"),
          Node.class, Set.of("spec", "status"),
          PodSpec.class,
              Set.of(
                  "volumes",
                  "affinity",
                  "topologySpreadConstraints",
                  "securityContext",
                  "dnsConfig",
                  "hostAliases",
                  "tolerations",
                  "readinessGates",
                  "schedulingGates",
                  "imagePullSecrets",
                  "os"),
          PodStatus.class, Set.of("conditions", "hostIPs", "podIPs"),
          Container.class, OF_CONTAINERS,
          EphemeralContainer.class, OF_CONTAINERS,
          SecurityContext.class,
              Set.of(
                  "capabilities",
                  "appArmorProfile",
                  "seLinuxOptions",
                  "seccompProfile",
                  "windowsOptions"),
          ContainerStatus.class, Set.of("volumeMounts", "user", "allocatedResourcesStatus"));

  private Unread() {}
}
