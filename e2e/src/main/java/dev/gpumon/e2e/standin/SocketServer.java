package dev.gpumon.e2e.standin;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.MessageLite;
import dev.gpumon.base.Threads;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Wait;
import io.grpc.MethodDescriptor;
import io.grpc.MethodDescriptor.MethodType;
import io.grpc.Server;
import io.grpc.ServerMethodDefinition;
import io.grpc.ServerServiceDefinition;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.netty.shaded.io.netty.channel.ChannelOption;
import io.grpc.netty.shaded.io.netty.channel.EventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.epoll.EpollEventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.epoll.EpollServerDomainSocketChannel;
import io.grpc.netty.shaded.io.netty.channel.unix.DomainSocketAddress;
import io.grpc.protobuf.lite.ProtoLiteUtils;
import io.grpc.stub.ServerCalls;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;

/** A gRPC service on a Unix socket. */
final class SocketServer implements AutoCloseable {
  static final EventLoopGroup LOOP = new EpollEventLoopGroup(1, Threads.named("grpc"));

  private final Server server;

  SocketServer(Path socket, ServerServiceDefinition... services) {
    Disk.get(() -> Files.createDirectories(requireNonNull(socket.getParent())));
    server =
        Disk.get(
            () ->
                NettyServerBuilder.forAddress(new DomainSocketAddress(socket.toString()))
                    .channelType(EpollServerDomainSocketChannel.class)
                    .withChildOption(ChannelOption.SO_KEEPALIVE, null)
                    .bossEventLoopGroup(LOOP)
                    .workerEventLoopGroup(LOOP)
                    .addServices(List.of(services))
                    .build()
                    .start());
  }

  static <Q extends MessageLite, R extends MessageLite> MethodDescriptor<Q, R> method(
      String name, MethodType type, Q call, R reply) {
    return MethodDescriptor.newBuilder(
            ProtoLiteUtils.marshaller(call), ProtoLiteUtils.marshaller(reply))
        .setType(type)
        .setFullMethodName(name)
        .build();
  }

  static <Q extends MessageLite, R extends MessageLite> ServerMethodDefinition<Q, R> unary(
      String name, Q call, R reply, Function<Q, R> answer) {
    return unary(method(name, MethodType.UNARY, call, reply), answer);
  }

  static <Q, R> ServerMethodDefinition<Q, R> unary(
      MethodDescriptor<Q, R> method, Function<Q, R> answer) {
    return ServerMethodDefinition.create(
        method,
        ServerCalls.asyncUnaryCall(
            (call, reply) -> {
              reply.onNext(answer.apply(call));
              reply.onCompleted();
            }));
  }

  @Override
  public void close() {
    server.shutdownNow();
    Wait.until("a socket to close", server::isTerminated);
  }
}
