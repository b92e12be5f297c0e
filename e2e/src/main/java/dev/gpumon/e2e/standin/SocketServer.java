package dev.gpumon.e2e.standin;

import static java.util.Objects.requireNonNull;

import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Wait;
import dev.gpumon.support.Threads;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.netty.shaded.io.netty.channel.ChannelOption;
import io.grpc.netty.shaded.io.netty.channel.EventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.epoll.EpollEventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.epoll.EpollServerDomainSocketChannel;
import io.grpc.netty.shaded.io.netty.channel.unix.DomainSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;

/** A gRPC service on a Unix socket. */
final class SocketServer implements AutoCloseable {
  static final EventLoopGroup LOOP = new EpollEventLoopGroup(1, Threads.named("grpc"));

  private final Server server;

  SocketServer(Path socket, ServerServiceDefinition service) {
    Disk.get(() -> Files.createDirectories(requireNonNull(socket.getParent())));
    server =
        Disk.get(
            () ->
                NettyServerBuilder.forAddress(new DomainSocketAddress(socket.toString()))
                    .channelType(EpollServerDomainSocketChannel.class)
                    .withChildOption(ChannelOption.SO_KEEPALIVE, null)
                    .bossEventLoopGroup(LOOP)
                    .workerEventLoopGroup(LOOP)
                    .addService(service)
                    .build()
                    .start());
  }

  @Override
  public void close() {
    server.shutdownNow();
    Wait.until("a socket to close", server::isTerminated);
  }
}
