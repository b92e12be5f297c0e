package dev.gpumon.e2e.standin;

import static dev.gpumon.e2e.standin.SocketServer.method;
import static dev.gpumon.e2e.standin.SocketServer.unary;
import static java.util.stream.Collectors.joining;

import dev.gpumon.proto.DevicePluginApi.AllocateCall;
import dev.gpumon.proto.DevicePluginApi.AllocateReply;
import dev.gpumon.proto.DevicePluginApi.Nothing;
import dev.gpumon.proto.DevicePluginApi.Offer;
import dev.gpumon.proto.DevicePluginApi.Registration;
import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor.MethodType;
import io.grpc.ServerServiceDefinition;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.netty.channel.ChannelOption;
import io.grpc.netty.shaded.io.netty.channel.epoll.EpollDomainSocketChannel;
import io.grpc.netty.shaded.io.netty.channel.unix.DomainSocketAddress;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * Offers devices to a real kubelet and, like NVIDIA's plugin, names those granted in
 * NVIDIA_VISIBLE_DEVICES.
 */
public final class DevicePluginStandIn implements AutoCloseable {
  private static final Path FOLDER = Path.of("/var/lib/kubelet/device-plugins");
  private static final String SERVICE = "v1beta1.DevicePlugin";
  private static final Nothing NOTHING = Nothing.getDefaultInstance();

  private final SocketServer server;

  public DevicePluginStandIn(String resource, List<String> ids) {
    Offer offer =
        Offer.newBuilder()
            .addAllDevices(
                ids.stream()
                    .map(id -> Offer.Item.newBuilder().setId(id).setHealth("Healthy").build())
                    .toList())
            .build();
    String socket = resource.replace('/', '-') + ".sock";
    server =
        new SocketServer(
            FOLDER.resolve(socket),
            ServerServiceDefinition.builder(SERVICE)
                .addMethod(
                    unary(SERVICE + "/GetDevicePluginOptions", NOTHING, NOTHING, call -> NOTHING))
                .addMethod(
                    method(SERVICE + "/ListAndWatch", MethodType.SERVER_STREAMING, NOTHING, offer),
                    ServerCalls.asyncServerStreamingCall((call, reply) -> reply.onNext(offer)))
                .addMethod(
                    unary(
                        SERVICE + "/Allocate",
                        AllocateCall.getDefaultInstance(),
                        AllocateReply.getDefaultInstance(),
                        DevicePluginStandIn::allocate))
                .build());
    ManagedChannel kubelet =
        NettyChannelBuilder.forAddress(
                new DomainSocketAddress(FOLDER.resolve("kubelet.sock").toString()))
            .channelType(EpollDomainSocketChannel.class, DomainSocketAddress.class)
            .eventLoopGroup(SocketServer.LOOP)
            .withOption(ChannelOption.SO_KEEPALIVE, null)
            .overrideAuthority("localhost")
            .usePlaintext()
            .build();
    Registration registration =
        Registration.newBuilder()
            .setVersion("v1beta1")
            .setSocket(socket)
            .setResource(resource)
            .build();
    ClientCalls.blockingUnaryCall(
        kubelet,
        method("v1beta1.Registration/Register", MethodType.UNARY, registration, NOTHING),
        CallOptions.DEFAULT.withWaitForReady().withDeadlineAfter(1, TimeUnit.MINUTES),
        registration);
    kubelet.shutdown();
  }

  private static AllocateReply allocate(AllocateCall call) {
    return AllocateReply.newBuilder()
        .addAllContainers(
            call.getContainersList().stream()
                .map(
                    container ->
                        AllocateReply.Container.newBuilder()
                            .putEnv(
                                "NVIDIA_VISIBLE_DEVICES",
                                container.getIdsList().stream()
                                    .map(id -> id.replaceFirst("::.*", ""))
                                    .collect(joining(",")))
                            .build())
                .toList())
        .build();
  }

  @Override
  public void close() {
    server.close();
  }
}
