package dev.gpumon.e2e.standin;

import static dev.gpumon.e2e.standin.SocketServer.unary;
import static java.util.stream.Collectors.toMap;

import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Wait;
import dev.gpumon.e2e.harness.Workload;
import dev.gpumon.proto.DevicePluginApi.Nothing;
import dev.gpumon.proto.DraPluginApi.ClaimsCall;
import dev.gpumon.proto.DraPluginApi.ClaimsReply;
import dev.gpumon.proto.DraPluginApi.PluginInfo;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.ResourceRequirementsBuilder;
import io.grpc.ServerServiceDefinition;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Offers one GPU through DRA to a real scheduler and kubelet, under the names of NVIDIA's driver.
 */
public final class DraDriverStandIn implements AutoCloseable {
  private static final String REGISTRATION = "pluginregistration.Registration";
  private static final String PLUGIN = "k8s.io.kubelet.pkg.apis.dra.v1.DRAPlugin";
  private final SocketServer server;

  public DraDriverStandIn(ControlPlane cluster, int gpu) {
    var registered = new AtomicBoolean();
    Nothing nothing = Nothing.getDefaultInstance();
    PluginInfo info =
        PluginInfo.newBuilder()
            .setType("DRAPlugin")
            .setName("gpu.nvidia.com")
            .addVersions("v1.DRAPlugin")
            .build();
    ClaimsReply.Prepared prepared =
        ClaimsReply.Prepared.newBuilder()
            .addDevices(
                ClaimsReply.Device.newBuilder().setPool(Hardware.NODE).setName("gpu-" + gpu))
            .build();
    server =
        new SocketServer(
            Path.of("/var/lib/kubelet/plugins_registry/gpu.sock"),
            ServerServiceDefinition.builder(REGISTRATION)
                .addMethod(unary(REGISTRATION + "/GetInfo", nothing, info, call -> info))
                .addMethod(
                    unary(
                        REGISTRATION + "/NotifyRegistrationStatus",
                        nothing,
                        nothing,
                        call -> {
                          registered.set(true);
                          return nothing;
                        }))
                .build(),
            ServerServiceDefinition.builder(PLUGIN)
                .addMethod(
                    unary(
                        PLUGIN + "/NodePrepareResources",
                        ClaimsCall.getDefaultInstance(),
                        ClaimsReply.getDefaultInstance(),
                        call -> reply(call, prepared)))
                .addMethod(
                    unary(
                        PLUGIN + "/NodeUnprepareResources",
                        ClaimsCall.getDefaultInstance(),
                        ClaimsReply.getDefaultInstance(),
                        call -> reply(call, ClaimsReply.Prepared.getDefaultInstance())))
                .build());
    Wait.until("the kubelet to register the DRA driver", registered::get);
    cluster.apply(
        "dra-driver",
        """
        apiVersion: resource.k8s.io/v1
        kind: DeviceClass
        metadata: {name: gpu.nvidia.com}
        spec: {}
        ---
        apiVersion: resource.k8s.io/v1
        kind: ResourceSlice
        metadata: {name: gpus}
        spec:
          driver: gpu.nvidia.com
          nodeName: %1$s
          pool: {name: %1$s, generation: 1, resourceSliceCount: 1}
          devices: [{name: gpu-%2$d, attributes: {uuid: {string: %3$s}}}]
        """
            .formatted(Hardware.NODE, gpu, Hardware.uuid(gpu)));
  }

  /** The pod with a claim, made from a template, that all of its containers use. */
  public static Pod claiming(ControlPlane cluster, Pod pod) {
    cluster.apply(
        "test",
        """
        apiVersion: resource.k8s.io/v1
        kind: ResourceClaimTemplate
        metadata: {name: one-gpu, namespace: %s}
        spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com}}]}}}
        """
            .formatted(Workload.NAMESPACE));
    pod.getSpec()
        .getContainers()
        .forEach(
            container ->
                container.setResources(
                    new ResourceRequirementsBuilder().addNewClaim("gpu", null).build()));
    return new PodBuilder(pod)
        .editSpec()
        .addNewResourceClaim("gpu", null, "one-gpu")
        .endSpec()
        .build();
  }

  private static ClaimsReply reply(ClaimsCall call, ClaimsReply.Prepared each) {
    return ClaimsReply.newBuilder()
        .putAllClaims(
            call.getClaimsList().stream().collect(toMap(ClaimsCall.Claim::getUid, claim -> each)))
        .build();
  }

  @Override
  public void close() {
    server.close();
  }
}
